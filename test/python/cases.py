"""`cases.py NAME ARGUMENT...` runs one case in a process of its own. python.test.ts runs them all."""

import ctypes
import json
import math
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import typing
import unittest
import warnings
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import coremask

check = unittest.TestCase()
AMD = {"device": "mi300x"}
KERNEL = {"blocks": 100_000, "threads": 256, "blockUs": 5, "blockJitter": 0.3}
LONG = {**AMD, "tenants": [{"name": name, "kernels": [KERNEL | {"count": 450}]} for name in "ab"]}


@contextmanager
def raises(kind, code, text=""):
    with check.assertRaisesRegex(kind, text) as caught:
        yield
    check.assertEqual(caught.exception.code, code)


def children():
    return [int(pid) for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()]


def pids():
    return [lease["pid"] for lease in coremask.list_leases()["leases"]]


def units_of(units):
    return coremask.plan({"device": "mi210", "tenants": [{"name": "a", "units": units}]})["tenants"][0]["units"]


def answers(*files):
    def answer(path):
        scenario = coremask.read_scenario(Path(path))["scenario"]
        has_work = any("kernels" in tenant for tenant in scenario["tenants"])
        return [coremask.plan(scenario), has_work and coremask.simulate(scenario, kernels=False)]

    explained = coremask.explain(device="mi300x", settings="export HSA_CU_MASK=0:0-3")
    os.chdir("examples/models")
    profile = coremask.read_profile([{"path": "decode.json.gz"}, {"path": Path("decode-32.json.gz"), "units": 32}], every_us=900)
    os.chdir("../..")
    print(json.dumps([explained, profile, *map(answer, files)]))
    check.assertNotIn("torch", sys.modules)


def errors():
    with check.assertRaises(coremask.InputError) as caught:
        coremask.plan({"device": "mi300", "tenants": [{"name": "a"}]})
    copy = pickle.loads(pickle.dumps(caught.exception))
    check.assertEqual([copy.code, copy.diagnostics[0]["path"], str(copy)], ["unknown-device", "device", str(caught.exception)])
    for value in (math.nan, {1}, b"8"):
        with raises(coremask.InputError, "invalid-argument", "JSON"):
            units_of(value)
    with raises(coremask.InputError, "invalid-argument", "standard input"):
        coremask.read_profile("-")
    with check.assertRaisesRegex(coremask.InputError, "kernel"):
        coremask.simulate(LONG, kernel=False)
    # A child that was killed between calls is replaced.
    [child] = children()
    os.kill(child, signal.SIGKILL)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    check.assertEqual(units_of(8), 8)


def types():
    check.assertEqual(coremask.types.Scenario.__required_keys__, {"device", "tenants"})
    results = {
        coremask.types.PlannedTenant: coremask.plan("examples/shared-card.yaml")["tenants"][0],
        coremask.types.Lease: coremask.acquire(AMD, units=8),
    }
    for form, result in results.items():
        check.assertLessEqual(form.__required_keys__, result.keys())
        check.assertLessEqual(result.keys(), typing.get_type_hints(form).keys())


def notebook():
    scenario = {**AMD, "tenants": [{"name": "<b>$&", "units": 32, "kernels": [KERNEL | {"blocks": 64, "count": 3}]}]}
    results = {"MI300X": coremask.plan(scenario), "running": coremask.simulate(scenario)}
    scenario.clear()
    for word, result in results.items():
        html = pickle.loads(pickle.dumps(result))._repr_html_()
        for part in ("&#60;b&#62;&#36;&#38;", "color:", word):
            check.assertIn(part, html)
        check.assertNotRegex(html, "<b>|\x1b")
        check.assertIn("<b>$&", result._repr_mimebundle_()["text/plain"])


def interrupts():
    coremask.acquire(AMD, share="100%")
    for long_call in (lambda: coremask.simulate(LONG), lambda: coremask.acquire(AMD, units=8, wait_ms=math.inf)):
        threading.Timer(0.4, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        with check.assertRaises(KeyboardInterrupt):
            long_call()
        check.assertEqual(children(), [])
        check.assertEqual([pids(), coremask.list_leases()["waiting"]], [[os.getpid()], []])


def late_interrupts():
    """Ctrl-C comes when Node can no longer notice it: Python only stops listening."""

    def interrupted(child, request):
        child.answers.close()
        child.requests.write(request)
        while not os.path.exists(os.path.join(folder, "ledger.json")):
            time.sleep(0.01)
        raise KeyboardInterrupt

    for take in (coremask.acquire, lambda *args, **more: coremask.lease(*args, **more).__enter__()):
        with tempfile.TemporaryDirectory() as folder:
            with mock.patch("coremask._node._GRACE_S", 30), mock.patch("coremask._node._Child.ask", interrupted):
                check.assertRaises(KeyboardInterrupt, take, AMD, units=8, state_dir=folder)
            check.assertEqual(coremask.list_leases(state_dir=folder)["leases"], [])


def killed():
    """Node has this process's standard error, so the test ends only when Node has."""
    units_of(8)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGKILL]).start()
    coremask.simulate(LONG)


def workers():
    sizes = [8 * (1 + index % 12) for index in range(60)]
    whole = coremask.acquire(AMD, share="100%")
    with ThreadPoolExecutor(4) as pool:
        check.assertEqual(list(pool.map(units_of, sizes)), sizes)
        waiter = pool.submit(coremask.acquire, AMD, units=8, wait_ms=30_000)
        while not coremask.list_leases()["waiting"]:
            pass
        # The waiting thread holds the child as this process forks.
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        for method in ("fork", "spawn"):
            with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as processes:
                check.assertEqual(list(processes.map(units_of, sizes)), sizes)
        check.assertTrue(coremask.release(whole))
        check.assertEqual(waiter.result()["pid"], os.getpid())
    check.assertEqual(pids(), [os.getpid()])


def few_addresses():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    check.assertTrue(coremask.simulate("examples/noisy-neighbour.yaml")["tenants"])


def leases():
    before = dict(os.environ)
    with coremask.lease(AMD, share="25%") as taken:
        check.assertEqual(dict(os.environ), before | taken["env"] | {"COREMASK_LEASE": taken["id"]})
        check.assertIn("HSA_CU_MASK", os.environ)
        for child in children():
            os.kill(child, signal.SIGKILL)
            os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        if (forked := os.fork()) == 0:
            return
        os.waitpid(forked, 0)
        check.assertEqual(pids(), [os.getpid()])
        with raises(coremask.RefusalError, "inherited-setting"), coremask.lease(AMD, units=8):
            pass
        with raises(coremask.RefusalError, "still-running"):
            coremask.release(taken)
    check.assertEqual([pids(), dict(os.environ)], [[], before])

    with coremask.lease(AMD, units=8):
        worker = subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={})
    check.assertEqual(pids(), [worker.pid])
    worker.communicate()
    check.assertEqual(pids(), [])

    # The resource tracker that this starts lasts as long as Python.
    with coremask.lease(AMD, mask="0-7"), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        check.assertEqual(pool.submit(os.getenv, "HSA_CU_MASK").result(), "0:0-7")
    check.assertEqual(pids(), [])

    coremask.apply({**AMD, "tenants": [{"name": "chat", "units": 32}]})
    with coremask.lease(name="chat"):
        check.assertEqual(os.environ["HSA_CU_MASK"], "0:0-31")
        check.assertEqual(coremask.list_leases()["leases"][0]["pids"], [os.getpid()])
    check.assertEqual(coremask.list_leases()["leases"][0]["pids"], [])
    check.assertEqual([coremask.release("chat"), coremask.release("chat")], [True, False])


def file_findings():
    tenant = {"name": "a", "units": 32, "profile": os.path.abspath("examples/models/bert.json.gz")}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scenario.json")
        path.write_text(json.dumps({"device": "h200", "tenants": [tenant]}))
        for function in (coremask.plan, coremask.apply):
            check.assertIn("steps-folded", [finding["code"] for finding in function(path)["diagnostics"]])


def no_block():
    with check.assertWarnsRegex(coremask.CoremaskWarning, "not-entered") as caught:
        coremask.lease(AMD, units=8)
    check.assertEqual([caught.filename, pids()], [__file__, []])
    # As in a notebook, where a block cannot span cells.
    coremask.lease(AMD, mask="0-7").__enter__()
    check.assertEqual([pids(), os.environ["HSA_CU_MASK"]], [[os.getpid()], "0:0-7"])


def confined(when, options, path, *arguments):
    """Runs a C program of the preloaded library's tests inside this process, loaded before the lease or within it."""
    if when != "within":
        ctypes.CDLL(path, mode=getattr(os, when))
    warnings.filterwarnings("ignore", r"\[rounded-down")
    # Its peers are this executable, unless a prefix replaces that.
    os.environ["PEER_PREFIX"] = str(Path(path).with_name("peer"))
    with coremask.lease(json.loads(options)):
        words = [word.encode() for word in (path, *arguments)]
        check.assertEqual(ctypes.CDLL(path).main(len(words), (ctypes.c_char_p * len(words))(*words)), 0)
    check.assertEqual(pids(), [os.getpid()])
    print(os.environ.get("CUDA_MPS_PIPE_DIRECTORY"))


def loses_node():
    with coremask.lease(units=32):
        import torch

        torch.synchronize()
        for child in children():
            os.kill(child, signal.SIGKILL)
            os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        check.assertTrue(Path(os.environ["CUDA_MPS_PIPE_DIRECTORY"], "running").exists())
        print(os.environ["CUDA_MPS_PIPE_DIRECTORY"])


def npu_in_use():
    with tempfile.TemporaryDirectory() as folder, mock.patch("coremask._runtimes._ASCEND_NODES", f"{folder}/davinci"):
        with open(f"{folder}/davinci_manager", "w"), raises(coremask.RefusalError, "runtime-started", "CANN"):
            coremask.lease(device="ascend-910b", share="100%").__enter__()
        with coremask.lease(device="ascend-910b", share="100%"):
            check.assertEqual(pids(), [os.getpid()])


def too_late(device):
    import torch

    torch.cuda.synchronize()
    with raises(coremask.RefusalError, "runtime-started", "coremask run"), coremask.lease(device=device, share="25%"):
        pass
    check.assertEqual(pids(), [])


def streams(device, other):
    tenants = [{"name": "a", "units": 16}, {"name": "b", "units": 32}, {"name": "c", "share": "rest"}]
    plan = coremask.plan({"device": device, "tenants": tenants})
    made = coremask.torch.streams(plan)
    for tenant in plan["tenants"]:
        check.assertEqual(hex(sum(1 << unit for unit in made[tenant["name"]].units())), tenant["mask"])
    with check.assertRaisesRegex(coremask.RefusalError, r"coremask.torch.device\(\)"):
        coremask.torch.streams(coremask.plan({"device": other, "tenants": tenants}))
    impossible = coremask.plan({"device": device, "tenants": [{"name": name, "share": "75%"} for name in "ab"]})
    with raises(coremask.RefusalError, impossible["diagnostics"][0]["code"]):
        coremask.torch.streams(impossible)
    two = coremask.plan({"device": device, "gpus": 2, "tenants": [{"name": "a", "units": 16, "gpu": 1}]})
    check.assertEqual([list(coremask.torch.streams(two, gpu)) for gpu in (0, 1)], [[], ["a"]])
    with raises(coremask.InputError, "no-such-gpu"):
        coremask.torch.streams(two)
    os.environ.update(HSA_CU_MASK="0:0-7", CUDA_MPS_ACTIVE_THREAD_PERCENTAGE="50")
    with raises(coremask.RefusalError, "inherited-setting"):
        coremask.torch.streams(plan)


def measures():
    import torch

    clock = [0.0]
    time.perf_counter = lambda: clock[0]

    def embed():
        # The remainder starts here, and cuBLAS fails on that alone.
        check.assertLess(torch.current[-1].units()[0], 120)
        clock[0] += 0.132 / len(torch.current[-1].units())

    tenant = coremask.torch.measure(embed, rate=40, target="30ms")
    check.assertEqual([tenant["name"], tenant["targetP99Us"], tenant["requests"]["perSecond"]], ["embed", 30_000, 40])
    check.assertGreaterEqual(len(tenant["measured"]), 4)
    for point in tenant["measured"]:
        check.assertAlmostEqual(point["us"], 132_000 / point["units"], delta=0.1)
    [planned] = coremask.plan({"device": coremask.torch.device(), "tenants": [tenant]})["tenants"]
    check.assertLess(planned["units"], 64)
    with raises(coremask.InputError, "invalid-argument", "target"):
        coremask.torch.measure(embed, target="soon")

    def elsewhere():
        clock[0] += 0.001

    with check.assertWarnsRegex(coremask.CoremaskWarning, "times-not-falling"):
        coremask.torch.measure(elsewhere)
    with check.assertWarnsRegex(coremask.CoremaskWarning, "remainder-only"):
        coremask.torch.streams(coremask.plan({"device": "h100", "tenants": [{"name": "a", "mask": "120-131"}]}))
    stream = torch.Stream()
    check.assertEqual([coremask.torch.capture(lambda: "output", stream)(), torch.graphs], ["output", [stream]])
    weights = torch.Stream()
    replay, kept = coremask.torch.capture(weights.synchronize, stream), weakref.ref(weights)
    del weights
    check.assertIsNotNone(kept(), replay)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
