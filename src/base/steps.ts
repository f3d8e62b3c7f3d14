import { checkCallbacks, checkObject } from "./arguments.ts";
import { CoremaskError } from "./errors.ts";

/** Work that pauses every few milliseconds to yield how far it is, from 0 to 1. Dropping it cancels it. */
export type Steps<Result> = Generator<number, Result>;

export interface ProgressOptions {
  /** Called every few milliseconds with a fraction from 0 to 1. */
  readonly onProgress?: (fraction: number) => void;
  /** Looked at as often. These calls are synchronous, so abort it from `onProgress`, or drive the steps yourself. */
  readonly signal?: AbortSignal;
}

export function cancelled(signal: AbortSignal): CoremaskError {
  return new CoremaskError("cancelled", "The work was cancelled.", { cause: signal.reason });
}

/** Runs to the end. @throws CoremaskError with the code `cancelled` if the signal is aborted. */
export function complete<Result>(steps: Steps<Result>, options: ProgressOptions = {}): Result {
  checkObject("The options", options);
  checkCallbacks(options, ["onProgress", "signal"]);
  const { onProgress, signal } = options;
  for (;;) {
    if (signal?.aborted) throw cancelled(signal);
    const step = steps.next();
    if (step.done) return step.value;
    onProgress?.(step.value);
  }
}

/** Passes the steps on as one part of a larger whole. */
export function* scaled<Step, Result>(
  steps: Generator<Step, Result>,
  scale: (value: Step) => number,
): Steps<Result> {
  let step = steps.next();
  while (!step.done) step = steps.next(yield scale(step.value));
  return step.value;
}
