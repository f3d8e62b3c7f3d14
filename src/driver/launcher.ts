import type { Diagnostic } from "../base/diagnostic.ts";
import type { Device } from "../model/device.ts";
import { Mask } from "../model/mask.ts";
import type { Ask } from "../model/scenario.ts";
import type { Slice } from "../model/slice.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export type LeaseAsk = Extract<Ask, { kind: "units" | "share" | "rest" }>;

/** A part of one GPU that a whole process can be confined to. */
export interface Portion {
  /** In hex. Null where a process gets a count or a ceiling, and no particular units. */
  readonly mask: string | null;
  readonly units: number;
  /** What a large compute-bound kernel gets out of them. */
  readonly effectiveUnits: number;
  /** On NVIDIA: the MPS percentage. */
  readonly percentage?: number;
}

export interface LeasedSlice extends Portion {
  /** Counts the host's GPUs, before any variable hides or reorders them. */
  readonly gpu: number;
}

export interface PlacedSlice<D extends Device = Device> extends LeasedSlice {
  readonly device: D;
}

/** Which of AMD's lists selects the GPUs: `ROCR_VISIBLE_DEVICES` or `HIP_VISIBLE_DEVICES`. */
export type SelectBy = "rocr" | "hip";

export interface Surroundings<D extends Device = Device> {
  readonly devices: readonly D[];
  /** What the program would inherit. */
  readonly env: Environment;
  readonly selectBy?: SelectBy | undefined;
}

/** How a GPU is divided among processes. */
export interface Books<D extends Device = Device> {
  /** `count` portions that overlap neither each other nor `held`; undefined if they do not all fit. */
  carve(device: D, held: readonly Portion[], ask: LeaseAsk, count: number): Portion[] | undefined;
  /** The part of the device that is in no portion, from 0 to 1. */
  freeFraction(device: D, held: readonly Portion[]): number;
}

/** What leases need of a vendor. */
export interface Launcher<D extends Device = Device> {
  /** The variables that hide GPUs. */
  readonly visibility: readonly string[];
  /** The variables that confine a process. A lease cannot be combined with one. */
  readonly confinement: readonly string[];
  /** The host's indexes of the GPUs that the program would see, in its order, and what is wrong with its variables. */
  inherit(surroundings: Surroundings<D>): {
    readonly visible: readonly number[];
    readonly diagnostics: readonly Diagnostic[];
  };
  /** Absent if a process gets the same slices as a stream, which the planner makes. */
  readonly books?: Books<D>;
  /** The variables to set, over the inherited ones. `slices` are in rising order of GPUs. */
  environment(slices: readonly PlacedSlice<D>[], surroundings: Surroundings<D>): Record<string, string>;
  /** What those variables cannot promise. */
  review(slices: readonly PlacedSlice<D>[]): Diagnostic[];
}

/** As the planner and the container settings take a slice. */
export function asSlice<D extends Device>({ gpu, device, mask, units }: PlacedSlice<D>): Slice<D> {
  return { gpu, device, mask: mask === null ? Mask.full(units) : Mask.parse(mask) };
}
