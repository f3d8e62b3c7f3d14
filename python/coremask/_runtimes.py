"""The vendors' libraries that this process has loaded."""

from __future__ import annotations

import ctypes
import os
from contextlib import suppress

_CUDA_NOT_INITIALIZED = 3
_HSA_NOT_INITIALIZED = 0x100B
_HSA_MAJOR_VERSION = 0
_ASCEND_NODES = "/dev/davinci"


def loaded(name: str) -> list[ctypes.CDLL]:
    """By the start of the file's name, since the rest differs between releases and between wheels."""
    with open("/proc/self/maps", "rb") as maps:
        paths = {os.fsdecode(line.rstrip(b"\n").split(maxsplit=5)[-1]) for line in maps if name.encode() in line}
    named = [path.removesuffix(" (deleted)") for path in sorted(paths) if os.path.basename(path).startswith(name)]
    return [ctypes.CDLL(path, mode=os.RTLD_NOLOAD) for path in named]


def _has_open(start: str) -> bool:
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            if os.readlink(f"/proc/self/fd/{descriptor}").startswith(start):
                return True
    return False


def started_runtime() -> str | None:
    """The name of a GPU runtime that has read its variables. Asking starts none."""
    answer = ctypes.byref(ctypes.c_uint64())
    if any(cuda.cuDeviceGetCount(answer) != _CUDA_NOT_INITIALIZED for cuda in loaded("libcuda.so")):
        return "CUDA"
    if any(rocr.hsa_system_get_info(_HSA_MAJOR_VERSION, answer) != _HSA_NOT_INITIALIZED for rocr in loaded("libhsa-runtime64")):
        return "ROCm"
    # A process that uses an Ascend NPU has its nodes open.
    if _has_open(_ASCEND_NODES):
        return "CANN"
    # The preloaded library reads the lease's variables at its first use, which may be by NVML.
    if any(library.coremask_is_bound() for library in loaded("libcoremask-preload")):
        return "A GPU library"
    return None
