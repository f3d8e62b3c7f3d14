import type { Diagnostic } from "../base/diagnostic.ts";
import type { GpuModel } from "../core/plan.ts";
import type { ControlValues } from "../model/control.ts";
import type { Device } from "../model/device.ts";
import { Mask } from "../model/mask.ts";
import type { Ask } from "../model/scenario.ts";
import type { LeasedSlice, Slice } from "../model/slice.ts";
import type { Preload } from "./preload.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export type LeaseAsk = Extract<Ask, { kind: "units" | "share" | "rest" | "mask" }>;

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
  /** Whether a ceiling was asked for, where a slice could have units of its own. */
  readonly ceiling?: boolean | undefined;
  /** The path of the preloaded library, if it is built. */
  readonly library?: string | undefined;
  /** Whether this host has none of the vendor's devices, so that leases only keep the books. */
  readonly isModelled?: boolean | undefined;
}

/** A lease's part of a GPU, wherever that is. */
export type Part = Omit<LeasedSlice, "gpu">;

/** How the core's allocator counts what processes hold of a GPU. */
export interface Books<D extends Device = Device> {
  /** If false, every lease shares all of the GPU. */
  readonly isDivisible: boolean;
  /** How the core may divide what the held slices leave. */
  model(device: D, held: readonly LeasedSlice[]): GpuModel;
  /** Whether a slice there would be of a worse kind than on an idle GPU. */
  isSecondBest?(candidate: Candidate<D>): boolean;
  /** A held slice, in the model's units. */
  worthOf(slice: LeasedSlice): number;
  /** What the core granted. The mask is empty where the model has none. */
  granted(device: D, mask: Mask, worth: number): Part;
  /** The part that has these very units, or as many of them where none can be named, and what is wrong with it. */
  exactly(candidate: Candidate<D>, mask: Mask): Part & { readonly diagnostics: readonly Diagnostic[] };
  /** The part of the device that is in no slice, from 0 to 1. */
  freeFraction(device: D, held: readonly LeasedSlice[]): number;
}

/** How a scheduler that counts amounts, and cannot see places, may share a GPU. */
export interface Tiling<D extends Device = Device> {
  /**
   * Cuts a slice into equal cells, of which any are together worth their sum.
   * @param taken Units that no cell may have. The cells keep the shape that they have without any.
   */
  cells(device: D, slice: Mask, taken: Mask): Mask[];
  /** The scenario's controls that describe processes in such cells. */
  readonly controls?: ControlValues;
}

/** What leases need of a vendor. */
export interface Launcher<D extends Device = Device> {
  /** What a slice with a mask is, in a few words, where a lease may be of another kind too. */
  readonly maskKind?: string;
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
  books?(ofStreams: Books<D>, surroundings: Surroundings<D>): Books<D>;
  /** Absent if no variable confines a process. */
  readonly tiling?: Tiling<D>;
  /** The variables to set, over the inherited ones. `slices` are in rising order of GPUs. */
  environment(slices: readonly PlacedSlice<D>[], surroundings: Surroundings<D>): Record<string, string>;
  /** The variables for the preloaded library; none if the slices do not need it. Absent if it cannot cap this vendor's memory. */
  preload?(slices: readonly PlacedSlice<D>[], preload: Preload): Record<string, string>;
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
