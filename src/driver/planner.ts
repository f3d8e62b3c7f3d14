import type { Diagnostic } from "../base/diagnostic.ts";
import type { Steps } from "../base/steps.ts";
import type { GpuModel } from "../core/plan.ts";
import type { Device } from "../model/device.ts";
import type { Mask } from "../model/mask.ts";
import type { Slice } from "../model/slice.ts";
import type { PlacedTenant } from "../model/tenant.ts";
import type { ChipView } from "./chip.ts";

/** What to pass to the vendor's API when making a stream or context for a slice. Plain JSON. */
export type StreamControls = Readonly<Record<string, unknown>>;

/** For a vendor whose slices name particular units. */
export interface MaskSupport<D extends Device = Device> {
  /** What a mask that the user chose is worth, and what is wrong with it. */
  weigh(
    device: D,
    mask: Mask,
  ): { readonly effectiveUnits: number; readonly diagnostics: readonly Diagnostic[] };
  /** The device with each unit's bit. */
  draw(device: D): ChipView<number>;
}

/** What the planner needs of a vendor. */
export interface Planner<D extends Device = Device, Controls extends StreamControls = StreamControls> {
  /** If false, every tenant gets the whole device, and any ask for less is reported. */
  readonly isDivisible: boolean;
  /** If absent, slices are counts, and a tenant's mask is reported and counts as that many units. */
  readonly masks?: MaskSupport<D>;
  /** How the core may divide what fixed masks and leases leave of the device. */
  model(device: D, taken: Mask): GpuModel;
  /** Whether leases of its slices must be ceilings, because the slices are finer than a lease's own units can be. */
  readonly needsCeilings?: boolean;
  /** The fewest units that a slice really gets, where the model would hand out fewer. */
  leastUnits?(device: D): number;
  /** Whether it is a part of the CPU. Beside a card, such a GPU is used only where it is named. */
  isIntegrated?(device: D): boolean;
  /** Effective units with no mask: what a share is a fraction of. */
  capacity(device: D): number;
  /** The variables that confine a process to these slices, one for each GPU in rising order, out of `devices`. */
  environment(slices: readonly Slice<D>[], devices: readonly D[]): Readonly<Record<string, string>>;
  streamControls(slice: Slice<D>, tenant: PlacedTenant<D>): Steps<Controls>;
  /** Lines that show a programmer the calls that apply the controls. */
  describeControls(controls: Controls): readonly string[];
  /** The controls in a few words, for the table. Absent if the variables say it all. */
  summariseControls?(controls: Controls): string;
  /** Whether the controls hold something that `environment` cannot apply. Absent if they never do. */
  needsCalls?(controls: Controls): boolean;
  /** The vendor's own findings, and what a plan assumes or cannot promise. A refused request has no tenants. */
  review(devices: readonly D[], tenants: readonly PlacedTenant<D>[]): Steps<readonly Diagnostic[]>;
}
