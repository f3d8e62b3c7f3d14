import { AskKind, PlanOutcome, type PlanRequest, searchPlan } from "../../core/plan.ts";
import type { Planner } from "../../driver/planner.ts";
import type { Device } from "../../model/device.ts";
import { Mask, maskOf } from "../../model/mask.ts";
import type { CheckedScenario, CheckedTenant } from "../../model/scenario.ts";
import type { Slice } from "../../model/slice.ts";

/** Tenants whose asks the devices understand. */
export type Problem = Pick<CheckedScenario, "devices" | "tenants">;

export interface Allocation {
  readonly outcome: PlanOutcome;
  readonly exhaustive: boolean;
  /** By tenant. Meaningful only if the outcome is `Planned`. */
  readonly slices: readonly (readonly Slice[])[];
}

export const memoryOf = (device: Device): number => device.memoryBytes ?? Number.MAX_SAFE_INTEGER;

/** A fixed mask is never moved: it is on its own GPU, or on the first ones. */
function fixedGpus({ gpu = 0, gpus }: CheckedTenant): number[] {
  return Array.from({ length: gpus }, (_, index) => gpu + index);
}

function requestFor({ ask, gpu, gpus, memoryBytes }: CheckedTenant): PlanRequest {
  const place = { pin: gpu, span: gpus, memoryBytes };
  if (ask.kind === "units") return { kind: AskKind.Units, amount: ask.units, ...place };
  if (ask.kind === "share") return { kind: AskKind.Share, amount: ask.fraction, ...place };
  return { kind: ask.kind === "rest" ? AskKind.Rest : AskKind.Whole, amount: 0, ...place };
}

/** Sets fixed masks aside, and has the core divide what they leave. */
export function allocate(planner: Planner, { devices, tenants }: Problem, nearest = false): Allocation {
  const gpus = devices.map((device) => ({ device, taken: Mask.empty, memoryBytes: memoryOf(device) }));
  const slices = tenants.map((tenant): Slice[] => {
    const { ask } = tenant;
    if (ask.kind !== "mask") return [];
    return fixedGpus(tenant).map((index) => {
      const gpu = gpus[index] as (typeof gpus)[number];
      const { device } = gpu;
      gpu.taken = gpu.taken.or(ask.mask.and(Mask.full(device.units)));
      gpu.memoryBytes -= tenant.memoryBytes;
      return {
        gpu: index,
        device,
        mask: ask.mask,
        effectiveUnits: planner.masks?.weigh(device, ask.mask).effectiveUnits ?? ask.mask.count(),
      };
    });
  });
  if (gpus.some(({ memoryBytes }) => memoryBytes < 0))
    return { outcome: PlanOutcome.NoRoom, exhaustive: true, slices };

  const open = tenants.flatMap((tenant, index) => (tenant.ask.kind === "mask" ? [] : [{ tenant, index }]));
  const solution = searchPlan({
    nearest,
    gpus: gpus.map(({ device, taken, memoryBytes }) => ({
      model: planner.model(device, taken),
      memoryBytes,
    })),
    requests: open.map(({ tenant }) => requestFor(tenant)),
  });
  for (const { request, gpu, mask, effectiveUnits } of solution.slices) {
    const device = devices[gpu] as Device;
    const grant =
      mask.length > 0
        ? { mask: maskOf(mask), effectiveUnits }
        : { mask: null, effectiveUnits: planner.capacity(device) };
    slices[open[request]?.index ?? -1]?.push({ gpu, device, ...grant });
  }
  return { outcome: solution.outcome, exhaustive: solution.exhaustive, slices };
}
