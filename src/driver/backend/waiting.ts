// Waits poll, so that no thread is ever stuck in a driver on the caller's behalf: an abandoned wait just stops asking.
import { boolean, minValue, number, object, pipe } from "valibot";
import { checkArgument, checkMembers } from "../../base/arguments.ts";
import { CoremaskError } from "../../base/errors.ts";
import type { SyncWaitOptions, WaitOptions } from "./types.ts";

/** For this long a wait asks at every turn of the event loop. After that it sleeps between questions. */
const EAGER_MS = 2;
const SLEEP_MS = 1;

/** @param others Members that the caller reads itself. */
export function checkWait(options: WaitOptions, others: readonly string[]): void {
  checkMembers("The options", options, ["timeoutMs", ...others]);
  const { timeoutMs, signal } = options;
  if (timeoutMs !== undefined)
    checkArgument("timeoutMs", timeoutMs, pipe(number(), minValue(0)), "a number of 0 or more");
  if (signal !== undefined) checkArgument("signal", signal, object({ aborted: boolean() }), "an AbortSignal");
}

function checkDeadline(waitedMs: number, timeoutMs = Number.POSITIVE_INFINITY): void {
  if (waitedMs >= timeoutMs)
    throw new CoremaskError("timeout", `The work did not end within ${timeoutMs} ms. It goes on.`);
}

function pause(waitedMs: number): Promise<void> {
  const { setImmediate } = globalThis as { setImmediate?: (resolve: () => void) => unknown };
  return new Promise((resolve) => {
    if (waitedMs < EAGER_MS && setImmediate !== undefined) setImmediate(resolve);
    else setTimeout(resolve, SLEEP_MS);
  });
}

export async function waitUntil(isDone: () => boolean, { timeoutMs, signal }: WaitOptions): Promise<void> {
  const startMs = performance.now();
  for (;;) {
    if (signal?.aborted) {
      throw new CoremaskError("cancelled", "The wait was cancelled. The work goes on.", {
        cause: signal.reason,
      });
    }
    if (isDone()) return;
    const waitedMs = performance.now() - startMs;
    checkDeadline(waitedMs, timeoutMs);
    await pause(waitedMs);
  }
}

/** A page's main thread may not sleep, and spins. */
function sleep(): void {
  try {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SLEEP_MS);
  } catch {}
}

export function blockUntil(isDone: () => boolean, { timeoutMs }: SyncWaitOptions): void {
  const startMs = performance.now();
  while (!isDone()) {
    const waitedMs = performance.now() - startMs;
    checkDeadline(waitedMs, timeoutMs);
    if (waitedMs >= EAGER_MS) sleep();
  }
}
