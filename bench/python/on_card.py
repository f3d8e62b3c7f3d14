"""Checks the installed package on an NVIDIA card. Each case prints lines of JSON.

on_card.py example SECONDS   runs examples/pytorch/two_models.py, and then serves Poisson requests from two threads
on_card.py lease             takes a lease after `import torch`, and reports on itself and on a child
on_card.py report            the SMs that a kernel reaches, and the memory that can be had
"""

import gc
import json
import random
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import coremask
import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import smid

PIECE_BYTES = 256 << 20
MOST_PIECES = 64


@triton.jit
def mark(flags):  # type: ignore[no-untyped-def]
    tl.store(flags + smid(), 1)


def reached() -> set[int]:
    flags = torch.zeros(256, dtype=torch.int32, device="cuda")
    mark[(1 << 18,)](flags)
    return set(flags.nonzero().flatten().tolist())


def say(**facts: object) -> None:
    print(json.dumps(facts), flush=True)


def report() -> None:
    sms = len(reached())
    pieces: list[torch.Tensor] = []
    try:
        while len(pieces) < MOST_PIECES:
            pieces.append(torch.empty(PIECE_BYTES, dtype=torch.uint8, device="cuda"))
    except torch.OutOfMemoryError:
        pass
    say(sms=sms, takenMiB=len(pieces) * PIECE_BYTES >> 20, totalMiB=torch.cuda.mem_get_info()[1] >> 20)
    pieces.clear()
    torch.cuda.empty_cache()


def lease() -> None:
    start = time.perf_counter()
    with coremask.lease(share="25%", memory="4GiB") as taken:
        say(leased=taken["units"], seconds=round(time.perf_counter() - start, 2))
        report()
        subprocess.run([sys.executable, __file__, "report"], check=True)
    say(isStillHeld=taken["id"] in [held["id"] for held in coremask.list_leases()["leases"]])


def latencies_ms(serve: Callable[[], object], rate: float, seconds: float) -> list[float]:
    """From each request's arrival, so that time in the queue counts."""
    draw, latencies = random.Random(rate), []
    due = start = time.perf_counter()
    while (due := due + draw.expovariate(rate)) < start + seconds:
        time.sleep(max(0, due - time.perf_counter()))
        serve()
        latencies.append(1e3 * (time.perf_counter() - due))
    return sorted(latencies)


def example(seconds: float) -> None:
    start = time.perf_counter()
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples/pytorch/two_models.py"))
    say(exampleSeconds=round(time.perf_counter() - start, 1), card=torch.cuda.get_device_name())
    # A full collection of all that PyTorch has loaded would stop both threads for a tenth of a second.
    gc.freeze()
    tenants = [names[name] for name in names["serve"]]
    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(latencies_ms, names["serve"][t["name"]], t["requests"]["perSecond"], seconds) for t in tenants]
    seen: set[int] = set()
    for tenant, planned, load in zip(tenants, names["slices"]["tenants"], loads):
        with torch.cuda.stream(coremask.torch.streams(names["slices"])[tenant["name"]]):
            sms = reached()
        times = load.result()
        say(name=tenant["name"], planned=planned["units"], reached=len(sms), shared=len(sms & seen), measured=tenant["measured"])
        say(targetUs=tenant["targetP99Us"], rangeUs=planned["p99RangeUs"], p99Ms=times[len(times) * 99 // 100], count=len(times))
        seen |= sms
    start = time.perf_counter()
    eager = coremask.torch.measure(names["steps"]["tags"])
    say(eagerMeasureSeconds=round(time.perf_counter() - start, 1), measured=eager["measured"])


if __name__ == "__main__":
    case, *arguments = sys.argv[1:]
    globals()[case](*map(float, arguments))
