"""The library's errors, under their names and codes in TypeScript."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .types import Diagnostic


class CoremaskError(Exception):
    """The base of everything that coremask raises. `code` is stable across releases, unlike the message."""

    def __init__(self, code: str, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        # With all three, an error can be pickled, as on its way out of a worker.
        super().__init__(code, message, diagnostics)
        self.code, self.message = code, message
        self.diagnostics: list[Diagnostic] = list(diagnostics) or [{"code": code, "severity": "error", "message": message}]

    def __str__(self) -> str:
        return self.message


class InputError(CoremaskError, ValueError):
    """An argument, text or file that cannot be used."""


class RefusalError(CoremaskError):
    """A sound request that cannot be met."""


class DriverError(CoremaskError):
    """A vendor's function returned a failure."""


class CoremaskWarning(UserWarning):
    """A finding of a call whose diagnostics a program would otherwise not look at."""


def warn(code: str, message: str, depth: int = 1) -> None:
    """`depth` counts the frames of this package, from the one that calls this."""
    warnings.warn(f"[{code}] {message}", CoremaskWarning, stacklevel=depth + 2)
