"""A double of the little that coremask.torch uses of PyTorch, over the double of CUDA or over the real HIP."""

import ctypes
import os
import shutil
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

HIP = os.environ.get("COREMASK_HIP_LIBRARY")
library = ctypes.CDLL(HIP or "libcuda.so.1")
version = SimpleNamespace(hip=HIP and "6.1")
current, graphs = [], []


def synchronize():
    context = ctypes.c_void_p()
    if HIP:
        assert library.hipInit(0) == 0
    else:
        assert library.cuInit(0) == library.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
        assert library.cuCtxSetCurrent(context) == 0


class Stream:
    def __init__(self, handle=None, device=0, priority=0):
        self.handle, self.priority = handle and ctypes.c_void_p(handle), priority

    def synchronize(self):
        pass

    def units(self):
        """As the vendor's library has them."""
        words, context = (ctypes.c_uint32 * 36)(), ctypes.c_void_p()
        if HIP:
            assert library.hipExtStreamGetCUMask(self.handle, 36, words) == 0
            return [bit for bit in range(304) if words[bit // 32] >> bit % 32 & 1]
        if not self.handle:
            return list(range(132))
        assert library.cuStreamGetCtx(self.handle, ctypes.byref(context)) == library.cuCtxGetDevResource(context, words, 1) == 0
        return list(range(words[3], words[3] + words[24]))


@contextmanager
def stream(chosen):
    current.append(chosen)
    yield
    current.pop()


def graph(captured, stream):
    graphs.append(stream)
    return cuda.stream(stream)


facts = SimpleNamespace(name="a double", multi_processor_count=304 if HIP else 132, uuid="00112233-4455-6677-8899-aabbccddeeff")
cuda = SimpleNamespace(
    **{"is_available": lambda: True, "current_device": lambda: 0, "get_device_properties": lambda _: facts},
    **{"synchronize": synchronize, "empty_cache": lambda: None, "stream": stream, "graph": graph},
    **{"Stream": Stream, "ExternalStream": Stream, "CUDAGraph": lambda: SimpleNamespace(replay=lambda: None)},
)
recording = SimpleNamespace(export_chrome_trace=lambda path: shutil.copy("examples/models/bert.json.gz", path))
profiler = SimpleNamespace(
    ProfilerActivity=SimpleNamespace(CPU=0, CUDA=1), profile=lambda **_: nullcontext(recording), record_function=nullcontext
)
