import { Worker } from "node:worker_threads";
import { onTestFinished } from "vitest";
import { createPool } from "../../src/worker/index.node.ts";
import { bundle } from "../backend/child.ts";

export const script = await bundle("src/worker/worker-thread.node.ts");

/** A pool that is closed after the test, and every worker that it has started. */
export function poolOf(size = 1) {
  const started: Worker[] = [];
  const spawn = () => started[started.push(new Worker(script, { execArgv: [] })) - 1];
  const pool = createPool({ size, spawn });
  onTestFinished(() => pool.close());
  return { pool, started };
}

export const service = (ask: object, count = 40, device = "mi300x") => ({
  device,
  tenants: [
    {
      name: "chat",
      ...ask,
      kernels: [
        { blocks: 200, threads: 256, blockUs: 50, blockJitter: 0.2, everyUs: 3000, jitterUs: 500, count },
      ],
    },
    { name: "batch", share: "rest", kernels: [{ blocks: 500, threads: 256, blockUs: 400, count }] },
  ],
});

/** Takes longer than a test may, so a test that ends has stopped it. */
export const endless = {
  device: "h100",
  tenants: ["a", "b"].map((name) => ({
    name,
    share: "rest",
    kernels: [{ blocks: 1000, threads: 256, blockUs: 10, blockJitter: 0.5, count: 490_000 }],
  })),
};

export const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => Promise.reject(new Error("It did not fail.")),
    (failure) => failure,
  );

export function thrownBy(call: () => unknown) {
  try {
    call();
  } catch (failure) {
    return failure;
  }
  throw new Error("It did not throw.");
}
