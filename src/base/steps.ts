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

/** Counts small pieces of work, so that a loop over very many can pause now and then. */
export class Pacer {
  #done = 0;
  readonly #most: number;

  /** @param most The pieces that take a few milliseconds. */
  constructor(most: number) {
    this.#most = most;
  }

  /** Counts so many, and tells whether it is time to yield. */
  isDue(pieces = 1): boolean {
    this.#done += pieces;
    if (this.#done < this.#most) return false;
    this.#done = 0;
    return true;
  }
}

const ITEMS_AT_ONCE = 1024;

/** Maps items that each take some microseconds, and yields 0 now and then. */
export function* mapInSteps<Item, Result>(
  items: readonly Item[],
  map: (item: Item, index: number) => Result,
): Steps<Result[]> {
  const results = new Array<Result>(items.length);
  for (let index = 0; index < items.length; index++) {
    results[index] = map(items[index] as Item, index);
    if ((index + 1) % ITEMS_AT_ONCE === 0) yield 0;
  }
  return results;
}

/** Pieces of work that can run in any order, on any thread. Their results are plain data. */
export interface Parts<Result> {
  readonly count: number;
  /** @param known By index, the results that are in so far. Which those are must not change the job's answer. */
  run(index: number, known: readonly (Result | undefined)[]): Steps<Result>;
  /** Whether this result makes the parts after it needless. */
  isLast?(result: Result): boolean;
}

/** Gives the results in order, up to the last one needed. Of those parts, the first that throws fails the whole. */
export type Spread = <Result>(parts: Parts<Result>) => Steps<Result[]>;

function* inTurn<Result>({ count, run, isLast }: Parts<Result>): Steps<Result[]> {
  const results: Result[] = [];
  for (let index = 0; index < count; index++) {
    const result = yield* scaled(run(index, results), (fraction) => (index + fraction) / count);
    results.push(result);
    if (isLast?.(result)) break;
  }
  return results;
}

/** Runs parts one by one, unless whoever drives the steps has other threads, and passes a `Spread` to `next`. */
export function* inParts<Result>(parts: Parts<Result>): Steps<Result[]> {
  const offered: unknown = yield 0;
  return yield* typeof offered === "function" ? (offered as Spread)(parts) : inTurn(parts);
}

/** For an interface that allows steps, where the work needs none. */
// biome-ignore lint/correctness/useYield: it has nothing to pause for.
export function* inOneStep<Result>(result: Result): Steps<Result> {
  return result;
}
