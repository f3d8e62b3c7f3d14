// A tenant once it has its slices. What it is before that is in scenario.ts.
import type { Device } from "./device.ts";
import type { Mask } from "./mask.ts";
import type { CheckedKernel, CheckedTenant } from "./scenario.ts";
import { type Slice, wholeOf } from "./slice.ts";

/** Its `ask` is as written, even if the device has no such thing. Each kernel's controls include its own. */
export interface PlacedTenant<D extends Device = Device> extends CheckedTenant {
  /** Its place in the scenario, for diagnostics: `tenants[1]`. */
  readonly path: string;
  /** Effective units on its first GPU; null unless it asked for units or a share. */
  readonly askedUnits: number | null;
  readonly slices: readonly Slice<D>[];
}

/** As one GPU's simulation sees it, with only its slice of that GPU. */
export interface TenantOnGpu<D extends Device = Device> extends PlacedTenant<D> {
  /** That slice's. */
  readonly mask: Mask | null;
}

/** One that comes from no scenario. */
export function looseTenant(
  device: Device,
  kernels: readonly CheckedKernel[],
  mask: Mask | null = null,
): TenantOnGpu {
  return {
    name: "",
    path: "",
    ask: { kind: "whole" },
    askedUnits: null,
    gpus: 1,
    memoryBytes: 0,
    process: "",
    controls: {},
    kernels,
    slices: [{ ...wholeOf(device), mask }],
    mask,
  };
}
