// Has the core find one lease's slices beside those that are held.

import { sum } from "../../base/numbers.ts";
import { complete } from "../../base/steps.ts";
import { PlanMode, PlanOutcome, searchPlan } from "../../core/plan.ts";
import type { Books, Candidate, LeaseAsk, Part, PlacedSlice } from "../../driver/launcher.ts";
import { Mask, maskOf } from "../../model/mask.ts";
import { coreAsk } from "./allocate.ts";
import { freeMemoryOf } from "./books.ts";

/** What a lease is to hold on each of `span` GPUs. */
export interface Want {
  readonly ask: LeaseAsk;
  readonly span: number;
  readonly memoryBytes: number;
}

export const placed = ({ gpu, device }: Candidate, part: Part, memoryBytes: number): PlacedSlice => ({
  gpu,
  device,
  ...part,
  ...(memoryBytes > 0 && { memoryBytes }),
});

/** Whether its units and its memory are free. */
export function isFree(books: Books, { device, held }: Candidate, slice: Part): boolean {
  if ((slice.memoryBytes ?? 0) > freeMemoryOf(device, held)) return false;
  if (!books.isDivisible) return true;
  // A slice without a mask may run anywhere, so it cannot keep off one with a mask.
  if (held.some(({ mask }) => (mask === null) !== (slice.mask === null))) return false;
  if (slice.mask === null) return sum(held.map(({ units }) => units)) + slice.units <= device.units;
  const mask = Mask.parse(slice.mask);
  return held.every((other) => !mask.overlaps(Mask.parse(other.mask ?? "")));
}

/** The mask that an ask names for a GPU. */
export const maskFor = (ask: Extract<LeaseAsk, { kind: "mask" }>, gpu: number): Mask =>
  ask.places?.find((place) => place.gpu === gpu)?.mask ?? ask.mask;

/**
 * Slices that overlap neither each other nor the held ones, in rising order of GPUs; undefined unless all fit.
 * @param count How many to take of each GPU, as for the ranks of one job.
 */
export function chooseSlices(
  books: Books,
  candidates: readonly Candidate[],
  { ask, span, memoryBytes }: Want,
  count = 1,
): PlacedSlice[] | undefined {
  if (span > candidates.length) return undefined;
  if (ask.kind === "mask") {
    const free = candidates.flatMap((candidate) => {
      const { diagnostics: _faults, ...part } = books.exactly(candidate, maskFor(ask, candidate.gpu));
      const slice = placed(candidate, part, memoryBytes);
      return isFree(books, candidate, slice) ? [slice] : [];
    });
    return free.length < span ? undefined : free.slice(0, span).sort((a, b) => a.gpu - b.gpu);
  }
  const request = {
    ...coreAsk(books.isDivisible ? ask : { kind: "whole" }),
    pin: undefined,
    span,
    memoryBytes,
  };
  const { outcome, slices } = complete(
    searchPlan({
      mode: PlanMode.Lease,
      gpus: candidates.map(({ device, held }) => ({
        model: books.model(device, held),
        memoryBytes: freeMemoryOf(device, held),
        held: held.map(books.worthOf),
      })),
      requests: Array(count).fill(request),
    }),
  );
  if (outcome !== PlanOutcome.Planned) return undefined;
  return slices
    .map(({ gpu, mask, effectiveUnits }) => {
      const candidate = candidates[gpu] as Candidate;
      return placed(candidate, books.granted(candidate.device, maskOf(mask), effectiveUnits), memoryBytes);
    })
    .sort((a, b) => a.gpu - b.gpu);
}

/** The effective units of the largest slice that is free. */
export function largestOn(books: Books, candidate: Candidate): number {
  const want = { ask: { kind: "rest" }, span: 1, memoryBytes: 0 } as const;
  return chooseSlices(books, [candidate], want)?.[0]?.effectiveUnits ?? 0;
}
