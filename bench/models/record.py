"""Records a set of models on slices of an H100 or H200: step times, traces, and latencies under Poisson load.

Usage: record.py SET FOLDER, where SET is a name in workloads.SETS. test/vectors/models/README.md has the formats.
"""

import gzip
import json
import random
import sys
import time
import traceback
from collections import deque
from pathlib import Path
from typing import Any

import torch
from card import ALL_SMS, Card, Step, capture, mark, replays_us, waited_us
from torch.profiler import ProfilerActivity, profile
from workloads import SETS

SIZES = (ALL_SMS, 8, 16, 24, 32, 48, 64, 96)
SPLITS = ((32, 100), (64, 68), (32, 32, 32, 36), (16, 48, 68))
BUSY_ROWS_PER_MODEL = 5
LOAD_ROWS = 12
LOAD_US = 3e6
WORK = ("kernel", "gpu_memcpy", "gpu_memset")
CALLS = ("cuda_runtime", "cuda_driver")

Row = dict[str, Any]
Place = tuple[str, int, torch.cuda.Stream]

folder = Path(sys.argv[2])
card = Card()
steps: dict[str, Step] = {}
draw = random.Random(1)


def append(file: str, row: Row) -> None:
    with (folder / file).open("a") as rows:
        print(json.dumps(row, separators=(",", ":")), file=rows)


def summary(model: str, sms: int, times_us: list[float]) -> Row:
    median_us, most_us = times_us[len(times_us) // 2], times_us[-1]
    return {"model": model, "sms": sms, "us": round(median_us, 1), "maxUs": round(most_us, 1), "steps": len(times_us)}


def pruned(events: list[Row]) -> list[Row]:
    """The card's work, the calls and operators that it belongs to, and the waits. The rest is most of a trace."""
    work = [event["args"] for event in events if event.get("cat") in WORK]
    calls, operators = {args["correlation"] for args in work}, {args.get("External id") for args in work}
    return [
        event
        for event in events
        if event.get("cat") in (*WORK, "user_annotation")
        or (event.get("cat") == "cpu_op" and event["args"].get("External id") in operators)
        or (event.get("cat") in CALLS and (event["args"]["correlation"] in calls or "Synchronize" in event["name"]))
    ]


def trace(name: str, step: Step, stream: torch.cuda.Stream, **options: bool) -> None:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], **options) as profiler:
        waited_us(step, stream, 3)
    plain = folder / f"{name}.json"
    profiler.export_chrome_trace(str(plain))
    content = json.loads(plain.read_text(errors="replace"), strict=False)
    plain.unlink()
    content["traceEvents"] = pruned(content["traceEvents"])
    content["traceName"] = name
    (folder / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(content).encode()))


def record_alone(model: str, step: Step) -> None:
    for sms in SIZES:
        stream = card.stream(0, sms)
        append(
            "steps.jsonl",
            {"kind": "alone", "tenants": [summary(model, sms, replays_us(capture(step, stream), stream, 11))]},
        )
    for sms in (ALL_SMS, 32):
        stream = card.stream(0, sms)
        waited_us(step, stream, 3)
        append("steps.jsonl", {"kind": "eager", "tenants": [summary(model, sms, waited_us(step, stream, 21))]})
        graph = capture(step, stream)
        waited_us(graph.replay, stream, 2)
        append("steps.jsonl", {"kind": "waited", "tenants": [summary(model, sms, waited_us(graph.replay, stream, 11))]})


def record_traces(model: str, step: Step) -> None:
    """These come last, since a profiler that has run once slows all later launches."""
    for sms in (ALL_SMS, 32):
        stream = card.stream(0, sms)
        waited_us(step, stream, 2)
        trace(f"{model}.{sms}.eager", step, stream, record_shapes=True)
        graph = capture(step, stream)
        waited_us(graph.replay, stream, 2)
        trace(f"{model}.{sms}.graph", graph.replay, stream)


def places(sizes: tuple[int, ...], first: str | None = None) -> list[Place]:
    models = draw.sample([model for model in sorted(steps) if model != first], len(sizes))
    if first is not None:
        models[0] = first
    return [(model, sms, card.stream(sum(sizes[:at]), sms)) for at, (model, sms) in enumerate(zip(models, sizes))]


def record_busy(kind: str, tenants: list[Place]) -> None:
    """Every tenant repeats its step. Only the steps during which all were busy count."""
    graphs = [capture(steps[model], stream) for model, _, stream in tenants]
    alone_us = [replays_us(graph, stream, 3)[1] for graph, (_, _, stream) in zip(graphs, tenants)]
    origin = mark(torch.cuda.current_stream())
    torch.cuda.synchronize()
    marks: list[list[torch.cuda.Event]] = [[] for _ in tenants]
    while min(map(len, marks)) < 14 and max(map(len, marks)) < 3000:
        for (_, _, stream), graph, own in zip(tenants, graphs, marks):
            if len(own) < 3 or own[-3].query():
                with torch.cuda.stream(stream):
                    graph.replay()
                own.append(mark(stream))
    torch.cuda.synchronize()
    ends_us = [[1000 * origin.elapsed_time(event) for event in own] for own in marks]
    from_us, to_us = max(ends[0] for ends in ends_us), min(ends[-1] for ends in ends_us)
    times_us = [sorted(b - a for a, b in zip(ends, ends[1:]) if a >= from_us and b <= to_us) for ends in ends_us]
    if all(times_us):
        rows = zip(tenants, times_us, alone_us)
        found = [{**summary(model, sms, times), "aloneUs": round(alone, 1)} for (model, sms, _), times, alone in rows]
        append("steps.jsonl", {"kind": kind, "tenants": found})


class Server:
    """Serves Poisson requests of one step each, in order, at 20 to 55 % of what its slice could do alone."""

    def __init__(self, model: str, sms: int, stream: torch.cuda.Stream) -> None:
        self.model, self.sms, self.stream = model, sms, stream
        self.graph = capture(steps[model], stream)
        self.load = draw.uniform(0.2, 0.55)
        self.rate = self.load / replays_us(self.graph, stream, 3)[1]
        self.due_us = draw.expovariate(self.rate)
        self.arrivals_us: list[int] = []
        self.latencies_us: list[float] = []
        self.open: deque[tuple[int, torch.cuda.Event]] = deque()

    def poll(self, origin: float) -> bool:
        while self.open and self.open[0][1].query():
            self.latencies_us.append(1e6 * (time.perf_counter() - origin) - self.open.popleft()[0])
        now_us = round(1e6 * (time.perf_counter() - origin))
        if self.due_us < min(now_us, LOAD_US):
            self.arrivals_us.append(now_us)
            with torch.cuda.stream(self.stream):
                self.graph.replay()
            self.open.append((now_us, self.stream.record_event()))
            self.due_us += draw.expovariate(self.rate)
        return bool(self.open) or self.due_us < LOAD_US

    def row(self) -> Row:
        times = sorted(self.latencies_us)
        percentiles = {"p50Us": round(times[len(times) // 2]), "p99Us": round(times[len(times) * 99 // 100])}
        return {
            "model": self.model,
            "sms": self.sms,
            "load": round(self.load, 2),
            **percentiles,
            "atUs": self.arrivals_us,
        }


def record_load(tenants: list[Place]) -> None:
    servers = [Server(*place) for place in tenants]
    origin = time.perf_counter()
    while sum(server.poll(origin) for server in servers):
        pass
    append("requests.jsonl", {"tenants": [server.row() for server in servers]})


def main() -> None:
    torch.set_grad_enabled(False)
    folder.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()

    def done(what: str) -> None:
        torch.cuda.empty_cache()
        print(f"{time.perf_counter() - started:4.0f} s  {what}", flush=True)

    for model, build in SETS[sys.argv[1]].items():
        try:
            step = build()
            record_alone(model, step)
            steps[model] = step
        except RuntimeError:
            traceback.print_exc(limit=3)
        done(model)
    for model in steps:
        for row in range(BUSY_ROWS_PER_MODEL):
            sizes = SPLITS[row % len(SPLITS)]
            record_busy("pair" if len(sizes) == 2 else "several", places(sizes, model))
        other = draw.choice([name for name in steps if name != model])
        record_busy("shared", [(model, ALL_SMS, card.stream(0, ALL_SMS)), (other, ALL_SMS, torch.cuda.Stream())])
        done(f"{model} beside others")
    for row in range(LOAD_ROWS):
        record_load(places(SPLITS[row % len(SPLITS)]))
    done("load")
    for model, step in steps.items():
        record_traces(model, step)
        done(f"traces of {model}")


if __name__ == "__main__":
    main()
