// A call can be cancelled between two of its steps, so its longest step is the longest that a cancellation waits.
// The variable ONLY, a regular expression, chooses rows by name.
import {
  compareInSteps,
  findDevice,
  planInSteps,
  type Scenario,
  type SimulateOptions,
  simulateInSteps,
  sweepInSteps,
  type Tenant,
} from "coremask";
import { cpuClock, printTable, seededRandom } from "./measure.ts";
import { named, randomShares, times } from "./workloads.ts";

const MOST_MS = 100;
const RUNS = 2;
/** A search for latency targets can take minutes, and soon only repeats its steps. */
const LONGEST_RUN_MS = 8000;

type Steps = Generator<number, unknown>;

const shares = (gpus: number, each: number, load: number): Tenant[] =>
  named(randomShares(gpus, each, load).map((share) => ({ share })));
const kernels = (count: number) =>
  times(count, (atUs) => ({ name: `k${atUs % 50}`, blocks: 1, threads: 64, blockUs: 5, atUs }));

const manyLaunches = (): Scenario => ({
  device: "adreno-740",
  tenants: named([{ kernels: [{ blocks: 1, threads: 64, blockUs: 5, count: 2e6 }] }]),
});

const planning = (make: () => Scenario) => () => {
  const scenario = make();
  return () => planInSteps(scenario);
};

const simulating =
  (make: () => Scenario, options: SimulateOptions = {}) =>
  () => {
    const scenario = make();
    return () => simulateInSteps(scenario, options);
  };

const DEVICES = ["mi300x", "rx7900xtx", "h100", "ascend-910b2", "adreno-740"];

/** Each row makes its inputs, and shows the worst of them. */
const ROWS: Record<string, readonly (() => () => Steps)[]> = {
  "Plan 1,024 random shares that fill 256 GPUs": DEVICES.map((device) =>
    planning(() => ({ device, gpus: 256, tenants: shares(256, 4, 1) })),
  ),
  "Plan 1,024 random shares that fill 64 GPUs": DEVICES.map((device) =>
    planning(() => ({ device, gpus: 64, tenants: shares(64, 16, 1) })),
  ),
  "Refuse 1,024 tenants that ask for twice 256 GPUs": DEVICES.map((device) =>
    planning(() => {
      const { units } = findDevice(device);
      const asks = randomShares(256, 4, 2).map((share) => ({
        units: Math.ceil(units * Math.min(share, 0.9)),
      }));
      return { device, gpus: 256, tenants: named(asks) };
    }),
  ),
  "Plan 16 tenants that each span 256 GPUs": DEVICES.map((device) =>
    planning(() => ({ device, gpus: 256, tenants: named(times(16, () => ({ share: "rest", gpus: 256 }))) })),
  ),
  "Plan 1,024 tenants that each share all of 256 GPUs": ["mi300x", "h100"].map((device) =>
    planning(() => ({ device, gpus: 256, tenants: named(times(1024, () => ({ gpus: 256 }))) })),
  ),
  "Plan 1,024 tenants that share one GPU": DEVICES.map((device) =>
    planning(() => ({ device, tenants: named(times(1024, () => ({}))) })),
  ),
  "Plan 1,024 fixed masks that overlap on one GPU": ["mi300x", "h100"].map((device) =>
    planning(() => ({
      device,
      tenants: named(times(1024, (at) => ({ mask: `${at % 64}-${64 + (at % 64)}` }))),
    })),
  ),
  "Plan a tenant of 300,000 kernels": DEVICES.map((device) =>
    planning(() => ({ device, tenants: named([{ share: 0.5, priority: "high", kernels: kernels(3e5) }]) })),
  ),
  "Refuse a tenant of 300,000 kernels": [
    planning(() => ({ device: "h100", tenants: named([{ units: 200, kernels: kernels(3e5) }]) })),
  ],
  "Plan a tenant with ten million arrivals out of order": [
    planning(() => {
      const random = seededRandom(1);
      const requests = { atUs: times(1e7, () => 1e11 * random()) };
      return { device: "h100", tenants: named([{ kernels: kernels(1), requests }]) };
    }),
  ],
  "Plan a million changes of an Adreno's hint, out of order": [
    planning(() => {
      const random = seededRandom(1);
      const change = (at: number) => ({ atUs: 1e9 * random(), perfHint: at % 2 ? "low" : "high" }) as const;
      return {
        device: "adreno-740",
        tenants: named(times(16, () => ({ hintChanges: times(62_500, change) }))),
      };
    }),
  ],
  "Plan a latency target beside 63 shares on 8 GPUs": ["mi300x", "h100"].map((device) =>
    planning(() => ({
      device,
      gpus: 8,
      tenants: [...shares(8, 8, 0.8).slice(1), { name: "late", targetP99Us: 1, kernels: kernels(1) }],
    })),
  ),
  "Simulate, compare and sweep a tenant of 100,000 kernels": [
    simulateInSteps,
    compareInSteps,
    (scenario: Scenario) => sweepInSteps(scenario, "t0"),
  ].map((verb) => () => {
    const scenario = { device: "h100", tenants: named([{ units: 16, kernels: kernels(1e5) }, {}]) };
    return () => verb(scenario);
  }),
  "Simulate 1,024 tenants that share one GPU": DEVICES.map((device) =>
    simulating(() => ({ device, tenants: named(times(1024, () => ({ kernels: kernels(20) }))) })),
  ),
  "Simulate 1,024 tenants with different masks, with launches or requests": [undefined, { count: 10 }].map(
    (requests) =>
      simulating(() => {
        const tenant = (at: number) => ({
          mask: `${at % 97}-${100 + (at % 101)}`,
          kernels: kernels(5),
          ...(requests && { requests }),
        });
        return { device: "mi300x", tenants: named(times(1024, tenant)) };
      }),
  ),
  "Simulate a million kernels, as launches or as one step": [undefined, { count: 10 }].map((requests) =>
    simulating(() => ({
      device: "h100",
      tenants: named([{ kernels: kernels(1e6), ...(requests && { requests }) }]),
    })),
  ),
  "Simulate and list two million launches": [simulating(manyLaunches)],
  "Simulate, list and record two million launches": [simulating(manyLaunches, { record: true })],
};

/** Other programs lengthen a step by the clock, and the collector's threads by its CPU time, so the lesser counts. */
function longestStep(steps: Steps, mostMs: number): number {
  let longest = 0;
  const endMs = cpuClock() + mostMs;
  for (let isDone = false; !isDone && cpuClock() < endMs; ) {
    const [wallMs, cpuMs] = [performance.now(), cpuClock()];
    isDone = steps.next().done === true;
    const took = Math.min(performance.now() - wallMs, cpuClock() - cpuMs);
    longest = Math.max(longest, took);
  }
  return longest;
}

export function cancel(): void {
  const rows = Object.entries(ROWS)
    .filter(([name]) => name.match(process.env.ONLY ?? ""))
    .map(([name, cases]) => {
      const worst = Math.max(
        ...cases.map((prepare) => {
          const begin = prepare();
          return Math.min(
            ...times(RUNS, () =>
              longestStep(begin(), name.startsWith("Simulate") ? Infinity : LONGEST_RUN_MS),
            ),
          );
        }),
      );
      return [name, `${worst.toFixed(0)}${worst > MOST_MS ? ", over" : ""}`];
    });
  printTable(["Call", "Longest step, ms"], rows);
}
