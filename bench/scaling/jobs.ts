import { type Scenario, simulate } from "coremask";
import { sharingTenants } from "../workloads.ts";
import { leaseJobs } from "./leases.ts";
import { planJobs } from "./plans.ts";
import { readerJobs } from "./readers.ts";

export interface Job {
  readonly name: string;
  /** The smaller of the two that are run. */
  readonly size: number;
  /** Whether it records nothing, so that its memory should not grow. */
  readonly isFlat?: boolean;
  /** Whether it is large enough for its memory to show. */
  readonly isLarge?: boolean;
  /** Makes the input, and returns the work that is timed. */
  prepare(size: number): () => unknown;
}

const SIMULATED = ["h100", "mi300x", "ascend-910b2", "adreno-740"];

const simulating = (scenario: Scenario) => () => simulate(scenario, { kernels: false });

const blockJobs = SIMULATED.map<Job>((device) => ({
  name: `simulate ${device}: blocks`,
  size: 200_000,
  isFlat: true,
  prepare: (blocks) => simulating({ device, tenants: sharingTenants(4, blocks) }),
}));

// On Ascend the time grows with the square of the tenants, and a thousand would take minutes.
const tenantJobs = SIMULATED.flatMap<Job>((device) =>
  (device.startsWith("ascend") ? [4] : [4, 100]).map((size) => ({
    name: `simulate ${device}: tenants that share it, 2,000 blocks each`,
    size,
    prepare: (tenants) => simulating({ device, tenants: sharingTenants(tenants, 2000 * tenants) }),
  })),
);

export const jobs: readonly Job[] = [
  ...blockJobs,
  {
    name: "simulate h100: launches of one block",
    size: 20_000,
    isFlat: true,
    prepare: (count) =>
      simulating({
        device: "h100",
        tenants: [{ name: "a", kernels: [{ blocks: 1, threads: 64, blockUs: 5, count }] }],
      }),
  },
  ...tenantJobs,
  {
    name: "simulate radeon-vii: tenants with a CU each",
    size: 6,
    prepare(length) {
      const tenants = sharingTenants(length, 4000 * length).map((tenant, cu) => ({
        ...tenant,
        mask: `${cu}-${cu}`,
      }));
      return simulating({ device: "radeon-vii", tenants });
    },
  },
  {
    name: "simulate mi300x: GPUs, each with a tenant",
    size: 25,
    prepare: (gpus) => simulating({ device: "mi300x", gpus, tenants: sharingTenants(gpus, 4000 * gpus) }),
  },
  ...planJobs,
  ...readerJobs,
  ...leaseJobs,
];
