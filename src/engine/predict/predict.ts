// One tenant's p99 beside the others, for a search, which simulates no more than can affect it.
import type { StreamCounts, StreamSummary } from "../../core/simulation.ts";
import type { Device } from "../../model/device.ts";
import type { PlacedTenant, TenantOnGpu } from "../../model/tenant.ts";
import { badness, isOverloaded } from "./figures.ts";
import { loadOf, streamsAmong } from "./measure-launches.ts";
import { isServing, prepare, type ServingTenant } from "./neighbours.ts";
import { withNeighbours } from "./reach.ts";
import { aloneUs, steadyRateOf } from "./requests.ts";
import { launchesOf, mayMiss, runGpu, type Testbed, tenantsOn } from "./run.ts";
import { type Served, serve } from "./serve.ts";
import type { Bound } from "./step.ts";

const NEVER = Number.POSITIVE_INFINITY;
/** The highest rate is found to within this factor. */
const RATE_PRECISION = 1.02;
/** A slice that keeps no more than this part of what it can serve keeps nothing. */
const LEAST_LOAD = 1e-3;

function* ofLaunches(
  testbed: Testbed,
  gpu: number,
  here: readonly TenantOnGpu[],
  own: TenantOnGpu,
  giveUpAboveUs: number | undefined,
): Generator<unknown, number> {
  const device = testbed.devices[gpu] as Device;
  const launches = launchesOf(own);
  const rivals = yield* withNeighbours(testbed, device, yield* streamsAmong(testbed, gpu, here), own.name);
  const index = rivals.findIndex(({ name }) => name === own.name);
  const isEnough = (countsOf: (stream: number) => StreamCounts): boolean =>
    countsOf(index).launches === launches || countsOf(index).missedDeadlines > mayMiss(launches);
  const timed = rivals.map((other) => ({ ...other, deadlineUs: giveUpAboveUs }));
  const { streams, launchGapUs } = yield* runGpu(testbed, gpu, timed, { isEnough });
  const stream = streams[index] as StreamSummary;
  if (isOverloaded(loadOf(own, device, stream, launchGapUs))) return NEVER;
  return badness({ ...stream, unfinished: launches - stream.launches });
}

function* ofRequests(
  testbed: Testbed,
  gpu: number,
  here: readonly TenantOnGpu[],
  own: ServingTenant,
  bound: Bound,
  giveUpAboveUs: number | undefined,
): Generator<unknown, number> {
  yield* prepare([own], testbed.devices[gpu] as Device, bound);
  const leastUs = aloneUs(own, testbed.devices[gpu] as Device, bound);
  if (leastUs > (giveUpAboveUs ?? NEVER) || isOverloaded(((steadyRateOf(own) ?? 0) * leastUs) / 1e6))
    return NEVER;
  const served = yield* serve(testbed, gpu, here, { bound, subject: own.name, giveUpAboveUs });
  const [{ isComplete, load, p99Us }] = served as [Served];
  return isComplete && !isOverloaded(load) ? p99Us : NEVER;
}

/**
 * The highest p99 in any of these runs. Infinite if a launch fails, or if arrivals outrun their service.
 * @param giveUpAboveUs Once the p99 is sure to be above this, the answer may be infinite too.
 */
export function* predictP99(
  testbed: Testbed,
  tenants: readonly PlacedTenant[],
  { name, slices }: PlacedTenant,
  bounds: readonly Bound[],
  giveUpAboveUs?: number,
): Generator<unknown, number> {
  let worst = 0;
  for (const { gpu } of slices) {
    const here = tenantsOn(gpu, tenants);
    const own = here.find((tenant) => tenant.name === name) as TenantOnGpu;
    for (const bound of isServing(own) ? bounds : bounds.slice(0, 1)) {
      const run = isServing(own)
        ? ofRequests(testbed, gpu, here, own, bound, giveUpAboveUs)
        : ofLaunches(testbed, gpu, here, own, giveUpAboveUs);
      worst = Math.max(worst, yield* run);
      if (worst > (giveUpAboveUs ?? Number.MAX_VALUE)) return worst;
    }
  }
  return worst;
}

/** The top of the range is the higher of these two. */
export const TOP: readonly Bound[] = ["high", "likely"];

/**
 * The highest rate of requests at which the top of a tenant's range keeps its target, beside the others as they are.
 * Arrivals that are not periodic are taken to be random.
 */
export function* highestRate(
  testbed: Testbed,
  tenants: readonly PlacedTenant[],
  tenant: PlacedTenant,
  targetUs: number,
): Generator<unknown, number> {
  const gpu = tenant.slices[0]?.gpu ?? 0;
  const own = tenantsOn(gpu, [tenant])[0] as ServingTenant;
  const { pace } = own.requests;
  const arrivals = pace.arrivals === "periodic" ? pace.arrivals : "poisson";
  yield* prepare([own], testbed.devices[gpu] as Device, "high");
  let above = 1e6 / aloneUs(own, testbed.devices[gpu] as Device, "high");
  const least = LEAST_LOAD * above;
  let kept = "perSecond" in pace ? pace.perSecond : 0;
  while (above > least && above > kept * RATE_PRECISION) {
    const perSecond = Number(((kept + above) / 2).toPrecision(3));
    const faster: PlacedTenant = { ...tenant, requests: { ...own.requests, pace: { arrivals, perSecond } } };
    const all = tenants.map((other) => (other === tenant ? faster : other));
    if ((yield* predictP99(testbed, all, faster, ["high"], targetUs)) <= targetUs) kept = perSecond;
    else above = perSecond;
  }
  return kept;
}
