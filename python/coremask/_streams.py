"""Makes the streams of a plan's `controls` in the vendor's library. A stream belongs to its process, so Node cannot."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_uint32, c_void_p
from functools import cache
from typing import Any

from ._errors import DriverError, RefusalError
from ._runtimes import loaded

_RESOURCE_TYPE_SM = 1
_GREEN_DEFAULT_STREAM = 1
_STREAM_NON_BLOCKING = 1


class _Resource(ctypes.Structure):
    """CUdevResource. Only the driver writes it."""

    _fields_ = (("private", ctypes.c_uint64 * 12), ("sms", c_uint32), ("rest", c_uint32 * 11))


def _cuda(name: str, *args: object) -> None:
    driver = ctypes.CDLL("libcuda.so.1")
    if not hasattr(driver, name):
        raise RefusalError("unsupported-control", f"The driver has no {name}. Streams on their own SMs need CUDA 12.5.")
    if status := getattr(driver, name)(*args):
        text = c_char_p()
        driver.cuGetErrorName(status, byref(text))
        raise DriverError("driver-error", f"{name} failed with {(text.value or b'an unknown status').decode()} ({status}).")


def _refuse_limits(*variables: str) -> None:
    for variable in variables:
        if os.environ.get(variable, "") not in ("", "100"):
            message = f"{variable} is set, as in a lease, so streams would not get their units. A plan divides a whole card."
            raise RefusalError("inherited-setting", message)


@cache
def _split(device: int, min_count: int, flags: int) -> tuple[list[_Resource], _Resource]:
    """Once for each card, because the groups of two splits overlap."""
    whole, remainder = _Resource(), _Resource()
    _cuda("cuDeviceGetDevResource", device, byref(whole), _RESOURCE_TYPE_SM)
    count = c_uint32(whole.sms)
    groups = (_Resource * count.value)()
    _cuda("cuDevSmResourceSplitByCount", groups, byref(count), byref(whole), byref(remainder), flags, min_count)
    return groups[: count.value], remainder


@cache
def _green_context(device: int, min_count: int, flags: int, indexes: tuple[int, ...], has_remainder: bool) -> c_void_p:
    """Kept for good: PyTorch may use a stream at any time, and the driver never frees all of a green context."""
    groups, remainder = _split(device, min_count, flags)
    parts = [groups[index] for index in indexes] + [remainder] * has_remainder
    descriptor, context = c_void_p(), c_void_p()
    _cuda("cuDevResourceGenerateDesc", byref(descriptor), (_Resource * len(parts))(*parts), len(parts))
    _cuda("cuGreenCtxCreate", byref(context), descriptor, device, _GREEN_DEFAULT_STREAM)
    return context


def green_stream(device: int, controls: Mapping[str, Any]) -> int:
    _refuse_limits("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUDA_MPS_SM_PARTITION")
    split = controls["split"]
    groups, remainder = _split(device, split["minCount"], split["flags"])
    found = (len(groups), groups[0].sms if groups else 0, remainder.sms)
    planned = (split["groups"], split["groupSize"], split["remainder"])
    if found != planned:
        shape = "{} groups of {} SMs and a remainder of {}".format
        is_leased = "COREMASK_LEASE" in os.environ
        cure = "A plan divides a whole card, not a lease." if is_leased else "Plan with coremask.torch.device()."
        raise RefusalError("split-mismatch", f"The driver gives {shape(*found)}, but the plan has {shape(*planned)}. {cure}")
    context = _green_context(device, split["minCount"], split["flags"], tuple(controls["groups"]), controls["remainder"])
    stream = c_void_p()
    _cuda("cuGreenCtxStreamCreate", byref(stream), context, _STREAM_NON_BLOCKING, controls["priority"])
    return stream.value or 0


def masked_stream(words: list[int]) -> int:
    """On HIP's current device. Bit 0 of the first word is CU 0."""
    _refuse_limits("HSA_CU_MASK", "ROC_GLOBAL_CU_MASK")
    stream, mask = c_void_p(), (c_uint32 * len(words))(*words)
    if status := loaded("libamdhip64")[0].hipExtStreamCreateWithCUMask(byref(stream), len(words), mask):
        raise DriverError("driver-error", f"hipExtStreamCreateWithCUMask failed with status {status}.")
    return stream.value or 0
