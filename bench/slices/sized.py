"""Sizes itself as vLLM does, and then takes all that it can: `sized.py CAP_BYTES`."""

import os
import sys

import pynvml
import torch

UTILISATION = 0.92
PIECE = 64 << 20

cap = int(sys.argv[1])
pynvml.nvmlInit()
card = pynvml.nvmlDeviceGetHandleByIndex(0)
free, total = torch.cuda.mem_get_info()
assert total == cap == torch.cuda.get_device_properties(0).total_memory == pynvml.nvmlDeviceGetMemoryInfo(card).total
budget = int(total * UTILISATION)
assert free >= budget, f"vLLM would refuse to start, with {free} of {total} bytes free"

weights = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
(weights @ weights).sum().item()
torch.cuda.empty_cache()
held = [torch.zeros(budget - (free - torch.cuda.mem_get_info()[0]) - 4 * PIECE, device="cuda", dtype=torch.uint8)]
try:
    while len(held) * PIECE < cap:
        held.append(torch.zeros(PIECE, device="cuda", dtype=torch.uint8))
except torch.OutOfMemoryError:
    torch.cuda.synchronize()
used = next(row.usedGpuMemory for row in pynvml.nvmlDeviceGetComputeRunningProcesses(card) if row.pid == os.getpid())
assert cap - 2 * PIECE < used <= cap, used
held.clear()
(weights @ weights).sum().item()
print(f"out of memory at {used >> 20} MiB, and went on")
