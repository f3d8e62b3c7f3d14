"""An ordinary PyTorch program: `with_torch.py CASE...`. Each case prints its result and its SMs as a line of JSON."""

import json
import multiprocessing
import sys
import tempfile
import threading
from collections.abc import Callable

import torch
import triton
import triton.language as tl
from torch import distributed, nn
from triton.language.extra.cuda import smid

Result = tuple[float, torch.Tensor]


@triton.jit
def mark(flags):  # type: ignore[no-untyped-def]
    tl.store(flags + smid(), 1)


def reach() -> torch.Tensor:
    flags = torch.zeros(256, dtype=torch.int32, device="cuda")
    mark[(1 << 18,)](flags)
    return flags


def model_and_batch() -> tuple[nn.Module, torch.Tensor]:
    """Random numbers are made on the host, because the card's depend on its SM count."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten(), nn.Linear(32 * 30 * 30, 64))
    return model.cuda(), torch.randn(64, 3, 32, 32).cuda()


def eager() -> Result:
    model, batch = model_and_batch()
    return model(batch).square().mean().item(), reach()


def side_stream() -> Result:
    with torch.cuda.stream(torch.cuda.Stream(priority=-1)):
        return eager()


def new_thread() -> Result:
    results: list[Result] = []
    thread = threading.Thread(target=lambda: results.append(eager()))
    thread.start()
    thread.join()
    return results[0]


@torch.no_grad()
def graph() -> Result:
    model, batch = model_and_batch()
    model(batch), reach()
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        value, flags = model(batch).square().mean(), reach()
    captured.replay()
    return value.item(), flags


def compiled() -> Result:
    model, batch = model_and_batch()
    return torch.compile(model)(batch).square().mean().item(), reach()


def training() -> Result:
    model, batch = model_and_batch()
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3)
    in_backward: list[torch.Tensor] = []
    for _ in range(3):
        optimiser.zero_grad()
        loss = model(batch).square().mean()
        loss.register_hook(lambda _: in_backward.append(reach()))
        loss.backward()
        optimiser.step()
    return loss.item(), in_backward[-1]


def nccl() -> Result:
    with tempfile.TemporaryDirectory() as folder:
        distributed.init_process_group("nccl", f"file://{folder}/group", rank=0, world_size=1)
        model, batch = model_and_batch()
        loss = nn.parallel.DistributedDataParallel(model)(batch).square().mean()
        loss.backward()
        total = loss.detach()
        distributed.all_reduce(total)
        result = total.item(), reach()
        distributed.destroy_process_group()
    return result


def profiled() -> Result:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        result = eager()
        torch.cuda.synchronize()
    assert any(event.name == "mark" for event in profile.events())
    return result


def loader() -> Result:
    """Its workers are forked from a process that has CUDA."""
    torch.zeros(1, device="cuda")
    batches = torch.utils.data.DataLoader(torch.arange(64.0), batch_size=8, num_workers=2, pin_memory=True)
    return sum(batch.cuda().sum().item() for batch in batches), reach()


def in_worker(method: str) -> None:
    worker = multiprocessing.get_context(method).Process(target=report, args=(method, eager))  # type: ignore[attr-defined]
    worker.start()
    worker.join()
    assert worker.exitcode == 0


def report(name: str, case: Callable[[], Result]) -> None:
    value, flags = case()
    torch.cuda.synchronize()
    reported = torch.cuda.get_device_properties(0).multi_processor_count
    print(json.dumps({"case": name, "value": value, "reported": reported, "reached": int(flags.sum())}), flush=True)


CASES = {case.__name__: case for case in (eager, side_stream, new_thread, graph, compiled, training, nccl, profiled, loader)}

if __name__ == "__main__":
    torch.backends.cudnn.allow_tf32 = False
    for name in sys.argv[1:]:
        if name in CASES:
            report(name, CASES[name])
        else:
            in_worker(name)
