import type { Diagnostic } from "../base/diagnostic.ts";
import type { Device } from "../model/device.ts";
import { Mask } from "../model/mask.ts";
import type { Ask } from "../model/scenario.ts";
import type { Slice, SliceData } from "../model/slice.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export type LeaseAsk = Extract<Ask, { kind: "units" | "share" | "rest" }>;

/** A part of one GPU that a whole process is confined to. */
export interface LeasedSlice extends SliceData {
  /** On NVIDIA: the MPS percentage. */
  readonly percentage?: number;
}

/** A GPU that a lease may go on. */
export interface Candidate<D extends Device = Device> {
  readonly gpu: number;
  readonly device: D;
  readonly held: readonly (LeasedSlice & Holder)[];
}

export interface Holder {
  /** Names a slice's holder in a refusal. */
  readonly holder?: string | undefined;
  /** The `job` of its holder's rank. */
  readonly job?: string | undefined;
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
  /** `count` slices that overlap neither each other nor the held ones; undefined if they do not all fit. */
  carve(candidate: Candidate<D>, ask: LeaseAsk, count: number): PlacedSlice<D>[] | undefined;
  /** The part of the device that is in no slice, from 0 to 1. */
  freeFraction(device: D, held: readonly LeasedSlice[]): number;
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
export function asSlice<D extends Device>({
  gpu,
  device,
  mask,
  units,
  effectiveUnits,
}: PlacedSlice<D>): Slice<D> {
  return { gpu, device, mask: mask === null ? Mask.full(units) : Mask.parse(mask), effectiveUnits };
}
