// Launches that must hold with clGetKernelArgInfo and without it.
import assert from "node:assert/strict";
import type { Backend, Queue } from "../../../src/driver/backend/types.ts";
import { readKernels } from "./kernels.ts";

export function checkLaunches(backend: Backend): void {
  const device = backend.open();
  const queue = device.createQueue();
  const module = queue.loadModule(readKernels().source);
  const out = queue.createBuffer(16);
  const launch = (name: string, args: unknown[], rest = {}) =>
    queue.launch(module.kernel(name), { blocks: 1, args, ...rest } as Parameters<Queue["launch"]>[1]);
  const invalid = (message: RegExp) => ({ code: "invalid-argument", message });

  launch("wide", [out, { u64: 7 }]);
  assert.throws(() => launch("wide", [out]), invalid(/wide takes 2 arguments, not 1/));
  assert.throws(() => launch("wide", [out, { u64: 1 }, { u64: 2 }]), invalid(/not 3/));
  assert.throws(() => launch("wide", [{ u64: 8 }, { u64: 9 }]), invalid(/args\[0\].* must be a buffer/));
  assert.throws(() => launch("wide", [out, out]), invalid(/args\[1\].* must be a value/));
  assert.throws(() => launch("wide", [out, { u32: 1 }]), {
    statusName: "CL_INVALID_ARG_SIZE",
    message: /4 bytes/,
  });
  assert.throws(() => launch("wide", [out, { u64: 1 }], { threads: 2 ** 20 }), /at most \d+ threads/);
  assert.throws(
    () => launch("wide", [out, { u64: 1 }], { blocks: [2 ** 30, 2 ** 30, 2 ** 30] }),
    invalid(/more threads/),
  );
  assert.equal(new BigUint64Array(queue.readSync(out).buffer)[0], 7n);

  queue.write(out, Uint32Array.of(1, 2, 3, 4));
  launch("reverse", [out], { threads: 4, sharedBytes: 16 });
  for (const sharedBytes of [0, 2 ** 30]) {
    assert.throws(() => launch("reverse", [out], { sharedBytes }), invalid(/sharedBytes must be from 1 to/));
  }
  assert.deepEqual([...new Uint32Array(queue.readSync(out).buffer)], [4, 3, 2, 1]);
  device.dispose();
}
