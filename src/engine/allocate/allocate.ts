// Has the core divide GPUs among all the tenants of a plan.
import { Pacer, type Steps } from "../../base/steps.ts";
import { AskKind, PlanMode, PlanOutcome, type PlanRequest, searchPlan } from "../../core/plan.ts";
import type { Planner } from "../../driver/planner.ts";
import type { Device } from "../../model/device.ts";
import { Mask, maskOf } from "../../model/mask.ts";
import type { Ask, CheckedScenario, CheckedTenant, Place } from "../../model/scenario.ts";
import type { Slice } from "../../model/slice.ts";
import { freeMemoryOf, takenBy, usualGpus } from "./books.ts";

/** Tenants whose asks the devices understand. */
export type Problem = Pick<CheckedScenario, "devices" | "held" | "tenants">;

/** Weighing or describing this many slices takes a few milliseconds. */
export const SLICES_AT_ONCE = 32;

export interface Allocation {
  readonly outcome: PlanOutcome;
  readonly exhaustive: boolean;
  /** By tenant. Meaningful only if the outcome is `Planned`. */
  readonly slices: readonly (readonly Slice[])[];
}

/** A fixed mask is never moved: it is on its own GPU, or on the first ones. */
function placesOf({ ask, gpu, gpus }: CheckedTenant, usual: readonly number[]): readonly Place[] {
  if (ask.kind !== "mask") return [];
  const first = gpus <= usual.length ? usual.slice(0, gpus) : [...Array(gpus).keys()];
  return ask.places ?? (gpu === undefined ? first : [gpu]).map((index) => ({ gpu: index, mask: ask.mask }));
}

export function coreAsk(ask: Ask): Pick<PlanRequest, "kind" | "amount"> {
  if (ask.kind === "units") return { kind: AskKind.Units, amount: ask.units };
  if (ask.kind === "share") return { kind: AskKind.Share, amount: ask.fraction };
  return { kind: ask.kind === "rest" ? AskKind.Rest : AskKind.Whole, amount: 0 };
}

function atLeastSmallest(planner: Planner, device: Device, ask: Ask): Ask {
  const least = planner.leastUnits?.(device) ?? 0;
  if (ask.kind === "units") return { ...ask, units: Math.max(ask.units, least) };
  return ask.kind === "share" ? { ...ask, fraction: Math.max(ask.fraction, least / device.units) } : ask;
}

/** Sets held slices and fixed masks aside, and has the core divide what they leave. */
export function* allocate(
  planner: Planner,
  { devices, held, tenants }: Problem,
  nearest = false,
): Steps<Allocation> {
  const usual = usualGpus(planner, devices, [...devices.keys()]);
  const gpus = devices.map((device, index) => {
    const others = held.filter(({ gpu }) => gpu === index);
    return { device, others, fixed: Mask.empty, memoryBytes: freeMemoryOf(device, others) };
  });
  const gpuAt = (index: number) => gpus[index] as (typeof gpus)[number];
  const pacer = new Pacer(SLICES_AT_ONCE);
  const slices = tenants.map((): Slice[] => []);
  for (const [at, tenant] of tenants.entries()) {
    for (const { gpu: index, mask } of placesOf(tenant, usual)) {
      const gpu = gpuAt(index);
      const { device } = gpu;
      gpu.fixed = gpu.fixed.or(mask.and(Mask.full(device.units)));
      gpu.memoryBytes -= tenant.memoryBytes;
      const effectiveUnits = planner.masks?.weigh(device, mask).effectiveUnits ?? mask.count();
      slices[at]?.push({ gpu: index, device, mask, effectiveUnits });
      if (pacer.isDue()) yield 0;
    }
  }
  if (gpus.some(({ memoryBytes }) => memoryBytes < 0))
    return { outcome: PlanOutcome.NoRoom, exhaustive: true, slices };

  const open = tenants.flatMap((tenant, index) => (tenant.ask.kind === "mask" ? [] : [{ ...tenant, index }]));
  const unusual = [...devices.keys()].filter((gpu) => !usual.includes(gpu));
  let exhaustive = true;
  for (const pool of [usual, unusual]) {
    const members = open.filter(({ gpu }) => (gpu === undefined ? pool === usual : pool.includes(gpu)));
    if (members.length === 0) continue;
    if (members.some(({ gpus: span }) => span > pool.length))
      return { outcome: PlanOutcome.NoRoom, exhaustive, slices };
    const solution = yield* searchPlan({
      mode: nearest ? PlanMode.Nearest : PlanMode.Plan,
      gpus: pool.map(gpuAt).map(({ device, others, fixed, memoryBytes }) => ({
        model: planner.model(device, others.length > 0 ? takenBy(device, others, fixed) : fixed),
        memoryBytes,
      })),
      requests: members.map(({ ask, gpu, gpus: span, memoryBytes }) => ({
        ...coreAsk(atLeastSmallest(planner, gpuAt(gpu ?? (pool[0] as number)).device, ask)),
        pin: gpu === undefined ? undefined : pool.indexOf(gpu),
        span,
        memoryBytes,
      })),
    });
    exhaustive &&= solution.exhaustive;
    if (solution.outcome !== PlanOutcome.Planned) return { outcome: solution.outcome, exhaustive, slices };
    for (const { request, gpu: place, mask, effectiveUnits } of solution.slices) {
      const gpu = pool[place] as number;
      const { device } = gpuAt(gpu);
      const grant =
        mask.length > 0
          ? { mask: maskOf(mask), effectiveUnits }
          : { mask: null, effectiveUnits: planner.capacity(device) };
      slices[members[request]?.index ?? -1]?.push({ gpu, device, ...grant });
    }
  }
  return { outcome: PlanOutcome.Planned, exhaustive, slices };
}
