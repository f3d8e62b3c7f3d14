"""An ordinary CuPy program."""

import json
from pathlib import Path

import cupy
import numpy

source = Path(__file__).with_name("reach.cuh").read_text().replace("#include <cuda_runtime.h>", "")
matrix = cupy.asarray(numpy.random.default_rng(0).normal(size=(512, 512)))
for name, stream in (("default stream", cupy.cuda.Stream.null), ("side stream", cupy.cuda.Stream())):
    with stream:
        flags = cupy.zeros(256, cupy.int32)
        cupy.RawKernel(source, "reach")((4096,), (256,), (flags,))
        value = float(cupy.abs(cupy.fft.fft2(matrix @ matrix)).mean())
        reported = cupy.cuda.Device().attributes["MultiProcessorCount"]
        print(json.dumps({"case": name, "value": value, "reported": reported, "reached": int(flags.sum())}))
