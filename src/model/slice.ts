import type { Device } from "./device.ts";
import type { Mask } from "./mask.ts";

/** A tenant's part of one GPU. */
export interface Slice<D extends Device = Device> {
  readonly gpu: number;
  readonly device: D;
  /** Null for the whole GPU, shared. Where slices are only counts, it numbers the units for bookkeeping alone. */
  readonly mask: Mask | null;
  /** What a large compute-bound kernel gets out of it. */
  readonly effectiveUnits: number;
}

/** A slice as JSON, in a plan or a lease. */
export interface SliceData {
  /** Counts the host's GPUs, before any variable hides or reorders them. */
  readonly gpu: number;
  /** In hex. Null where a slice is a count or a ceiling, and has no particular units. */
  readonly mask: string | null;
  readonly units: number;
  /** What a large compute-bound kernel gets out of them. */
  readonly effectiveUnits: number;
}

/** A part of one GPU that a whole process is confined to. */
export interface LeasedSlice extends SliceData {
  /** On NVIDIA: the MPS percentage. */
  readonly percentage?: number;
  /** What is booked of the GPU's memory, if any is. */
  readonly memoryBytes?: number;
}

export const wholeOf = (device: Device): Slice => ({
  gpu: 0,
  device,
  mask: null,
  effectiveUnits: device.units,
});

/** One slice for each GPU, in rising order, with the units of all that are on it. */
export function joinSlices<D extends Device>(slices: readonly Slice<D>[]): Slice<D>[] {
  const byGpu = new Map<number, Slice<D>>();
  for (const slice of slices) {
    const { mask = slice.mask, effectiveUnits = 0 } = byGpu.get(slice.gpu) ?? {};
    byGpu.set(slice.gpu, {
      ...slice,
      mask: mask && slice.mask && mask.or(slice.mask),
      effectiveUnits: Math.min(slice.device.units, effectiveUnits + slice.effectiveUnits),
    });
  }
  return [...byGpu.values()].sort((a, b) => a.gpu - b.gpu);
}
