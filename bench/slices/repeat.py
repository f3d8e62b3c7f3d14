"""Repeats a model's step: `repeat.py MODEL`.

It prints "ready", is timed from one line of input to the next, and ends with its input.
"""

import json
import select
import sys
import time

import torch
from card import capture
from workloads import decoder, encoder, inference, vision

MODELS = {
    "decode-1b": lambda: decoder(16, 2048, 8192, 32, 8, 1, 1, 1024),
    "bert": lambda: inference(encoder(12, 768, 12), 16, 256, 768),
    "resnet50": lambda: vision("resnet50", 32),
    "prefill-8b": lambda: decoder(4, 4096, 14336, 32, 8, 1, 2048, 0),
}


def times_until_told() -> list[float]:
    times = []
    while not select.select([sys.stdin], [], [], 0)[0]:
        start = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        times.append(1e6 * (time.perf_counter() - start))
    sys.stdin.readline()
    return sorted(times)


with torch.no_grad():
    step = MODELS[sys.argv[1]]()
    graph = capture(step, torch.cuda.Stream())
print("ready", flush=True)
times_until_told()
times = times_until_told()
print(json.dumps({"p50": times[len(times) // 2], "p99": times[len(times) * 99 // 100]}), flush=True)
times_until_told()
