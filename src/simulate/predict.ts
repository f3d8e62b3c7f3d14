import type { StreamCounts, StreamSummary } from "../core/simulation.ts";
import type { Device } from "../device/device.ts";
import { badness } from "./measure.ts";
import { launchesOf, runGpu, type TenantOnGpu, type Testbed, tenantsOn, type WorkingTenant } from "./run.ts";

/** The tenant, and all who can hold it up, directly or through each other. */
function withNeighbours(
  { simulator, devices }: Testbed,
  gpu: number,
  here: readonly TenantOnGpu[],
  name: string,
): TenantOnGpu[] {
  const reached = new Set(here.filter((tenant) => tenant.name === name));
  for (const member of reached) {
    for (const other of here) {
      if (!reached.has(other) && !simulator.areIndependent(devices[gpu] as Device, member, other))
        reached.add(other);
    }
  }
  return here.filter((tenant) => reached.has(tenant));
}

/**
 * One tenant's p99 beside the others, simulating no more than can affect it. Infinite if a launch fails.
 * @param giveUpAboveUs Once the p99 is sure to be above this, the answer is infinite too.
 */
export function* predictP99(
  testbed: Testbed,
  tenants: readonly WorkingTenant[],
  tenant: WorkingTenant,
  giveUpAboveUs?: number,
): Generator<unknown, number> {
  const launches = launchesOf(tenant);
  const mayMiss = launches - Math.ceil((launches * 99) / 100);
  let worst = 0;
  for (const { gpu } of tenant.slices) {
    const here = withNeighbours(testbed, gpu, tenantsOn(gpu, tenants), tenant.name).map((other) => ({
      ...other,
      deadlineUs: giveUpAboveUs,
    }));
    const index = here.findIndex(({ name }) => name === tenant.name);
    const isEnough = (streams: readonly StreamCounts[]): boolean =>
      streams[index]?.launches === launches || (streams[index]?.missedDeadlines ?? 0) > mayMiss;
    const { streams } = yield* runGpu(testbed, gpu, here, { isEnough });
    const stream = streams[index] as StreamSummary;
    worst = Math.max(worst, badness({ ...stream, unfinished: launches - stream.launches }));
  }
  return worst;
}
