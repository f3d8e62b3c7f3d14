// Sharing a GPU through a scheduler that counts amounts. It is handed equal cells, so it cannot fragment anything.
import type { Books, Candidate, Tiling } from "../../driver/launcher.ts";
import { Mask } from "../../model/mask.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import { takenBy } from "./books.ts";
import { chooseSlices } from "./lease.ts";

export interface Cells {
  /** The effective units of each. */
  readonly step: number;
  /** How many there are with no claim on the GPU. */
  readonly count: number;
  readonly free: readonly Mask[];
  /** What a claim for all of them gets, if that is free. It includes the units that are in no cell. */
  readonly all: Mask | undefined;
}

/**
 * The cells of the largest slice that `candidate.held` leave. Undefined if there is none.
 * @param claimed The slices that the scheduler has handed out, which are not among the held ones.
 */
export function cellsOn(
  tiling: Tiling,
  books: Books,
  candidate: Candidate,
  claimed: readonly LeasedSlice[] = [],
): Cells | undefined {
  const { device, held } = candidate;
  const [rest] = chooseSlices(books, [candidate], { ask: { kind: "rest" }, span: 1, memoryBytes: 0 }) ?? [];
  // Where slices have no units of their own, the idle GPU is the only cell.
  if (rest === undefined || (rest.mask === null && held.length > 0)) return undefined;
  const slice = rest.mask === null ? Mask.full(device.units) : Mask.parse(rest.mask);
  const cut = (taken: Mask): Mask[] =>
    rest.mask === null ? [slice].filter(() => taken.isEmpty()) : tiling.cells(device, slice, taken);
  const [cells, taken] = [cut(Mask.empty), takenBy(device, claimed)];
  if (cells[0] === undefined) return undefined;
  return {
    step: books.exactly(candidate, cells[0]).effectiveUnits,
    count: cells.length,
    free: cut(taken),
    all: slice.overlaps(taken) ? undefined : slice,
  };
}

/** A mask worth at least these effective units. Undefined if too few cells are free. */
export function takeCells({ step, count, free, all }: Cells, units: number): Mask | undefined {
  const needed = Math.ceil(units / step);
  if (needed > free.length) return undefined;
  return (needed === count && all) || free.slice(0, needed).reduce((mask, cell) => mask.or(cell));
}
