// Serves the requests of one GPU: as predicted, and at either end of the range.
import { Arrivals, CoreService, type RequestListener, type ServerInput } from "../../core/requests.ts";
import type { StreamSummary } from "../../core/simulation.ts";
import type { Device } from "../../model/device.ts";
import type { Pace } from "../../model/scenario.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import {
  asRequests,
  asTypicalModel,
  effectiveUnitsOf,
  isServing,
  rateOf,
  type ServingTenant,
  unitsOf,
} from "./neighbours.ts";
import { mayMiss, seedOf, type Testbed } from "./run.ts";
import { type Bound, modelOf } from "./step.ts";

/** Events in one step, times the tenants that each looks through: a few milliseconds of work. */
const STEP_WORK = 32_768;

/** What the losses to busy neighbours are multiplied by. The rule for shared units is far rougher. */
const NEIGHBOUR_SCALES = { low: 0.7, likely: 1, high: 1.55 };
/** On a card that was not calibrated, or where times alone must tell a tenant's traffic. */
const ROUGH_NEIGHBOUR_SCALES = { low: 0.4, likely: 1, high: 1.7 };
const SHARING_SCALES = { low: 0.5, likely: 1, high: 2.5 };
/** A launch call and the wake-up after it, which a host sees in a request, and the card's clock does not. */
const HOST_US = 20;

/** The top of a range is that of a steady state, so it has this many requests whatever the scenario's count. */
const STEADY_REQUESTS = 10_000;
const STEADY_BACK_TO_BACK = 1000;
const MOST_TO_COVER_A_LOG = 2_000_000;
/** A neighbour that is needed for longer than about this many more requests has them joined into as many. */
const EXTRA_REQUESTS = 50_000;
/** A log of fewer arrivals, or of under a second, is a burst, and has no rate to outrun its service. */
const LEAST_STEADY_LOG = 100;
/** What two faulty masks share at least, where they reach each other's units without having the same bits. */
const HIDDEN_OVERLAP = 0.5;

const ARRIVALS: Readonly<Record<Pace["arrivals"], Arrivals>> = {
  "back-to-back": Arrivals.BackToBack,
  periodic: Arrivals.Periodic,
  poisson: Arrivals.Poisson,
  logged: Arrivals.Logged,
};

export interface ServeOptions {
  readonly bound: Bound;
  /** Its server is an index into the tenants that have requests. Stand-ins come after those. */
  readonly onRequest?: RequestListener | undefined;
  /** The run ends once this tenant's p99 is known, or is sure to be above `giveUpAboveUs`. */
  readonly subject?: string;
  readonly giveUpAboveUs?: number | undefined;
}

export interface Served extends StreamSummary {
  readonly tenant: ServingTenant;
  readonly bucketUs: number;
  /** The name of the neighbour that cost it most. */
  readonly waitedFor: string | null;
  /** False if the run was given up first. */
  readonly isComplete: boolean;
  /** The time spent serving, added up. */
  readonly busyUs: number;
  /** The rate of arrivals times the mean time to serve one. Null without a rate. */
  readonly load: number | null;
}

/** One request with no other in its way. */
export function aloneUs(tenant: ServingTenant, device: Device, bound: Bound): number {
  const { cost, scale, addedUs } = requestOn(tenant, device, bound);
  return scale * cost.us + addedUs;
}

function requestOn(
  tenant: ServingTenant,
  device: Device,
  bound: Bound,
): Pick<ServerInput, "cost" | "scale" | "addedUs"> {
  const { step, steps } = tenant.requests;
  const model = modelOf(step, device);
  const { cost, scale } = model.on(effectiveUnitsOf(tenant, step, device), bound);
  const isTraced = model.basis === "trace" || model.basis === "traces";
  return { cost, scale: scale * steps, addedUs: bound === "high" && isTraced ? HOST_US : 0 };
}

export function steadyRateOf({ requests }: ServingTenant): number | null {
  const { pace, count } = requests;
  const perSecond = rateOf(requests);
  const isBurst = pace.arrivals === "logged" && (count < LEAST_STEADY_LOG || (perSecond ?? 0) > count);
  return isBurst ? null : perSecond;
}

type ServerPace = Pick<ServerInput, "arrivals" | "timesUs" | "count" | "extra" | "stretch" | "staysBusy">;

/** @param own How many of the tenants are no stand-ins. */
function pacesOf(tenants: readonly ServingTenant[], own: number, device: Device, bound: Bound): ServerPace[] {
  const logsEndUs = Math.max(
    0,
    ...tenants.map(({ requests: { pace } }) => ("atUs" in pace && pace.atUs.at(-1)) || 0),
  );
  const counted = tenants.map((tenant, index) => {
    const { pace, count, isEndless } = tenant.requests;
    if (pace.arrivals === "logged") return { pace, count, goesOn: false, everyUs: 0 };
    const isPaced = pace.arrivals !== "back-to-back";
    const everyUs = isPaced ? 1e6 / pace.perSecond : aloneUs(tenant, device, bound);
    const goesOn = isEndless || bound === "high";
    if (!goesOn || index >= own) return { pace, count: goesOn ? 1 : count, goesOn, everyUs };
    const steady = bound !== "high" ? count : isPaced ? STEADY_REQUESTS : STEADY_BACK_TO_BACK;
    // A neighbour's log may have its peak at any time.
    return {
      pace,
      count: Math.max(steady, Math.min(MOST_TO_COVER_A_LOG, Math.ceil(logsEndUs / everyUs))),
      goesOn,
      everyUs,
    };
  });
  const endUs = Math.max(logsEndUs, ...counted.slice(0, own).map(({ count, everyUs }) => count * everyUs));
  return counted.map(({ pace, count, goesOn, everyUs }) => ({
    arrivals: ARRIVALS[pace.arrivals],
    timesUs: pace.arrivals === "logged" ? pace.atUs : [everyUs],
    count,
    // Random arrivals, and a backlog, can take longer than was reckoned.
    extra: goesOn && pace.arrivals !== "back-to-back" ? 4 * EXTRA_REQUESTS : 0,
    stretch: Math.max(1, (endUs / everyUs - count) / EXTRA_REQUESTS || 1),
    staysBusy: goesOn,
  }));
}

/** Those with requests, then stand-ins for the others that can slow them. */
function serversAmong(
  { simulator }: Testbed,
  device: Device,
  here: readonly TenantOnGpu[],
  bound: Bound,
): ServingTenant[] {
  const serving = here.filter(isServing);
  const isAnyReal = serving.some(({ requests }) => modelOf(requests.step, device).isReal);
  const standIns = here.flatMap((other) => {
    if (isServing(other)) return [];
    const isRival =
      other.kernels.length > 0 && serving.some((own) => !simulator.areIndependent(device, own, other));
    if (isRival) return [asRequests(other, device)];
    return bound === "high" && isAnyReal ? [asTypicalModel(other)] : [];
  });
  return [...serving, ...standIns];
}

/** By tenant, the part of its units that each other one also has. */
function sharingAmong({ simulator }: Testbed, device: Device, tenants: readonly TenantOnGpu[]): number[][] {
  const masks = tenants.map((tenant) => ({ tenant, mask: unitsOf(tenant, device) }));
  return masks.map((own) =>
    masks.map((other) => {
      const part = own.mask.overlapCount(other.mask) / own.mask.count();
      const isChosen = own.tenant.ask.kind === "mask" || other.tenant.ask.kind === "mask";
      return part === 0 && isChosen && !simulator.areIndependent(device, own.tenant, other.tenant)
        ? HIDDEN_OVERLAP
        : part;
    }),
  );
}

/** The processes that take turns, or just one. */
export const processesOf = ({ simulator }: Testbed, tenants: readonly TenantOnGpu[]): string[] =>
  simulator.turns ? [...new Set(tenants.map(({ process }) => process))] : [""];

/**
 * Yields the part of the requests that have ended, and gives the results of the tenants that have requests.
 * @param here All with a slice of the GPU, whatever their work.
 */
export function* serve(
  testbed: Testbed,
  gpu: number,
  here: readonly TenantOnGpu[],
  { bound, onRequest, subject, giveUpAboveUs }: ServeOptions,
): Generator<number, Served[]> {
  const { simulator, seed } = testbed;
  const device = testbed.devices[gpu] as Device;
  const tenants = serversAmong(testbed, device, here, bound);
  const own = here.filter(isServing).length;
  const sharing = sharingAmong(testbed, device, tenants);
  const processes = processesOf(testbed, tenants);
  const paces = pacesOf(tenants, own, device, bound);
  const servers = tenants.map(
    (tenant, index): ServerInput => ({
      ...requestOn(tenant, device, bound),
      ...(paces[index] as ServerPace),
      seed: seedOf(tenant.name),
      process: Math.max(0, processes.indexOf(tenant.process)),
      priority: simulator.urgencyOf?.(tenant.controls) ?? 0,
      deadlineUs: (subject === undefined ? tenant.deadlineUs : giveUpAboveUs) ?? 0,
      sharing: sharing[index] as number[],
    }),
  );
  const isRough =
    !simulator.stepTraits(device).isCalibrated ||
    tenants.some(({ requests }) => requests.step.kernels.length === 0);
  const scales = isRough ? ROUGH_NEIGHBOUR_SCALES : NEIGHBOUR_SCALES;
  const { turnUs = 1, switchUs = 0 } = simulator.turns ?? {};
  const service = new CoreService(
    { seed, neighbourScale: scales[bound], sharingScale: SHARING_SCALES[bound], turnUs, switchUs, servers },
    onRequest,
  );

  const awaited = servers
    .map(({ count }, index) => ({ count, index }))
    .filter(({ index }) => (subject === undefined ? index < own : tenants[index]?.name === subject));
  for (let isRunning = true; isRunning; ) {
    isRunning = service.step(Math.ceil(STEP_WORK / servers.length));
    const progress = service.progress();
    const done = Math.min(...awaited.map(({ count, index }) => (progress[index]?.launches ?? 0) / count));
    const isLost = ({ count, index }: (typeof awaited)[number]) =>
      (progress[index]?.missedDeadlines ?? 0) > mayMiss(count);
    isRunning &&= done < 1 && !(subject !== undefined && awaited.some(isLost));
    yield done;
  }

  const { bucketUs, servers: summaries } = service.finish();
  return summaries.slice(0, own).map((summary, index) => {
    const tenant = tenants[index] as ServingTenant;
    const { launches, meanUs, backlogUs, culprit } = summary;
    const busyUs = launches * meanUs - backlogUs;
    const perSecond = steadyRateOf(tenant);
    return {
      ...summary,
      tenant,
      bucketUs,
      waitedFor: tenants[culprit]?.name ?? null,
      isComplete: launches === servers[index]?.count,
      busyUs,
      load: perSecond === null ? null : (perSecond * busyUs) / Math.max(1, launches) / 1e6,
    };
  });
}
