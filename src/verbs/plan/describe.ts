import { Pacer, type Steps } from "../../base/steps.ts";
import { groupAlike } from "../../base/values.ts";
import type { Planner } from "../../driver/planner.ts";
import type { Allocation } from "../../engine/allocate/allocate.ts";
import { SLICES_AT_ONCE } from "../../engine/allocate/allocate.ts";
import { takenBy } from "../../engine/allocate/books.ts";
import { KERNELS_AT_ONCE } from "../../input/scenario/check.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { CheckedKernel, CheckedScenario } from "../../model/scenario.ts";
import { joinSlices, type Slice } from "../../model/slice.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import type { PlannedGpu, PlannedSlice, PlannedTenant } from "./result.ts";

/** Drops the noise of binary fractions: 10 % of 288 is 28.8. */
const tidy = (value: number): number => Number(value.toFixed(9)) || 0;

export function* withSlices(
  planner: Planner,
  { tenants }: CheckedScenario,
  allocation: Allocation,
): Steps<PlacedTenant[]> {
  const pacer = new Pacer(KERNELS_AT_ONCE);
  const placed: PlacedTenant[] = [];
  for (const [index, tenant] of tenants.entries()) {
    const { ask, controls, kernels } = tenant;
    const slices = allocation.slices[index] ?? [];
    const { device } = slices[0] as Slice;
    const share = ask.kind === "share" ? tidy(ask.fraction * planner.capacity(device)) : null;
    const inherits = Object.keys(controls).length > 0;
    const inheriting: CheckedKernel[] = [];
    for (const kernel of inherits ? kernels : []) {
      inheriting.push({ ...kernel, controls: { ...controls, ...kernel.controls } });
      if (pacer.isDue()) yield 0;
    }
    placed.push({
      ...tenant,
      path: `tenants[${index}]`,
      askedUnits: !planner.isDivisible ? null : ask.kind === "units" ? ask.units : share,
      kernels: inherits ? inheriting : kernels,
      slices,
    });
  }
  return placed;
}

/** A slice's units, as plans and simulations show them. */
export function describeUnits(
  planner: Planner,
  slice: Slice | undefined,
): Pick<PlannedSlice, "mask" | "units"> {
  const all = Mask.full(slice?.device.units ?? 0);
  const mask = slice?.mask ?? all;
  return { mask: planner.masks ? mask.toHex() : null, units: mask.overlapCount(all) };
}

export function* describeTenants(
  planner: Planner,
  tenants: readonly PlacedTenant[],
  devices: readonly Device[],
  gpus: readonly PlannedGpu[],
): Steps<PlannedTenant[]> {
  const pacer = new Pacer(SLICES_AT_ONCE);
  // Variables hold for a whole process, so tenants that name the same one get the union of their slices.
  const ofProcesses = new Map<string, PlannedTenant["env"]>();
  for (const members of groupAlike(tenants, ({ process }) => process).filter(
    ([{ process }]) => process !== "",
  )) {
    const slices = members.flatMap((member) => member.slices);
    ofProcesses.set(members[0].process, planner.environment(joinSlices(slices), devices));
    if (pacer.isDue(slices.length)) yield 0;
  }
  const described: PlannedTenant[] = [];
  for (const tenant of tenants) {
    const { name, askedUnits, memoryBytes } = tenant;
    const slices: PlannedSlice[] = [];
    for (const slice of tenant.slices) {
      const { gpu, effectiveUnits } = slice;
      const controls = yield* planner.streamControls(slice, tenant);
      slices.push({ gpu, ...describeUnits(planner, slice), effectiveUnits, controls });
      if (pacer.isDue(1 + (SLICES_AT_ONCE * tenant.kernels.length) / KERNELS_AT_ONCE)) yield 0;
    }
    const first = slices[0] as PlannedSlice;
    described.push({
      name,
      ...first,
      askedUnits,
      roundingUnits: askedUnits === null ? null : tidy(first.effectiveUnits - askedUnits),
      effectiveShare: first.effectiveUnits / (gpus[first.gpu] as PlannedGpu).effectiveUnits,
      memoryBytes,
      slices,
      env: ofProcesses.get(tenant.process) ?? planner.environment(tenant.slices, devices),
    });
  }
  return described;
}

export function describeGpus(
  planner: Planner,
  { devices, held }: CheckedScenario,
  slices: readonly Slice[],
): PlannedGpu[] {
  const assigned = devices.map(() => Mask.empty);
  for (const { gpu, mask } of slices) if (mask !== null) assigned[gpu] = (assigned[gpu] as Mask).or(mask);
  const heldOn = (index: number) => held.filter(({ gpu }) => gpu === index && planner.isDivisible);
  return devices.map((device, index) => ({
    index,
    device: device.name,
    units: device.units,
    effectiveUnits: planner.capacity(device),
    unassignedUnits: device.units - takenBy(device, heldOn(index), assigned[index]).count(),
  }));
}
