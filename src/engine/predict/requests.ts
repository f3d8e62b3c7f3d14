// What the core is told of one GPU's requests: as predicted, and at either end of the range.
import type { Steps } from "../../base/steps.ts";
import {
  Arrivals,
  Listing,
  type RequestListener,
  type ServerInput,
  type ServiceInput,
} from "../../core/requests.ts";
import type { Device } from "../../model/device.ts";
import { wordsOf } from "../../model/mask.ts";
import type { Pace } from "../../model/scenario.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import {
  asRequests,
  asTypicalModel,
  effectiveUnitsOf,
  isServing,
  prepare,
  rateOf,
  type ServingTenant,
  unitsOf,
} from "./neighbours.ts";
import { confinementsOf, rivalsOf } from "./reach.ts";
import { seedOf, type Testbed } from "./run.ts";
import { type Bound, modelOf } from "./step.ts";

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

const ARRIVALS: Readonly<Record<Pace["arrivals"], Arrivals>> = {
  "back-to-back": Arrivals.BackToBack,
  periodic: Arrivals.Periodic,
  poisson: Arrivals.Poisson,
  logged: Arrivals.Logged,
};

export interface ServeOptions {
  readonly bound: Bound;
  readonly timeline?: boolean;
  /** Its server is an index into the tenants that have requests. Stand-ins come after those. */
  readonly onRequest?: RequestListener | undefined;
  readonly listing?: Listing;
  /** Only this tenant is reported. The run ends once its p99 is known, or is sure to be above `giveUpAboveUs`. */
  readonly subject?: string;
  readonly giveUpAboveUs?: number | undefined;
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
function* serversAmong(
  testbed: Testbed,
  device: Device,
  here: readonly TenantOnGpu[],
  bound: Bound,
): Steps<ServingTenant[]> {
  const serving = here.filter(isServing);
  const isAnyReal = serving.some(({ requests }) => modelOf(requests.step, device).isReal);
  const others = here.filter((other) => !isServing(other));
  const launching = others.filter(({ kernels }) => kernels.length > 0);
  const rivals = new Set(yield* rivalsOf(testbed, device, serving, launching));
  const servers = [...serving];
  for (const other of others) {
    if (rivals.has(other)) servers.push(yield* asRequests(other, device));
    else if (bound === "high" && isAnyReal) servers.push(asTypicalModel(other));
    yield 0;
  }
  yield* prepare(servers, device, bound);
  return servers;
}

/** The processes that take turns, or just one. */
export const processesOf = ({ simulator }: Testbed, tenants: readonly TenantOnGpu[]): string[] =>
  simulator.turns ? [...new Set(tenants.map(({ process }) => process))] : [""];

/** What the core is to run, and the tenant or stand-in of each server. */
export function* serviceOf(
  testbed: Testbed,
  gpu: number,
  here: readonly TenantOnGpu[],
  { bound, timeline = false, listing = Listing.All, subject, giveUpAboveUs }: ServeOptions,
): Steps<ServiceInput & { readonly tenants: readonly ServingTenant[] }> {
  const { simulator, seed } = testbed;
  const device = testbed.devices[gpu] as Device;
  const tenants = yield* serversAmong(testbed, device, here, bound);
  const own = here.filter(isServing).length;
  const processes = new Map(processesOf(testbed, tenants).map((name, index) => [name, index]));
  const isAnyChosen = tenants.some(({ ask }) => ask.kind === "mask");
  const confinements = isAnyChosen ? yield* confinementsOf(testbed, device, tenants) : [];
  const paces = pacesOf(tenants, own, device, bound);
  const servers = tenants.map(
    (tenant, index): ServerInput => ({
      ...requestOn(tenant, device, bound),
      ...(paces[index] as ServerPace),
      seed: seedOf(tenant.name),
      process: processes.get(tenant.process) ?? 0,
      priority: simulator.urgencyOf?.(tenant.controls) ?? 0,
      deadlineUs: (subject === undefined ? tenant.deadlineUs : giveUpAboveUs) ?? 0,
      units: wordsOf(unitsOf(tenant, device)),
      isChosen: tenant.ask.kind === "mask",
      leaks: confinements[index] === null,
    }),
  );
  const isRough =
    !simulator.stepTraits(device).isCalibrated ||
    tenants.some(({ requests }) => requests.step.kernels.length === 0);
  const scales = isRough ? ROUGH_NEIGHBOUR_SCALES : NEIGHBOUR_SCALES;
  const { turnUs = 1, switchUs = 0 } = simulator.turns ?? {};
  const [neighbourScale, sharingScale] = [scales[bound], SHARING_SCALES[bound]];
  return {
    listing,
    keepsTimelines: timeline,
    seed,
    neighbourScale,
    sharingScale,
    turnUs,
    switchUs,
    servers,
    tenants,
  };
}
