"""Green-context streams on a card of 132 SMs, and the timing of steps on them."""

import time
from collections.abc import Callable
from typing import Any

import torch
from cuda.bindings import driver

Step = Callable[[], object]

ALL_SMS = 132
GROUP_SMS = 8
GROUPS = 15


def checked(result: tuple[Any, ...]) -> Any:
    status, *values = result
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(status)
    return values[0] if len(values) == 1 else values


class Card:
    """One split into groups of 8 SMs and a remainder of 12, as a plan has it."""

    def __init__(self) -> None:
        torch.zeros(1, device="cuda")
        self.device = checked(driver.cuDeviceGet(0))
        sms = checked(driver.cuDeviceGetDevResource(self.device, driver.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM))
        self.groups, _, self.remainder = checked(driver.cuDevSmResourceSplitByCount(GROUPS, sms, 0, GROUP_SMS))
        self.streams = {(0, ALL_SMS): torch.cuda.Stream()}

    def stream(self, first_sm: int, sms: int) -> torch.cuda.Stream:
        """A slice that ends at the last SM includes the remainder."""
        if (first_sm, sms) not in self.streams:
            parts = list(self.groups[first_sm // GROUP_SMS : min(GROUPS, (first_sm + sms) // GROUP_SMS)])
            if first_sm + sms == ALL_SMS:
                parts.append(self.remainder)
            description = checked(driver.cuDevResourceGenerateDesc(parts, len(parts)))
            flag = driver.CUgreenCtxCreate_flags.CU_GREEN_CTX_DEFAULT_STREAM
            context = checked(driver.cuGreenCtxCreate(description, self.device, flag))
            handle = checked(driver.cuGreenCtxStreamCreate(context, driver.CUstream_flags.CU_STREAM_NON_BLOCKING, 0))
            self.streams[first_sm, sms] = torch.cuda.ExternalStream(int(handle))
        return self.streams[first_sm, sms]


def capture(step: Step, stream: torch.cuda.Stream) -> torch.cuda.CUDAGraph:
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        step()
        step()
        stream.synchronize()
        graph.capture_begin()
        try:
            step()
        finally:
            graph.capture_end()
    return graph


def mark(stream: torch.cuda.Stream) -> torch.cuda.Event:
    event = torch.cuda.Event(enable_timing=True)
    event.record(stream)
    return event


def replays_us(graph: torch.cuda.CUDAGraph, stream: torch.cuda.Stream, count: int) -> list[float]:
    """Back to back, by the card's clock, the shortest first."""
    marks = []
    with torch.cuda.stream(stream):
        for _ in range(count + 1):
            graph.replay()
            marks.append(mark(stream))
    stream.synchronize()
    return sorted(1000 * start.elapsed_time(end) for start, end in zip(marks, marks[1:]))


def waited_us(step: Step, stream: torch.cuda.Stream, count: int) -> list[float]:
    """From the call until a wait for it returns, by the host's clock, the shortest first."""
    times = []
    with torch.cuda.stream(stream):
        for _ in range(count):
            start = time.perf_counter()
            step()
            stream.synchronize()
            times.append(1e6 * (time.perf_counter() - start))
    return sorted(times)
