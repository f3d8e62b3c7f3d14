import type { CheckedKernel } from "../../../model/scenario.ts";
import type { Slice } from "../../../model/slice.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import { resolveControls } from "../controls.ts";
import { vectorLimit } from "../core.ts";
import type { AscendDevice, Cores } from "../device.ts";
import { isBlockDim, type KernelSettings, type Launch, planLaunch } from "../rules/launch.ts";

/** The cores that a slice may count on. The planner hands out counts as runs of neighbouring units. */
export function coresOfSlice({ device, mask }: Slice<AscendDevice>): Cores {
  if (mask === null) return device;
  const [first = 0] = mask;
  const units = mask.count();
  return {
    family: device.family,
    units,
    vectorCores: vectorLimit(first, units, device.units, device.vectorCores),
  };
}

export interface SlicedKernel extends Required<KernelSettings> {
  readonly blocks: number;
  /** Split by the slice's cores. Empty if no launch can have that many blocks. */
  readonly launches: readonly Launch[];
}

export function kernelOn(
  cores: Cores,
  tenant: PlacedTenant<AscendDevice>,
  { blocks, controls }: CheckedKernel,
): SlicedKernel {
  const settings = resolveControls(tenant.controls, controls);
  const launches = isBlockDim(blocks) ? planLaunch(cores, { blockDim: blocks, ...settings }).launches : [];
  return { ...settings, blocks, launches };
}
