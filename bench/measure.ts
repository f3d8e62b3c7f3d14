import { spawnSync } from "node:child_process";

export function median(values: readonly number[]): number {
  return [...values].sort((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export const mean = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

export const partWithin = (errors: readonly number[], bound: number): number =>
  mean(errors.map((error) => Number(error <= bound)));

export const percent = (fraction: number, digits = 1): string => `${(100 * fraction).toFixed(digits)} %`;

export function milliseconds(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

/** Milliseconds of all this process's threads, the collector's included. Other programs add little to it. */
export function cpuClock(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export function cpuMilliseconds(work: () => unknown): number {
  const start = cpuClock();
  work();
  return cpuClock() - start;
}

// Extra certificates can triple Node's own start, which would flatter every ratio to it.
const { NODE_EXTRA_CA_CERTS: _certificates, ...env } = process.env;

/** Returns what the program printed. */
export function runProgram(program: string, args: readonly string[], input?: string): string {
  const { status, stdout, stderr, error } = spawnSync(program, args, { encoding: "utf8", env, input });
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed: ${error?.message ?? stderr}`);
  return stdout;
}

export const runNode = (...args: string[]): string => runProgram(process.execPath, args);

/** Takes each measurement in turn, `rounds` times, so that a noisy spell hits all alike. Returns medians. */
export function interleave(rounds: number, measurements: readonly (() => number)[]): number[] {
  const samples = Array.from({ length: rounds }, () => measurements.map((measure) => measure()));
  return measurements.map((_, column) => median(samples.map((row) => row[column] ?? Number.NaN)));
}

/** Repeatable numbers from 0 up to 1, from Park and Miller's generator. */
export function seededRandom(seed: number): () => number {
  let state = (seed * 7919) % 2147483647 || 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

export function printTable(header: readonly string[], rows: readonly (readonly (string | number)[])[]): void {
  for (const cells of [header, header.map(() => "---"), ...rows]) console.log(`| ${cells.join(" | ")} |`);
  console.log();
}

/** The most that this process has held. It imports nothing, so its source can run in another process. */
export function peakMebibytes(): number {
  if (process.platform !== "linux") return process.resourceUsage().maxRSS / 1024;
  // There, `maxRSS` starts at the parent's size.
  const status = process.getBuiltinModule("node:fs").readFileSync("/proc/self/status", "utf8");
  return Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) / 1024;
}
