// Plans that grow tenfold, on every vendor.
import { findDevice, plan, type Scenario, type Tenant } from "coremask";
import { named, randomShares, times } from "../workloads.ts";
import type { Job } from "./jobs.ts";

const DEVICES = ["mi300x", "rx7900xtx", "h100", "ascend-910b2", "adreno-740"];
const PER_GPU = 4;

type Asks = readonly Omit<Tenant, "name">[];

const growing = (
  what: string,
  make: (tenants: number, units: number) => [gpus: number, asks: Asks],
  devices = DEVICES,
): Job[] =>
  devices.map((device) => ({
    name: `plan ${device}: tenants ${what}`,
    size: 100,
    prepare(tenants) {
      const [gpus, asks] = make(tenants, findDevice(device).units);
      const scenario: Scenario = { device, gpus, tenants: named(asks) };
      return () => {
        const { tenants: planned, nearest = planned } = plan(scenario);
        if (nearest.length !== tenants) throw new Error("There is neither a plan nor a nearest request.");
      };
    },
  }));

const shares = (tenants: number, load: number): Asks =>
  randomShares(tenants / PER_GPU, PER_GPU, load).map((share) => ({ share }));

export const planJobs: readonly Job[] = [
  ...growing("with random shares, four to a GPU, 80 % full", (tenants) => [
    tenants / PER_GPU,
    shares(tenants, 0.8),
  ]),
  ...growing("with random shares, four to a GPU, 100 % full", (tenants) => [
    tenants / PER_GPU,
    shares(tenants, 1),
  ]),
  ...growing("with random shares, on 256 GPUs", (tenants) => [256, shares(tenants, 0.8)]),
  ...growing("with a share or the rest, four to a GPU", (tenants) => [
    tenants / PER_GPU,
    times(tenants, (index) => ({ share: index % 2 ? "rest" : "25%" })),
  ]),
  ...growing("that ask for twice the GPUs", (tenants, units) => [
    tenants / PER_GPU,
    shares(tenants, 2).map(({ share }) => ({ units: Math.ceil(units * Math.min(0.9, Number(share))) })),
  ]),
  ...growing("that share one GPU", (tenants) => [1, times(tenants, () => ({}))]),
  ...growing(
    "with masks that overlap",
    (tenants) => [1, times(tenants, (at) => ({ mask: `${at % 64}-${64 + (at % 64)}` }))],
    ["mi300x", "h100"],
  ),
];
