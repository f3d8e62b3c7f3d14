import { isDeepStrictEqual } from "node:util";
import { cpuMilliseconds, mean, median } from "../measure.ts";

export const WIDTHS = [304, 1024] as const;

/** One way to do a race's work. */
export interface Runner {
  readonly name: string;
  /** In a form that all runners of the race share. */
  answer(): unknown;
  /** Milliseconds that the work takes once. */
  time(): number;
}

export interface Race {
  readonly work: string;
  /** Times are shown for one of this many items in the work. */
  readonly items?: number;
  readonly rounds?: number;
  readonly ours: Runner;
  /** The fastest sets the ratio. */
  readonly peers: readonly Runner[];
  /** Timed and shown, but no peers. */
  readonly others?: readonly Runner[];
}

export interface Timing {
  readonly name: string;
  readonly ms: number;
  /** Its time divided by coremask's. */
  readonly ratio: number;
}

export interface Outcome {
  readonly race: Race;
  readonly oursMs: number;
  readonly fastest: Timing;
  readonly rest: readonly Timing[];
}

/** Its message says how to install the peer. */
export class MissingPeer extends Error {}

const ROUNDS = 31;
const WARM_UP_ROUNDS = 5;
const SAMPLE_MS = 10;
const PREPARED_REPEATS = 5;

/**
 * Repeats short work for long enough to time it.
 * @param prepare Runs before each repeat, and is not timed.
 */
export function inProcess<Result>(
  name: string,
  work: () => Result,
  toAnswer: (result: Result) => unknown,
  prepare?: () => void,
): Runner {
  let repeats = 1;
  const repeatAll = (): void => {
    for (let left = repeats; left > 0; left--) work();
  };
  const prepared = (): number => {
    prepare?.();
    return cpuMilliseconds(work);
  };
  return {
    name,
    answer() {
      prepare?.();
      return toAnswer(work());
    },
    time() {
      if (prepare !== undefined) return mean(Array.from({ length: PREPARED_REPEATS }, prepared));
      const each = cpuMilliseconds(repeatAll) / repeats;
      repeats = Math.ceil(SAMPLE_MS / each);
      return each;
    },
  };
}

export function checkAnswers({ work, ours, peers, others = [] }: Race): void {
  const expected = ours.answer();
  for (const runner of [...peers, ...others]) {
    if (!isDeepStrictEqual(runner.answer(), expected))
      throw new Error(`${runner.name} and coremask give different answers for: ${work}.`);
  }
}

/** A ratio is the median of those within a round, so a noisy spell hits both sides alike. */
export function run(race: Race): Outcome {
  checkAnswers(race);
  const { ours, peers, others = [], rounds } = race;
  const runners = [ours, ...peers, ...others];
  const round = (): number[] => runners.map((runner) => runner.time());
  if (rounds === undefined) Array.from({ length: WARM_UP_ROUNDS }, round);
  const samples = Array.from({ length: rounds ?? ROUNDS }, round);
  const [own, ...timings] = runners.map(({ name }, column) => ({
    name,
    ms: median(samples.map((row) => Number(row[column]))),
    ratio: median(samples.map((row) => Number(row[column]) / Number(row[0]))),
  }));
  const fastest = timings.slice(0, peers.length).reduce((a, b) => (b.ratio < a.ratio ? b : a));
  return { race, oursMs: Number(own?.ms), fastest, rest: timings.filter((timing) => timing !== fastest) };
}
