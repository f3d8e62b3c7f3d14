"""Divides a GPU or NPU among models and jobs. `coremask.torch` has streams for PyTorch, and `coremask.types` the JSON forms."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._errors import CoremaskError, CoremaskWarning, DriverError, InputError, RefusalError
from ._lease import lease
from ._library import acquire, apply, explain, list_leases, plan, read_profile, read_scenario, release, simulate

__all__ = [
    "CoremaskError",
    "CoremaskWarning",
    "DriverError",
    "InputError",
    "RefusalError",
    "acquire",
    "apply",
    "explain",
    "lease",
    "list_leases",
    "plan",
    "read_profile",
    "read_scenario",
    "release",
    "simulate",
]

if TYPE_CHECKING:
    from . import torch as torch
    from . import types as types
else:

    def __getattr__(name: str) -> object:
        if name in ("torch", "types"):
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
