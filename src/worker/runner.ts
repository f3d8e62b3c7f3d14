import { cancelled, type Parts, type Spread, type Steps } from "../base/steps.ts";
import type { Outcome, Turn, TurnRequest } from "./board.ts";
import { pack, unpack } from "./wire.ts";

/** Work between looks at the event loop, through which alone a cancellation can arrive. */
export const SLICE_MS = 8;

type TakeTurn = (request: TurnRequest) => Promise<Turn>;

export interface RunnerOptions {
  readonly signal: AbortSignal;
  /** Lets the event loop run. */
  pause(): Promise<unknown>;
  /** The fractions never fall. */
  onProgress?(fraction: number): void;
  /** Joins a board. Without one, every part runs here. */
  readonly turn?: TakeTurn;
}

export function unlessAborted<Value>(promise: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(cancelled(signal));
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Drives the steps of one job without blocking its thread, and shares their parts through a board. */
export class Runner {
  readonly #options: RunnerOptions;
  #round = -1;
  #isDropped = false;
  /** What the steps need before they can go on. */
  #awaited: Promise<unknown> | undefined;

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  async run<Result>(steps: Steps<Result>): Promise<Result> {
    const { signal, pause, onProgress, turn } = this.#options;
    const spread: Spread | undefined = turn && ((parts) => this.#spread(turn, parts));
    let dueMs = performance.now() + SLICE_MS;
    let reached: number | undefined;
    for (;;) {
      if (signal.aborted) throw cancelled(signal);
      const step = steps.next(spread);
      if (step.done) return step.value;
      const isDue = performance.now() >= dueMs;
      const isFirst = reached === undefined;
      reached = Math.max(reached ?? 0, step.value);
      if (isFirst || isDue) onProgress?.(reached);
      if (this.#awaited !== undefined) await unlessAborted(this.#awaited, signal);
      this.#awaited = undefined;
      if (!isDue) continue;
      await pause();
      dueMs = performance.now() + SLICE_MS;
    }
  }

  drop(round: number): void {
    this.#isDropped ||= round === this.#round;
  }

  *#await<Value>(promise: Promise<Value>, fraction: number): Steps<Value> {
    let settled: Value | undefined;
    this.#awaited = promise.then((value) => {
      settled = value;
    });
    yield fraction;
    return settled as Value;
  }

  *#spread<Result>(turn: TakeTurn, parts: Parts<Result>): Steps<Result[]> {
    const round = ++this.#round;
    const { count } = parts;
    const outcomes: Outcome[] = [];
    const known: Result[] = [];
    let seen = 0;
    let outcome: Outcome | undefined;
    const progress = (fraction: number) => (seen + fraction) / Math.max(1, count);
    this.#isDropped = false;
    for (;;) {
      const { news, next } = yield* this.#await(turn({ round, count, seen, outcome }), progress(0));
      for (const fresh of news) {
        outcomes[fresh.index] = fresh;
        if ("result" in fresh) known[fresh.index] = fresh.result as Result;
      }
      seen += news.length;
      if (next === "done") break;
      try {
        outcome = yield* this.#runPart(parts, next, known, progress);
      } catch (failure) {
        // It goes through the board, since it counts only if the part is needed.
        outcome = { index: next, isLast: true, failure: pack(failure).content };
      }
    }
    const last = outcomes.find((candidate) => candidate?.isLast);
    if (last !== undefined && "failure" in last) throw unpack(last.failure);
    return known.slice(0, last === undefined ? count : last.index + 1);
  }

  /** Undefined if it was dropped meanwhile. */
  *#runPart<Result>(
    parts: Parts<Result>,
    index: number,
    known: readonly Result[],
    progress: (fraction: number) => number,
  ): Steps<Outcome | undefined> {
    const steps = parts.run(index, known);
    while (!this.#isDropped) {
      const step = steps.next();
      if (step.done) return { index, isLast: parts.isLast?.(step.value) ?? false, result: step.value };
      yield progress(step.value);
    }
    this.#isDropped = false;
    return undefined;
  }
}
