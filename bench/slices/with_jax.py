"""An ordinary JAX program with JAX's defaults: `with_jax.py LIBRARY`, where the library is built from reach-xla.cu."""

import ctypes
import json
import sys

import jax
import jax.numpy as jnp

jax.ffi.register_ffi_target("reach", jax.ffi.pycapsule(ctypes.CDLL(sys.argv[1]).reach_xla), platform="CUDA")


@jax.jit
def step(weights: jax.Array) -> tuple[jax.Array, jax.Array]:
    gradient = jax.grad(lambda weights: jnp.tanh(jnp.dot(weights, weights, precision="highest")).sum())(weights)
    return jnp.abs(gradient).mean(), jax.ffi.ffi_call("reach", jax.ShapeDtypeStruct((256,), jnp.int32))()


card = jax.devices("gpu")[0]
value, flags = step(jax.random.normal(jax.random.key(0), (1024, 1024)) / 32)
print(json.dumps({"case": "jit", "value": float(value), "reported": card.core_count, "reached": int(flags.sum())}))
print(f"JAX took {card.memory_stats()['bytes_limit'] >> 20} MiB", file=sys.stderr)
