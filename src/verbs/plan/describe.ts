import type { Planner } from "../../driver/planner.ts";
import type { Allocation } from "../../engine/allocate/allocate.ts";
import { takenBy } from "../../engine/allocate/books.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { CheckedScenario } from "../../model/scenario.ts";
import { joinSlices, type Slice } from "../../model/slice.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import type { PlannedGpu, PlannedSlice, PlannedTenant } from "./result.ts";

/** Drops the noise of binary fractions: 10 % of 288 is 28.8. */
const tidy = (value: number): number => Number(value.toFixed(9)) || 0;

export function withSlices(
  planner: Planner,
  { tenants }: CheckedScenario,
  allocation: Allocation,
): PlacedTenant[] {
  return tenants.map((tenant, index) => {
    const { ask, controls, kernels } = tenant;
    const slices = allocation.slices[index] ?? [];
    const { device } = slices[0] as Slice;
    const share = ask.kind === "share" ? tidy(ask.fraction * planner.capacity(device)) : null;
    return {
      ...tenant,
      path: `tenants[${index}]`,
      askedUnits: !planner.isDivisible ? null : ask.kind === "units" ? ask.units : share,
      kernels:
        Object.keys(controls).length === 0
          ? kernels
          : kernels.map((kernel) => ({ ...kernel, controls: { ...controls, ...kernel.controls } })),
      slices,
    };
  });
}

/** Variables hold for a whole process, so tenants that name the same one get the union of their slices. */
function slicesOfProcess(tenant: PlacedTenant, tenants: readonly PlacedTenant[]): readonly Slice[] {
  if (tenant.process === "") return tenant.slices;
  return joinSlices(tenants.flatMap(({ process, slices }) => (process === tenant.process ? slices : [])));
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

export function describeTenants(
  planner: Planner,
  tenants: readonly PlacedTenant[],
  devices: readonly Device[],
  gpus: readonly PlannedGpu[],
): PlannedTenant[] {
  return tenants.map((tenant) => {
    const { name, askedUnits, memoryBytes } = tenant;
    const slices = tenant.slices.map((slice) => ({
      gpu: slice.gpu,
      ...describeUnits(planner, slice),
      effectiveUnits: slice.effectiveUnits,
      controls: planner.streamControls(slice, tenant),
    }));
    const first = slices[0] as PlannedSlice;
    return {
      name,
      ...first,
      askedUnits,
      roundingUnits: askedUnits === null ? null : tidy(first.effectiveUnits - askedUnits),
      effectiveShare: first.effectiveUnits / (gpus[first.gpu] as PlannedGpu).effectiveUnits,
      memoryBytes,
      slices,
      env: planner.environment(slicesOfProcess(tenant, tenants), devices),
    };
  });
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
