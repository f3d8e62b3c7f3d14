// Simulations that grow tenfold: in tenants, in kernels and in requests.
import { findDevice, type Scenario, simulate, type Tenant } from "coremask";
import { seededRandom } from "../measure.ts";
import { named, sharingTenants, times } from "../workloads.ts";
import type { Job } from "./jobs.ts";

const EVERY_VENDOR = ["h100", "mi300x", "ascend-910b2", "adreno-740"];
const WITH_MASKS = ["h100", "mi300x"];
/** Masks are made of runs of so many units, which reach every die and split no group. */
const GRAIN = 8;

type Work = Omit<Tenant, "name">;

const small = (count: number) => ({ blocks: 4, threads: 256, blockUs: 10, count });
const step = (units: number, us: number) => ({ measured: [{ units, us }] });

const growing = (
  what: string,
  devices: readonly string[],
  size: number,
  tenantsOn: (size: number, units: number) => Work[],
  isFlat = false,
): Job[] =>
  devices.map((device) => ({
    name: `simulate ${device}: ${what}`,
    size,
    isFlat,
    isLarge: !isFlat,
    prepare(size) {
      const tenants = tenantsOn(size, findDevice(device).units);
      const scenario: Scenario = { device, tenants: named(tenants) };
      return () => {
        if (simulate(scenario, { kernels: false }).tenants.length === 0) throw new Error("There is no plan.");
      };
    },
  }));

const crowd = (
  what: string,
  devices: readonly string[],
  make: (index: number, tenants: number, units: number) => Work,
  size = 100,
): Job[] =>
  growing(`tenants ${what}`, devices, size, (length, units) =>
    times(length, (index) => make(index, length, units)),
  );

function runsOf(first: number, runs: number): string {
  return `${first * GRAIN}-${(first + runs) * GRAIN - 1}`;
}

/** Each run of units is in it by a chance of one in four. */
function scatteredMask(index: number, units: number): string {
  const random = seededRandom(1 + index * index);
  const all = Array.from({ length: Math.floor(units / GRAIN) }, (_, run) => run);
  return all
    .filter((run) => random() < 0.25 || run === index % all.length)
    .map((run) => runsOf(run, 1))
    .join();
}

const ofLaunches: Job[] = [
  ...growing("blocks", EVERY_VENDOR, 200_000, (blocks) => sharingTenants(4, blocks), true),
  ...growing("launches", EVERY_VENDOR, 20_000, (count) => [{ kernels: [small(count)] }], true),
  ...growing("kernels", EVERY_VENDOR, 3000, (length) => [
    {
      kernels: Array.from({ length }, (_, index) => ({ ...small(1), blocks: 1 + (index % 7), atUs: index })),
    },
  ]),
  ...crowd("with 10 small launches", EVERY_VENDOR, () => ({ kernels: [small(10)] })),
  ...crowd("with 100 small launches", EVERY_VENDOR, () => ({ kernels: [small(100)] })),
  ...growing("tenants with 2,000 blocks", EVERY_VENDOR, 100, (tenants) =>
    sharingTenants(tenants, 2000 * tenants),
  ),
  ...crowd("with priorities", ["h100", "adreno-740"], (index) => ({
    kernels: [small(10)],
    priority: index % 3 ? "normal" : "high",
  })),
  ...crowd("with a process each", ["h100"], (index) => ({ kernels: [small(10)], process: index })),
  ...crowd("in two processes", ["h100"], (index) => ({
    kernels: [{ ...small(10), blocks: 200 }],
    process: index % 2,
  })),
  ...crowd("in two processes, with kernels of 2 ms", ["h100"], (index) => ({
    kernels: [{ blocks: 264, threads: 1024, blockUs: 2000, count: 3 }],
    process: index % 2,
  })),
  ...crowd("with overlapping masks", WITH_MASKS, (index) => ({
    kernels: [small(10)],
    mask: runsOf(index % 12, 4),
  })),
  ...crowd("with masks that all differ", WITH_MASKS, (index, _, units) => ({
    kernels: [small(10)],
    mask: scatteredMask(index, units),
  })),
  ...crowd(
    "with a CU each",
    ["radeon-vii"],
    (cu) => ({ ...sharingTenants(1, 4000)[0], name: `t${cu}`, mask: `${cu}-${cu}` }),
    6,
  ),
  ...crowd("in batch mode, with barriers and timeouts", ["ascend-910b2"], (index) => ({
    kernels: [{ ...small(10), blocks: 1 + (index % 24), schemMode: 1, barrier: true, timeoutUs: 1000 }],
  })),
];

/** @param load The part of the time in which the card would be busy, if they never met. */
const arriving = (load: number, tenants: number, us: number) =>
  ({ requests: { perSecond: (load * 1e6) / us / tenants, arrivals: "poisson", count: 100 } }) as const;

const ofRequests: Job[] = [
  ...growing(
    "requests",
    EVERY_VENDOR,
    50_000,
    (requests, units) =>
      [100, 200, 300, 400].map((us) => ({
        ...step(units, us),
        requests: { perSecond: 400, count: requests / 4 },
      })),
    true,
  ),
  ...growing("kernels of a step", EVERY_VENDOR, 3000, (length) => [
    { kernels: Array.from({ length }, () => small(1)), requests: { count: 10 } },
  ]),
  ...crowd("with requests, back to back", EVERY_VENDOR, (index, _, units) => ({
    ...step(units, 100 + index),
    requests: { count: 10 },
  })),
  ...crowd(
    "with random requests",
    EVERY_VENDOR,
    (index, tenants, units) => ({ ...step(units, 100 + (index % 50)), ...arriving(0.3, tenants, 125) }),
    30,
  ),
  ...crowd(
    "with random requests, a process each",
    ["h100"],
    (index, tenants, units) => ({ ...step(units, 1000), ...arriving(0.3, tenants, 1000), process: index }),
    30,
  ),
  ...crowd(
    "with random requests and a CU each",
    ["radeon-vii"],
    (cu) => ({ ...step(1, 100 + cu), ...arriving(0.3, 1, 100), mask: `${cu}-${cu}` }),
    6,
  ),
  ...crowd(
    "with random requests and a CU each, all of different models",
    ["radeon-vii"],
    (cu) => ({
      kernels: [{ ...small(1), blockUs: 100, bytes: 100_000 + 1000 * cu }],
      ...arriving(0.3, 1, 100),
      mask: `${cu}-${cu}`,
    }),
    6,
  ),
];

const ofGpus: Job = {
  name: "simulate mi300x: GPUs, each with a tenant",
  size: 25,
  prepare(gpus) {
    const scenario = { device: "mi300x", gpus, tenants: sharingTenants(gpus, 4000 * gpus) };
    return () => simulate(scenario, { kernels: false });
  },
};

export const simulations: readonly Job[] = [...ofLaunches, ofGpus, ...ofRequests];
