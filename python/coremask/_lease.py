"""Keeps this very process, and what it starts, to a lease."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING

from ._errors import InputError, RefusalError, warn
from ._library import lease_request
from ._mark import mark, unmark
from ._node import call, held

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import types

_PRELOAD = "libcoremask-preload.so"
_INSTEAD = 'or start the program with "coremask run"'

# Held for as long as this process is in a lease. A forked child is in it too.
_confined = threading.Lock()


def _refuse_if_started() -> None:
    from ._runtimes import started_runtime

    if runtime := started_runtime():
        message = (
            f"{runtime} has already started in this process, so a lease could not confine it. Take the lease before the "
            f"first use of the GPU, even torch.cuda.is_available(), {_INSTEAD}. In a notebook, restart the kernel."
        )
        raise RefusalError("runtime-started", message)


def _attach(env: Mapping[str, str]) -> None:
    """LD_PRELOAD reaches only children, so the library is put into this process by its own means."""
    import ctypes

    path = env.get("LD_PRELOAD", "").rpartition(":")[2]
    if not path.endswith(_PRELOAD):
        return
    try:
        if status := ctypes.CDLL(path, mode=os.RTLD_GLOBAL).coremask_attach():
            raise OSError(f"/proc/self/mem cannot be written ({os.strerror(status)})")
    except (OSError, AttributeError) as cause:
        message = f'The library that confines this process could not be attached: {cause}. Start the program with "coremask run".'
        raise RefusalError("not-attached", message) from cause


def _set_environment(env: Mapping[str, str | None]) -> None:
    for name, value in env.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _helper_pid(module: str, member: str) -> int | None:
    """That of a process which multiprocessing starts at first need, and keeps."""
    return getattr(getattr(sys.modules.get(f"multiprocessing.{module}"), f"_{module}", None), member, None)


def _enter(options: Mapping[str, object] | None, keywords: Mapping[str, object]) -> tuple[types.Lease, ExitStack]:
    """Gives the lease, and what leaves it."""
    request = lease_request(options, keywords)
    if request.get("dryRun") or ("name" in request and request.keys() & {"share", "units", "mask", "rank"}):
        raise InputError("invalid-argument", "A lease that confines is new or has a name, and is no dry run. Use acquire first.")
    if sys.platform != "linux":
        raise RefusalError("unsupported-system", "Only Linux can confine a process.")
    _refuse_if_started()
    if not _confined.acquire(blocking=False):
        raise RefusalError("inherited-setting", "This process is in a lease already, and can be in only one.")
    with ExitStack() as undo:
        undo.callback(_confined.release)
        tenancy = call("enter", request, takes_paths=True)
        taken: types.Lease = tenancy["lease"]
        held[taken["id"]] = taken["ledger"]
        undo.callback(held.pop, taken["id"], None)
        undo.callback(call, "leave", tenancy)
        mark(tenancy["mark"], undo)
        undo.callback(_set_environment, {name: os.environ.get(name) for name in tenancy["env"]})
        _set_environment(tenancy["env"])
        _attach(tenancy["env"])
        # Another thread may have started one meanwhile.
        _refuse_if_started()
        for finding in taken["diagnostics"]:
            if finding["severity"] != "info":
                warn(finding["code"], finding["message"], depth=2)
        if _helper_pid("forkserver", "_forkserver_pid"):
            message = 'The fork server of multiprocessing is older than the lease, so its workers are not confined. Use "spawn".'
            warn("workers-untracked", message, depth=2)
        return taken, undo.pop_all()


class _Block:
    """It is no generator, since collecting one would end the lease of a program that has only entered it."""

    def __init__(self, options: Mapping[str, object] | None, keywords: Mapping[str, object]) -> None:
        self._options, self._keywords, self._owner = options, keywords, 0

    def __enter__(self) -> types.Lease:
        self._owner = os.getpid()
        taken, self._undo = _enter(self._options, self._keywords)
        return taken

    def __exit__(self, *failure: object) -> None:
        from ._runtimes import started_runtime

        if tracker := _helper_pid("resource_tracker", "_pid"):
            unmark(tracker)
        # A started runtime cannot be let out again, and a forked child does not decide for its parent.
        if os.getpid() == self._owner and not started_runtime():
            self._undo.close()

    def __del__(self) -> None:
        if not self._owner:
            warn("not-entered", 'This lease has confined nothing. Write "with coremask.lease(...):".')


def lease(
    options: types.AcquireOptions | None = None, /, **keywords: Unpack[types.AcquireKeywords]
) -> AbstractContextManager[types.Lease, None]:
    """Confines this process and its children, as in `with lease(share="25%", memory="20GiB"):`.

    It takes the options of `acquire`. A `name` alone joins a lease that `apply` has booked. If a GPU runtime starts inside
    the block, the lease lasts until the process ends. Otherwise it ends with the block, or with the last child from there.
    """
    return _Block(options, keywords)
