import { Worker } from "node:worker_threads";
import { onTestFinished } from "vitest";
import { createPool } from "../../src/worker/index.node.ts";
import { bundle } from "../backend/child.ts";

export const script = await bundle("src/worker/worker-thread.node.ts");
export const spawn = () => new Worker(script, { execArgv: [] });

/** A pool that is closed after the test, and every worker that it has started. */
export function poolOf(size = 1, start = spawn) {
  const started: Worker[] = [];
  const pool = createPool({ size, spawn: () => started[started.push(start()) - 1] });
  onTestFinished(() => pool.close());
  return { pool, started };
}

export const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => Promise.reject(new Error("It did not fail.")),
    (failure) => failure,
  );
