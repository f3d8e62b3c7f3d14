import type { Slice } from "../driver/planner.ts";
import type { Device } from "./device.ts";

/** One slice for each GPU, in rising order, with the units of all that are on it. */
export function joinSlices<D extends Device>(slices: readonly Slice<D>[]): Slice<D>[] {
  const byGpu = new Map<number, Slice<D>>();
  for (const slice of slices) {
    const { mask } = byGpu.get(slice.gpu) ?? slice;
    byGpu.set(slice.gpu, { ...slice, mask: mask && slice.mask && mask.or(slice.mask) });
  }
  return [...byGpu.values()].sort((a, b) => a.gpu - b.gpu);
}
