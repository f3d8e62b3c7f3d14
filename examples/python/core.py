"""Runs jobs in coremask's WebAssembly core. docs/embedding.md describes them."""

import struct

import wasmtime

RUNNING = 1


class JobError(Exception):
    """A job gave a negative status."""

    def __init__(self, job, status, result):
        super().__init__(f"{job} failed with status {status}")
        self.status = status
        self.result = result


def ints(*values):
    """32-bit words, signed or not, as the core reads them."""
    return b"".join(struct.pack("<i" if value < 0 else "<I", value) for value in values)


def floats(*values):
    return struct.pack(f"<{len(values)}d", *values)


class Core:
    """One instance. It is not safe for concurrent use."""

    def __init__(self, path):
        self._store = wasmtime.Store()
        module = wasmtime.Module.from_file(self._store.engine, path)
        self._exports = wasmtime.Instance(self._store, module, []).exports(self._store)

    def call(self, job, *args, data=None):
        """Returns a job's status and result. Without data the last input stays, as the steps of a search need."""
        store, exports = self._store, self._exports
        memory = exports["memory"]
        if data is not None:
            pointer = exports["reserve"](store, len(data))
            if pointer == 0:
                raise MemoryError(f"the core cannot hold {len(data)} bytes")
            if data:
                memory.write(store, data, pointer)
        status = exports[job](store, *args)
        start = exports["resultPointer"](store) & 0xFFFFFFFF
        result = bytes(memory.read(store, start, start + exports["resultBytes"](store)))
        if status < 0:
            raise JobError(job, status, result)
        return status, result
