import { type Steps, scaled } from "./steps.ts";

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
