import type { Device } from "./device.ts";
import type { Mask } from "./mask.ts";

/** A tenant's part of one GPU. */
export interface Slice<D extends Device = Device> {
  readonly gpu: number;
  readonly device: D;
  /** Null for the whole GPU, shared. Where slices are only counts, it numbers the units for bookkeeping alone. */
  readonly mask: Mask | null;
}

/** One slice for each GPU, in rising order, with the units of all that are on it. */
export function joinSlices<D extends Device>(slices: readonly Slice<D>[]): Slice<D>[] {
  const byGpu = new Map<number, Slice<D>>();
  for (const slice of slices) {
    const { mask } = byGpu.get(slice.gpu) ?? slice;
    byGpu.set(slice.gpu, { ...slice, mask: mask && slice.mask && mask.or(slice.mask) });
  }
  return [...byGpu.values()].sort((a, b) => a.gpu - b.gpu);
}
