"""From PyTorch models to streams that keep their latency targets. Only this module imports PyTorch."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING, cast

import torch

from ._errors import InputError, RefusalError, warn
from ._library import json_options, plan, read_profile
from ._node import call
from ._streams import green_stream, masked_stream

if TYPE_CHECKING:
    from . import types

__all__ = ["capture", "device", "measure", "streams"]

Step = Callable[[], object]

_SHARES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 32)
_WARM_UPS = 3
_TRACED_STEPS = 3
_FEWEST_STEPS, _MOST_STEPS, _SECONDS_A_SIZE = 3, 51, 0.3
# The smallest slice is expected to be at least this many times slower than the whole card.
_LEAST_SPREAD = 1.1


def _current_device() -> int:
    if not torch.cuda.is_available():
        raise RefusalError("no-device", "PyTorch sees no GPU. Its build must be for CUDA or ROCm.")
    # This makes the card's context.
    torch.cuda.synchronize()
    return int(torch.cuda.current_device())


@cache
def _described(index: int) -> types.Device:
    facts = torch.cuda.get_device_properties(index)
    address = [getattr(facts, f"pci_{part}_id", 0) for part in ("domain", "bus", "device")]
    card = {"uuid": str(getattr(facts, "uuid", "")), "pci": "{:04x}:{:02x}:{:02x}".format(*address)}
    return cast("types.Device", call("describeCard", card, dict(os.environ)))


def device() -> types.Device:
    """PyTorch's current card, as a scenario's `device`."""
    return deepcopy(_described(_current_device()))


def _stream(part: types.PlannedSlice, card: types.PlannedGpu, index: int) -> torch.cuda.Stream:
    controls, facts = part["controls"], torch.cuda.get_device_properties(index)
    is_rocm = torch.version.hip is not None
    # On RDNA, HIP counts pairs of CUs.
    is_that_card = "split" not in controls and card["units"] in (facts.multi_processor_count, 2 * facts.multi_processor_count)
    if controls.get("split") and not is_rocm:
        return torch.cuda.ExternalStream(green_stream(index, controls), device=index)
    if is_rocm and is_that_card and "hip" in controls:
        return torch.cuda.ExternalStream(masked_stream(controls["hip"]), device=index)
    if part["units"] == card["units"]:
        return torch.cuda.Stream(device=index, priority=-1 if controls.get("priority") in (-1, "high") else 0)
    if is_rocm and is_that_card:
        raise RefusalError("unsupported-control", f"HIP would not take the mask {part['mask']} for a stream.")
    message = f'The plan is for "{card["device"]}", but PyTorch\'s card is "{facts.name}". Plan with coremask.torch.device().'
    raise RefusalError("other-device", message)


def streams(plan: types.Plan, gpu: int | None = None) -> dict[str, torch.cuda.Stream]:
    """By name, a stream for each tenant that runs only on the tenant's units, on PyTorch's current card.

    For a plan of several cards, `gpu` says which of them the current card is. Streams last as long as the process.
    """
    if not plan["tenants"]:
        errors = [finding for finding in plan["diagnostics"] if finding["severity"] == "error"]
        raise RefusalError(errors[0]["code"], " ".join(finding["message"] for finding in errors), plan["diagnostics"])
    cards = [card for card in plan["gpus"] if gpu in (None, card["index"])]
    if len(cards) != 1:
        last = len(plan["gpus"]) - 1
        raise InputError("no-such-gpu", f"Say which of the plan's GPUs PyTorch's current card is, with a gpu from 0 to {last}.")
    index = _current_device()
    for finding in plan["diagnostics"]:
        if finding["code"] == "remainder-only":
            warn(finding["code"], finding["message"])
    parts = [(tenant["name"], part) for tenant in plan["tenants"] for part in tenant["slices"]]
    return {name: _stream(part, cards[0], index) for name, part in parts if part["gpu"] == cards[0]["index"]}


def _waited_us(step: Step, stream: torch.cuda.Stream) -> float:
    with torch.cuda.stream(stream):
        start = time.perf_counter()
        step()
        stream.synchronize()
        return 1e6 * (time.perf_counter() - start)


def capture(step: Step, stream: torch.cuda.Stream) -> Callable[[], object]:
    """Captures a step as a graph on a stream. The result replays it there, waits, and returns what the step returned.

    A graph keeps the SMs of the stream that it was captured on, wherever it is replayed.
    """
    torch.cuda.synchronize()
    for _ in range(_WARM_UPS):
        _waited_us(step, stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        output = step()

    def replay() -> object:
        with torch.cuda.stream(stream):
            graph.replay()
        stream.synchronize()
        return output

    # The graph has only the addresses of the step's weights and inputs, which PyTorch would reuse once the step is gone.
    vars(replay)["step"] = step
    return replay


@cache
def _slices(index: int) -> dict[int, torch.cuda.Stream]:
    """By effective units, the whole card first. They are reused, since PyTorch caches memory for each stream."""
    slices: dict[int, torch.cuda.Stream] = {}
    for share in _SHARES:
        # Of two tenants, at least one has a group of a split, and not just its remainder.
        tenants: list[types.Tenant] = [{"name": name, "share": share} for name in ("ab" if share < 1 / 2 else "a")]
        sized = plan({"device": _described(index), "tenants": tenants})
        part = next((one for one in sized["tenants"] if not one["controls"].get("split") or one["controls"]["groups"]), None)
        if part and part["effectiveUnits"] not in slices:
            slices[int(part["effectiveUnits"])] = _stream(part["slices"][0], sized["gpus"][0], index)
    return slices


def _profile(step: Step, stream: torch.cuda.Stream, graph: bool) -> types.ImportedProfile:
    for _ in range(_WARM_UPS):
        _waited_us(step, stream)
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    # It is about schedules, and there is none here.
    warnings.filterwarnings("ignore", ".*Profiler clears events")
    with torch.profiler.profile(activities=activities, record_shapes=True) as profiler:
        for number in range(_TRACED_STEPS):
            with torch.profiler.record_function(f"ProfilerStep#{number}"):
                _waited_us(step, stream)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "trace.json")
        profiler.export_chrome_trace(path)
        return read_profile(path, graph=graph)


def _median_us(step: Step, stream: torch.cuda.Stream) -> float:
    _waited_us(step, stream)
    times: list[float] = []
    while len(times) < _FEWEST_STEPS or (len(times) < _MOST_STEPS and sum(times) < 1e6 * _SECONDS_A_SIZE):
        times.append(_waited_us(step, stream))
    return round(statistics.median(times), 1)


def measure(
    step: Step, name: str | None = None, *, rate: float | None = None, target: float | str | None = None, graph: bool = False
) -> types.Tenant:
    """Profiles a function that runs one step of a model, times it on a few slices, and gives a tenant for `plan`.

    `rate` is the mean number of requests a second, and `target` the p99 to keep: microseconds, or text such as "30ms".
    With `graph`, the step is timed as `capture` will run it.
    """
    name = name or getattr(step, "__name__", type(step).__name__).strip("<>")
    tenant = call("withLoad", {"name": name, "requests": {}}, json_options(None, {"rate": rate, "target": target}))
    slices = _slices(_current_device())
    # A profiler that has run slows all later launches, so it goes first, and the times include that.
    profile = _profile(step, next(iter(slices.values())), graph)
    times = {units: _median_us(capture(step, stream) if graph else step, stream) for units, stream in slices.items()}
    torch.cuda.empty_cache()
    if len(times) > 1 and times[min(times)] < _LEAST_SPREAD * times[max(times)]:
        message = f'"{name}" is as fast on {min(times)} units as on {max(times)}. The host may hold it up, or it may run '
        warn("times-not-falling", message + "outside the slice: on a stream of its own, or as a graph that was captured earlier.")
    for finding in profile["diagnostics"]:
        if finding["severity"] != "info":
            warn(finding["code"], finding["message"])
    measured = [{"units": units, "us": us} for units, us in sorted(times.items())]
    return cast("types.Tenant", {**profile["tenant"], **tenant, "measured": measured})
