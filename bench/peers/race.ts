import { isDeepStrictEqual } from "node:util";
import { cpuMilliseconds, median } from "../measure.ts";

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

/** Repeats short work for long enough to time it. Its answer is read from the last result, so no repeat is idle. */
export function inProcess<Result>(
  name: string,
  work: () => Result,
  toAnswer: (result: Result) => unknown,
): Runner {
  let repeats = 1;
  let last = work();
  const repeatAll = (): void => {
    for (let left = repeats; left > 0; left--) last = work();
  };
  return {
    name,
    answer: () => toAnswer(last),
    time() {
      const each = cpuMilliseconds(repeatAll) / repeats;
      repeats = Math.ceil(SAMPLE_MS / Math.max(each, 1e-3));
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
  const { ours, peers, others = [], rounds } = race;
  const runners = [ours, ...peers, ...others];
  const round = (): number[] => runners.map((runner) => runner.time());
  if (rounds === undefined) Array.from({ length: WARM_UP_ROUNDS }, round);
  const samples = Array.from({ length: rounds ?? ROUNDS }, round);
  checkAnswers(race);
  const [own, ...timings] = runners.map(({ name }, column) => ({
    name,
    ms: median(samples.map((row) => Number(row[column]))),
    ratio: median(samples.map((row) => Number(row[column]) / Number(row[0]))),
  }));
  const fastest = timings.slice(0, peers.length).reduce((a, b) => (b.ratio < a.ratio ? b : a));
  return { race, oursMs: Number(own?.ms), fastest, rest: timings.filter((timing) => timing !== fastest) };
}
