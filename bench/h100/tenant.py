"""An ordinary PyTorch program that knows nothing of coremask: `tenant.py ROLE`.

The roles `eager` and `graph` serve a small model, op by op or as a CUDA graph. `heavy` multiplies large matrices.

It prints "ready" once warm, and then one line of JSON. The heavy one runs until its input closes.
"""
import json
import select
import sys
import time

import torch

LIGHT_REQUESTS = 2000
LIGHT_PAUSE_S = 0.0007


def light_step():
    layers = [layer for _ in range(3) for layer in (torch.nn.Linear(1024, 1024), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).half().cuda()
    batch = torch.randn(8, 1024, device="cuda", dtype=torch.half)
    model(batch)
    if sys.argv[1] == "eager":
        return lambda: model(batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(batch)
    # The graph does not keep its inputs alive.
    return lambda inputs=(model, batch): graph.replay()


def heavy_step():
    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.half)
    return lambda: [matrix @ matrix for _ in range(4)]


def timed(step):
    start = time.perf_counter()
    step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6


is_light = sys.argv[1] != "heavy"
times: list[float] = []
with torch.inference_mode():
    step = light_step() if is_light else heavy_step()
    for _ in range(50):
        timed(step)
    print("ready", flush=True)
    while len(times) < LIGHT_REQUESTS if is_light else not select.select([sys.stdin], [], [], 0)[0]:
        times.append(timed(step))
        if is_light:
            time.sleep(LIGHT_PAUSE_S)

# The heavy one's last steps are those that ran beside the light one.
times = sorted(times if is_light else times[-150:])
sms = torch.cuda.get_device_properties(0).multi_processor_count
print(json.dumps({"sms": sms, "p50Us": times[len(times) // 2], "p99Us": times[len(times) * 99 // 100 - 1]}), flush=True)
