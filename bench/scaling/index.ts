// What ten times the input costs. The variable ONLY, a regular expression, chooses jobs by name.
import { cpuClock, median, printTable, runNode } from "../measure.ts";
import { type Job, jobs } from "./jobs.ts";

const FACTOR = 10;
const MOST_RATIO = 13;
const ROUNDS = 7;
const SAMPLE_MS = 30;

async function meanMilliseconds(work: () => unknown, leastRepeats: number): Promise<number> {
  const start = cpuClock();
  let repeats = 0;
  for (; repeats < leastRepeats || cpuClock() - start < SAMPLE_MS; repeats++) await work();
  return (cpuClock() - start) / repeats;
}

const peakMemory = ({ name }: Job, size: number): string =>
  Number(runNode("build/bench/peak-memory.js", name, String(size))).toFixed(0);

async function rowOf(job: Job): Promise<string[]> {
  const sizes = [job.size, job.size * FACTOR] as const;
  const [small, large] = [job.prepare(sizes[0]), job.prepare(sizes[1])];
  // Both sides do the same work in a round, and so meet as many collections.
  const round = async () =>
    [await meanMilliseconds(small, FACTOR), await meanMilliseconds(large, 1)] as const;
  await round();
  const samples: (readonly [number, number])[] = [];
  while (samples.length < ROUNDS) samples.push(await round());
  const ratio = median(samples.map(([short, long]) => long / short));
  return [
    job.name,
    sizes.map((size) => size.toLocaleString("en")).join(" to "),
    ([0, 1] as const)
      .map((side) => Number(median(samples.map((row) => row[side])).toPrecision(3)))
      .join(" to "),
    `${ratio.toFixed(1)}${ratio > MOST_RATIO ? ", over" : ""}`,
    job.isFlat || job.isLarge ? sizes.map((size) => peakMemory(job, size)).join(" to ") : "",
  ];
}

export async function scaling(): Promise<void> {
  const rows: string[][] = [];
  for (const job of jobs.filter(({ name }) => name.match(process.env.ONLY ?? "")))
    rows.push(await rowOf(job));
  printTable(["Job: what grows", "Size", "CPU ms", "Ratio", "Peak MiB"], rows);
}
