// Requests are simulated by whole steps, and launches block by block. Each kind of run sees the other kind as stand-ins.
import { Pacer, type Steps } from "../../base/steps.ts";
import { blocksThatFit } from "../../core/occupancy.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { CheckedRequests, Pace, Step } from "../../model/scenario.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import { launchesOf, type Testbed } from "./run.ts";
import { type Bound, modelOf } from "./step.ts";

export type ServingTenant = TenantOnGpu & { readonly requests: CheckedRequests };

/** A stand-in's request is cut into at most this many waves of blocks. */
const MOST_WAVES = 16;
const STAND_IN_THREADS = 1024;
/** One time alone gives a step the traffic of a typical model. */
const TYPICAL_STEP: Step = { kernels: [], measured: [{ units: 1, us: 10 }], graph: true };
const STEPS_AT_ONCE = 64;

export const isServing = (tenant: TenantOnGpu): tenant is ServingTenant => tenant.requests !== undefined;

export function effectiveUnitsOf({ slices: [slice], mask }: TenantOnGpu, step: Step, device: Device): number {
  return (mask !== null && slice?.effectiveUnits) || modelOf(step, device).capacity.units;
}

/** Predicts their steps on their slices, which can take long, so that `on` of their models has the answer. */
export function* prepare(tenants: readonly ServingTenant[], device: Device, bound: Bound): Steps<void> {
  const pacer = new Pacer(STEPS_AT_ONCE);
  for (const tenant of tenants) {
    const { step } = tenant.requests;
    yield* modelOf(step, device).predict(effectiveUnitsOf(tenant, step, device), bound);
    if (pacer.isDue(1 + step.kernels.length / STEPS_AT_ONCE)) yield 0;
  }
}

/** Those that its work reaches. */
export const unitsOf = ({ mask, requests }: TenantOnGpu, { units }: Device): Mask =>
  !requests?.step.traced?.escapes && mask?.overlaps(Mask.full(units))
    ? mask.and(Mask.full(units))
    : Mask.full(units);

/** Null for requests that come back to back, or all at once. */
export function rateOf({ pace, count }: CheckedRequests): number | null {
  if (pace.arrivals === "back-to-back") return null;
  if (pace.arrivals !== "logged") return pace.perSecond;
  const spanUs = (pace.atUs[count - 1] as number) - (pace.atUs[0] as number);
  return spanUs > 0 ? ((count - 1) * 1e6) / spanUs : null;
}

/** Each request as one kernel that fills the tenant's units for as long. */
export function asLaunches({ simulator }: Testbed, device: Device, tenant: ServingTenant): TenantOnGpu {
  const { requests, ...rest } = tenant;
  const { step, steps, count, pace } = requests;
  const units = effectiveUnitsOf(tenant, step, device);
  const { us, duty, waveUs } = modelOf(step, device).on(units, "likely").cost;
  const busyUs = steps * us * duty;
  const waves = Math.max(1, Math.min(MOST_WAVES, Math.round(busyUs / waveUs)));
  const { room } = simulator.stepTraits(device);
  const threads = Math.min(STAND_IN_THREADS, room?.threads ?? 1);
  const perSecond = rateOf(requests);
  const kernel = {
    blocks: units * waves * blocksThatFit(room, { threads }),
    threads,
    blockUs: busyUs / waves,
    atUs: pace.arrivals === "logged" ? (pace.atUs[0] as number) : 0,
    count,
    controls: tenant.controls,
    ...(perSecond === null
      ? { pauseUs: steps * us - busyUs }
      : {
          everyUs: 1e6 / perSecond,
          arrivals: pace.arrivals === "periodic" ? pace.arrivals : ("poisson" as const),
        }),
  };
  return { ...rest, kernels: [kernel] };
}

const stepsOfLaunches = new WeakMap<object, Step>();

/** Each launch as a request of the mean length. */
export function* asRequests(tenant: TenantOnGpu, device: Device): Steps<ServingTenant> {
  const { kernels } = tenant;
  const step = stepsOfLaunches.get(kernels) ?? { kernels, measured: [], graph: true };
  stepsOfLaunches.set(kernels, step);
  const count = launchesOf(tenant);
  const { us: busyUs } = yield* modelOf(step, device).predict(
    effectiveUnitsOf(tenant, step, device),
    "likely",
  );
  const endOf = ({ atUs, count, everyUs, pauseUs = 0, jitterUs = 0 }: (typeof kernels)[number]): number =>
    atUs + (everyUs === undefined ? busyUs + (count - 1) * (pauseUs + jitterUs / 2) : count * everyUs);
  const spanUs = kernels.reduce((last, kernel) => Math.max(last, endOf(kernel)), 0);
  const isPaced = spanUs > busyUs;
  const isRandom = kernels.some(({ arrivals, jitterUs = 0 }) => jitterUs > 0 || arrivals === "poisson");
  const pace: Pace = isPaced
    ? { arrivals: isRandom ? "poisson" : "periodic", perSecond: (count * 1e6) / spanUs }
    : { arrivals: "back-to-back" };
  return { ...tenant, requests: { pace, count, isEndless: false, steps: 1 / count, step } };
}

/** What is assumed, at the top of a range, of a neighbour whose use of memory is not described. */
export const asTypicalModel = (tenant: TenantOnGpu): ServingTenant => ({
  ...tenant,
  requests: { pace: { arrivals: "back-to-back" }, count: 1, isEndless: true, steps: 1, step: TYPICAL_STEP },
});
