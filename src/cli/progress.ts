import { Option } from "commander";
import { CoremaskError } from "../base/errors.ts";
import type { Steps } from "../base/steps.ts";
import type { SharedJob } from "../worker/assisted.node.ts";
import { MOST_THREADS } from "../worker/platform.ts";
import type { Terminal } from "./io.ts";
import { wholeNumber } from "./options.ts";

/** Shorter work shows nothing. */
const QUIET_MS = 500;
const REFRESH_MS = 100;
export const CLEAR_LINE = "\r\u001b[K";

export const threadsOption = (): Option =>
  new Option(
    "--threads <count>",
    "the most threads for a long search (default: the cores, up to 8)",
  ).argParser(wholeNumber(1, MOST_THREADS));

/**
 * Runs steps to their end, with a percentage on standard error if that is a terminal. Workers join in if it takes long.
 * @throws CoremaskError with the code `cancelled` once the user interrupts it.
 */
export async function withProgress<Result>(
  { io }: Terminal,
  verb: string,
  steps: Steps<Result>,
  job: SharedJob = { name: "plan", args: [], threads: 1 },
): Promise<Result> {
  let dueMs = performance.now() + QUIET_MS;
  // Most plans take one step, and need none of what follows.
  const first = steps.next();
  if (first.done) return first.value;
  const { runAssisted } = await import("../worker/assisted.node.ts");
  const controller = new AbortController();
  const stopListening = io.onInterrupt?.(() => controller.abort());
  let done = "0%";
  let isShown = false;
  const onProgress = (fraction: number): void => {
    done = `${Math.floor(100 * fraction)}%`;
    if (performance.now() < dueMs) return;
    dueMs = performance.now() + REFRESH_MS;
    isShown ||= io.showsProgress === true;
    if (isShown) io.err(`${CLEAR_LINE}${verb}: ${done} (Ctrl-C cancels)`);
  };
  try {
    return await runAssisted(steps, job, { signal: controller.signal, onProgress });
  } catch (failure) {
    throw controller.signal.aborted ? new CoremaskError("cancelled", `Cancelled at ${done}.`) : failure;
  } finally {
    stopListening?.();
    if (isShown) io.err(CLEAR_LINE);
  }
}
