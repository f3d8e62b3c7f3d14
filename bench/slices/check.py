"""Checks slices on a card of 132 SMs, with unchanged programs. Each is started through a prefix, such as `coremask run`.

It needs nvcc, PyTorch, JAX, CuPy and pynvml. It prints a line for each check, and fails if any did.
"""

import argparse
import json
import math
import os
import queue
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parents[1] / "test/fixtures/leased"
CAP = 8 << 30
TIMED_S = 6
LAUNCH_ROUNDS = 5
ALLOCATORS = ("plain", "pitched", "managed", "array", "array-3d", "mipmap", "virtual", "async", "pool", "graph")
TORCH_ALLOCATORS = ("backend:native", "expandable_segments:True", "backend:cudaMallocAsync")


class Slice(NamedTuple):
    first_sm: int
    sms: int

    def prefix(self, template: str) -> list[str]:
        return shlex.split(template.format(mask=f"{self.first_sm}-{self.first_sm + self.sms - 1}", memory=CAP))


QUARTERS = {"decode-1b": Slice(0, 32), "bert": Slice(32, 32), "resnet50": Slice(64, 32), "prefill-8b": Slice(96, 36)}
# Checks that are not timed run side by side on these.
LANES = [*(Slice(first, 16) for first in range(0, 96, 16)), Slice(96, 36)]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--slice", required=True, help="the prefix for a slice; {mask} and {memory} are filled in")
parser.add_argument("--ceiling", required=True, help="the prefix for an MPS percentage of 25")
parser.add_argument("parts", nargs="*", default=["programs", "neighbours", "launches"])
options = parser.parse_args()
scratch = tempfile.TemporaryDirectory()
built = Path(scratch.name)
failures: list[str] = []


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        raise AssertionError(f"status {done.returncode}: {done.stdout[-300:]} {done.stderr[-900:]}")
    return done.stdout


def judge(name: str, check: Callable[[], str]) -> None:
    try:
        print(f"ok      {name}: {check().strip()}", flush=True)
    except (AssertionError, subprocess.TimeoutExpired) as failure:
        failures.append(name)
        print(f"FAILED  {name}: {failure}", flush=True)


def expect(holds: bool, figures: str) -> str:
    assert holds, figures
    return figures


def nvcc(name: str, source: str, *flags: object) -> str:
    return output_of("nvcc", "-arch=native", "-O2", "-std=c++17", *flags, HERE / source, "-o", built / name)


def same_as_alone(command: list[object], alone: Future[str], lane: Slice) -> str:
    # A compiler's cache must not hold what was tuned for the whole card.
    cache = f"TORCHINDUCTOR_CACHE_DIR={tempfile.mkdtemp(dir=built)}"
    outputs = output_of(*lane.prefix(options.slice), "env", cache, *command), alone.result()
    sliced, whole = ([json.loads(line) for line in output.splitlines() if line.startswith("{")] for output in outputs)
    assert len(sliced) == len(whole) > 0, outputs
    wrong = [
        (ours, theirs)
        for ours, theirs in zip(sliced, whole)
        if not math.isclose(ours["value"], theirs["value"], rel_tol=1e-4)
        or ours["reported"] != lane.sms
        # Clusters leave some SMs of the remainder idle, on the whole card too.
        or not 0 <= lane.sms - ours["reached"] <= (theirs["reported"] - theirs["reached"] if lane.sms % 8 else 0)
    ]
    assert not wrong, f"on {lane.sms} SMs, {wrong}"
    return f"{lane.sms} SMs in {', '.join(ours['case'] for ours in sliced)}"


def checks_itself(command: list[object], lane: Slice) -> str:
    words = (lane.sms if word == "SMS" else word for word in command)
    return output_of(*lane.prefix(options.slice), *words) or "as expected"


def programs() -> None:
    torch = [sys.executable, HERE / "with_torch.py"]
    xla = output_of(sys.executable, "-c", "import jax; print(jax.ffi.include_dir())").strip()
    compared: dict[str, list[object]] = {
        "torch.compile": [*torch, "compiled"],
        "PyTorch": [*torch, "eager", "side_stream", "new_thread", "graph", "training", "loader", "nccl", "profiled"],
        "PyTorch workers": [*torch, "fork", "spawn"],
        "CuPy": [sys.executable, HERE / "with_cupy.py"],
        "JAX": [sys.executable, HERE / "with_jax.py", built / "reach.so"],
        "nvcc, static runtime": [built / "static"],
        "nvcc, shared runtime, per-thread streams": [built / "shared"],
    }
    own: dict[str, list[object]] = {
        **{
            f"sized as vLLM, {kind}": ["env", f"PYTORCH_ALLOC_CONF={kind}", sys.executable, HERE / "sized.py", CAP]
            for kind in TORCH_ALLOCATORS
        },
        **{f"two processes, {kind}": [built / "cuda-memory", "address-12", "share", kind, CAP] for kind in ALLOCATORS},
        **{f"per-thread, {kind}": [built / "cuda-memory", "per-thread", "share", kind, CAP] for kind in ("async", "graph")},
        **{check: [built / "cuda-memory", "dlsym", check, "-", CAP] for check in ("sizes", "stacks")},
        **{way: [built / "sms", way, "every-card", "-", "SMS"] for way in ("dlsym", "address-11", "per-thread")},
        **{f"order, {way}": [built / "sms", way, "order", "-", "SMS"] for way in ("address-12", "per-thread")},
        **{
            f"linked, {check}": [built / "linked", "linked", check, "-", "SMS"]
            for check in ("threads", "created", "reset", "graph-node", "own-green", "children")
        },
    }
    with ThreadPoolExecutor(16) as pool:
        builds = [
            pool.submit(nvcc, "reach.so", "reach-xla.cu", "-shared", "-Xcompiler=-fPIC", "-w", f"-I{xla}"),
            pool.submit(nvcc, "shared", "launches.cu", "-cudart=shared", "--default-stream=per-thread"),
            pool.submit(output_of, "nvcc", "-DLINKED", FIXTURES / "sms.c", "-cudart=none", "-lcuda", "-o", built / "linked"),
            *(pool.submit(output_of, "cc", FIXTURES / f"{name}.c", "-o", built / name) for name in ("sms", "cuda-memory")),
        ]
        alone = {name: pool.submit(output_of, *compared[name]) for name in list(compared)[:4]}
        for build in builds:
            build.result()
        # Alone, JAX would take three quarters of the card from the others.
        modest = ("env", "XLA_PYTHON_CLIENT_PREALLOCATE=false")
        alone |= {name: pool.submit(output_of, *modest, *compared[name]) for name in list(compared)[4:]}

    lanes: queue.Queue[Slice] = queue.Queue()
    for lane in LANES:
        lanes.put(lane)

    def on_a_lane(name: str, check: Callable[[Slice], str]) -> None:
        lane = lanes.get()
        judge(name, partial(check, lane))
        lanes.put(lane)

    checks: dict[str, Callable[[Slice], str]] = {
        **{name: partial(same_as_alone, command, alone[name]) for name, command in compared.items()},
        **{name: partial(checks_itself, command) for name, command in own.items()},
    }
    with ThreadPoolExecutor(len(LANES)) as pool:
        list(pool.map(on_a_lane, checks, checks.values()))


def side_by_side(template: str) -> dict[str, dict[str, float]]:
    environment = {**os.environ, "PYTHONPATH": str(HERE.parent / "models")}
    start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)
    running = [start([*part.prefix(template), sys.executable, str(HERE / "repeat.py"), name]) for name, part in QUARTERS.items()]

    def hear_all() -> list[str]:
        return [program.stdout.readline() for program in running if program.stdout]

    assert hear_all() == ["ready\n"] * len(running)
    for pause in (1, TIMED_S):
        time.sleep(pause)
        for program in running:
            print(file=program.stdin, flush=True)
    figures = dict(zip(QUARTERS, map(json.loads, hear_all())))
    for program in running:
        program.communicate()
    return figures


def neighbours() -> None:
    ceilings, slices = side_by_side(options.ceiling), side_by_side(options.slice)
    for name in QUARTERS:
        before, after = ceilings[name], slices[name]
        ratio = after["p99"] / before["p99"]
        pairs = [f"{times['p50']:.0f} / {times['p99']:.0f} us" for times in (before, after)]
        figures = f"p50 / p99 {pairs[0]} at 25 %, {pairs[1]} on a slice"
        judge(name, partial(expect, ratio <= (0.9 if name == "decode-1b" else 1.05), f"{figures} ({ratio - 1:+.1%})"))


def launches() -> None:
    def launch_us(template: str) -> list[float]:
        output = output_of(*Slice(0, 32).prefix(template), "taskset", "-c", "1,2", built / "static", "time")
        return [float(line) for line in output.split()]

    rounds = [(launch_us(options.ceiling), launch_us(options.slice)) for _ in range(LAUNCH_ROUNDS)]
    before, after = ([times[0] for times in runs] for runs in zip(*rounds))
    spread = f"{min(before):.2f} to {max(before):.2f} us at 25 %, {min(after):.2f} to {max(after):.2f} on a slice"
    added = statistics.median(hooked / own - 1 for _, (_, hooked, own) in rounds)
    judge("a launch", partial(expect, added < 0.01, f"the library adds {added:.2%}; whole runs take {spread}"))


nvcc("static", "launches.cu")
for part in options.parts:
    started = time.monotonic()
    {"programs": programs, "neighbours": neighbours, "launches": launches}[part]()
    print(f"{part} took {time.monotonic() - started:.0f} s", flush=True)
sys.exit(f"Failed: {', '.join(failures)}" if failures else 0)
