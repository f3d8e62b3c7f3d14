"""An ordinary program that runs one model of workloads.py. It knows nothing of coremask.

serve.py MODEL graph|eager trace FILE      writes a profiler trace of five steps
serve.py MODEL graph|eager time            prints the median time of a step
serve.py MODEL graph|eager load RATE SECS  says "ready", waits for a line, serves Poisson requests, and prints JSON
"""

import gc
import json
import random
import sys
import time

import torch
from card import capture, waited_us
from torch.profiler import ProfilerActivity, profile
from workloads import SETS

model, launch, action, *arguments = sys.argv[1:]
torch.set_grad_enabled(False)
stream = torch.cuda.Stream()
step = {name: build for models in SETS.values() for name, build in models.items()}[model]()
if launch == "graph":
    step = capture(step, stream).replay
torch.cuda.synchronize()
waited_us(step, stream, 20)
# A full collection of all that PyTorch has loaded would stop the server for a tenth of a second.
gc.freeze()

if action == "trace":
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], record_shapes=True) as profiler:
        waited_us(step, stream, 5)
    profiler.export_chrome_trace(arguments[0])
elif action == "time":
    print(f"median step: {waited_us(step, stream, 51)[25]:.1f} us")
else:
    rate, seconds = map(float, arguments)
    print("ready", flush=True)
    sys.stdin.readline()
    draw, latencies_us = random.Random(model), []
    due = start = time.perf_counter()
    while (due := due + draw.expovariate(rate)) < start + seconds:
        while time.perf_counter() < due:
            pass
        waited_us(step, stream, 1)
        latencies_us.append(1e6 * (time.perf_counter() - due))
    latencies_us.sort()
    count, sms = len(latencies_us), torch.cuda.get_device_properties(0).multi_processor_count
    p50_us, p99_us = latencies_us[count // 2], latencies_us[count * 99 // 100]
    print(json.dumps({"sms": sms, "requests": count, "p50Us": p50_us, "p99Us": p99_us}))
