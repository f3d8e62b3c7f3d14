import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Mask, type Scenario } from "coremask";
import { type CoremaskWorker, createPool } from "coremask/worker";
import { interleave, median, milliseconds, printTable, runNode } from "./measure.ts";

const ROUNDS = 5;

const service = (ask: object, launches: number): Scenario => ({
  device: "mi300x",
  tenants: [
    {
      name: "chat",
      ...ask,
      kernels: [{ blocks: 256, threads: 256, blockUs: 50, everyUs: 5000, count: launches }],
    },
    {
      name: "batch",
      share: "rest",
      kernels: [{ blocks: 2000, threads: 1024, blockUs: 1000, count: launches / 4 }],
    },
  ],
});

const SWEPT = service({ units: 64 }, 200);
const MANY_LAUNCHES: Scenario = {
  device: "ascend-910b2",
  tenants: [{ name: "a", kernels: [{ blocks: 1, blockUs: 5.5, everyUs: 10.1, count: 250_000 }] }],
};

type Job = (pool: CoremaskWorker) => Promise<unknown>;

const JOBS: Record<string, Job> = {
  "Sweep, MI300X": (pool) => pool.sweep(SWEPT, "chat", { onProgress() {} }),
  "Search for a target that no slice meets": (pool) => pool.plan(service({ targetP99Us: 10 }, 200)),
  "Comparison (three runs)": (pool) => pool.compare(service({ units: 64 }, 1000)),
  "Simulation that lists 250,000 launches": (pool) => pool.simulate(MANY_LAUNCHES),
};

/** The job's time, the CPU time of all threads, and the longest gap between ticks of a 1 ms timer on this thread meanwhile. */
async function watch(job: Job, pool: CoremaskWorker): Promise<Record<"time" | "cpu" | "stall", number>> {
  const cpuBefore = process.cpuUsage();
  const start = performance.now();
  let last = start;
  let stall = 0;
  const timer = setInterval(() => {
    stall = Math.max(stall, performance.now() - last);
    last = performance.now();
  }, 1);
  await job(pool);
  const time = performance.now() - start;
  const { user, system } = process.cpuUsage(cpuBefore);
  await sleep(3);
  clearInterval(timer);
  return { time, cpu: user + system, stall };
}

async function row(name: string, job: Job): Promise<(string | number)[]> {
  const pools = [1, 2].map((size) => ({
    pool: createPool({ size }),
    times: [] as number[],
    cpus: [] as number[],
  }));
  let worstStall = 0;
  // The first round starts the workers. Its stalls count, and its times do not.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { pool, times, cpus } of pools) {
      const { time, cpu, stall } = await watch(job, pool);
      worstStall = Math.max(worstStall, stall);
      if (round === 0) continue;
      times.push(time);
      cpus.push(cpu);
    }
  }
  await Promise.all(pools.map(({ pool }) => pool.close()));
  const [one = 0, two = 0] = pools.map(({ times }) => median(times));
  const [cpuOfOne = 0, cpuOfTwo = 0] = pools.map(({ cpus }) => median(cpus));
  return [
    name,
    one.toFixed(0),
    two.toFixed(0),
    (one / two).toFixed(2),
    (cpuOfTwo / cpuOfOne).toFixed(2),
    worstStall.toFixed(0),
  ];
}

function commandRow(): (string | number)[] {
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  const file = join(folder, "scenario.json");
  writeFileSync(file, JSON.stringify(SWEPT));
  const sweepOn = (threads: string) => () =>
    milliseconds(() => runNode("dist/cli.cjs", "simulate", file, "--sweep", "chat", "--threads", threads));
  const [one = 0, two = 0] = interleave(3, ["1", "2"].map(sweepOn));
  rmSync(folder, { recursive: true });
  return [
    "The sweep as a command, from start to exit",
    one.toFixed(0),
    two.toFixed(0),
    (one / two).toFixed(2),
    "",
    "",
  ];
}

async function callCosts(): Promise<string[]> {
  const pool = createPool({ size: 1 });
  const mask = Mask.full(64);
  const timeCall = async (): Promise<number> => {
    const start = performance.now();
    await pool.amd.formatHsaCuMask(new Map([[0, mask]]));
    return performance.now() - start;
  };
  const first = await timeCall();
  const later: number[] = [];
  while (later.length < 2000) later.push(await timeCall());
  await pool.close();
  return [first.toFixed(0), median(later).toFixed(2)];
}

export async function workers(): Promise<void> {
  const rows = [];
  for (const [name, job] of Object.entries(JOBS)) rows.push(await row(name, job));
  printTable(
    ["Job", "One thread, ms", "Two threads, ms", "Speed-up", "CPU time, two over one", "Longest stall, ms"],
    [...rows, commandRow()],
  );
  printTable(["First call, with the worker's start, ms", "A later small call, ms"], [await callCosts()]);
}
