"""Says which processes keep a lease. src/host/programs/mark.node.ts finds them."""

import sys
from contextlib import ExitStack, suppress

from ._errors import warn

# Linux ignores this limit and children inherit it, so its value marks a lease's processes.
_RLIMIT_LOCKS = 10


def mark(value: int, undo: ExitStack) -> None:
    """Only the soft limit, since this process may have to give the mark up again."""
    import resource

    before = resource.getrlimit(_RLIMIT_LOCKS)
    try:
        resource.setrlimit(_RLIMIT_LOCKS, (value, before[1]))
        undo.callback(resource.setrlimit, _RLIMIT_LOCKS, before)
    except (OSError, ValueError):
        warn("workers-untracked", "The limit on file locks is low, so a forked worker will not keep the lease.", depth=3)


def unmark(pid: int) -> None:
    """Keeps a helper of this process, which never uses the GPU, from inheriting its lease."""
    if sys.platform != "linux":
        return
    import resource

    soft, hard = resource.getrlimit(_RLIMIT_LOCKS)
    with suppress(OSError):
        # It gets another mark, since without one it would be known by the lease's variable.
        if soft != hard and resource.prlimit(pid, _RLIMIT_LOCKS) == (soft, hard):
            resource.prlimit(pid, _RLIMIT_LOCKS, (soft + 1, hard))
