import { expect } from "vitest";
import { type SimulatedModule, simulatedBackend } from "../../../src/verbs/simulated-backend/backend.ts";

export const DEVICES = ["mi300x", "h100", "ascend-910b3", "adreno-740"];

const view = (bytes) => new DataView(bytes.buffer);

export const KERNELS: SimulatedModule = {
  saxpy: {
    blockUs: 2,
    run([y, x, a, n], { blocks, threads }) {
      const [to, from] = [y, x].map((bytes) => new Float32Array(bytes.buffer));
      const count = Math.min(view(n).getInt32(0, true), blocks[0] * threads[0]);
      for (let at = 0; at < count; at++) to[at] += view(a).getFloat32(0, true) * from[at];
    },
  },
  store: { blockUs: 1, run: ([out, value]) => out.set(value) },
  spin: {
    blockUs: ([, milliseconds]) => 1000 * view(milliseconds).getUint32(0, true),
    run: ([out]) => view(out).setUint32(0, 1, true),
  },
};

export const open = (device, options = {}) => simulatedBackend({ device, ...options }).open();

export const kernelOf = (queue, definition) => queue.loadModule({ work: definition }).kernel("work");

/** From the launch to its end. */
export function latencyUs(queue, kernel, launch) {
  const start = queue.record();
  queue.launch(kernel, launch);
  const end = queue.record();
  end.waitSync();
  const elapsedUs = end.elapsedUs(start);
  for (const event of [start, end]) event.dispose();
  return elapsedUs;
}

export const failure = (members) => expect.objectContaining(members);
