// Which GPUs a lease goes on, and which slice of each.

import { NOISE } from "../../base/numbers.ts";
import { groupAlike } from "../../base/values.ts";
import type { Books, Candidate, Holder, LeaseAsk, LeasedSlice, PlacedSlice } from "../../driver/launcher.ts";
import type { Rank } from "../../input/rank.ts";
import { Mask } from "../../model/mask.ts";
import { LEAST_KEPT } from "./share.ts";

export function largestOn(books: Books, candidate: Candidate): number {
  return books.carve(candidate, { kind: "rest" }, 1)?.[0]?.effectiveUnits ?? 0;
}

export const capacityOf = (books: Books, candidate: Candidate): number =>
  largestOn(books, { ...candidate, held: [] });

/** What the free units would be worth if they were together. Those beyond a device's effective ones are worth nothing. */
export function freeWorth(books: Books, candidate: Candidate): number {
  const { device, held } = candidate;
  const unclaimed = held.reduce(
    (left, { effectiveUnits }) => left - effectiveUnits,
    capacityOf(books, candidate),
  );
  return Math.max(0, Math.min(unclaimed, books.freeFraction(device, held) * device.units));
}

/** The first `span` GPUs of one model on which the ask fits. */
function firstFit(
  books: Books,
  candidates: readonly Candidate[],
  ask: LeaseAsk,
  span: number,
): PlacedSlice[] | undefined {
  for (const model of groupAlike(candidates, ({ device }) => [device.name, device.units])) {
    const slices: PlacedSlice[] = [];
    for (const candidate of model) {
      const [slice] = books.carve(candidate, ask, 1) ?? [];
      if (slice !== undefined && slices.push(slice) === span) return slices;
    }
  }
  return undefined;
}

/** For a share that is within what the GPU has left, but finds no shape there. */
function roundedToFit(
  books: Books,
  candidates: readonly Candidate[],
  fraction: number,
  span: number,
): PlacedSlice[] | undefined {
  const askedOn = (candidate: Candidate): number => fraction * capacityOf(books, candidate);
  const roomy = candidates.filter((candidate) => freeWorth(books, candidate) + NOISE >= askedOn(candidate));
  const slices = chooseSlices(books, roomy, { kind: "rest" }, span);
  const isNear = (slice: PlacedSlice): boolean =>
    slice.effectiveUnits >= LEAST_KEPT * askedOn({ ...slice, held: [] });
  return slices?.every(isNear) ? slices : undefined;
}

/** Fills the fullest GPUs first, so that whole ones stay free. `rest` takes the emptiest. */
export function chooseSlices(
  books: Books,
  candidates: readonly Candidate[],
  ask: LeaseAsk,
  span: number,
): PlacedSlice[] | undefined {
  const room = (candidate: Candidate): number =>
    ask.kind === "rest" ? -largestOn(books, candidate) : books.freeFraction(candidate.device, candidate.held);
  const ordered = candidates
    .map((candidate) => ({ ...candidate, room: room(candidate) }))
    .sort((a, b) => a.room - b.room);
  let slices = firstFit(books, ordered, ask, span);
  if (slices !== undefined && ask.kind === "rest" && span > 1) {
    const units = Math.min(...slices.map(({ effectiveUnits }) => effectiveUnits));
    slices = firstFit(books, ordered, { kind: "units", units }, span);
  }
  if (slices === undefined && ask.kind === "share") slices = roundedToFit(books, ordered, ask.fraction, span);
  return slices?.sort((a, b) => a.gpu - b.gpu);
}

/** Each rank in turn goes where it would get most. Returns how many each GPU has. */
function ranksPerGpu(books: Books, candidates: readonly Candidate[], size: number): number[] {
  const gpus = candidates.map((candidate) => ({ room: largestOn(books, candidate), ranks: 0 }));
  const offer = ({ room, ranks }: (typeof gpus)[number]): number => room / (ranks + 1);
  for (let left = size; left > 0; left--)
    gpus.reduce((best, gpu) => (offer(gpu) > offer(best) ? gpu : best)).ranks++;
  return gpus.map(({ ranks }) => ranks);
}

function isFree(books: Books, { device, held }: Candidate, slice: LeasedSlice): boolean {
  if (slice.mask === null) {
    return 1 - books.freeFraction(device, [slice]) <= books.freeFraction(device, held) + NOISE;
  }
  const mask = Mask.parse(slice.mask);
  return held.every((other) => !mask.overlaps(Mask.parse(other.mask ?? "")));
}

/**
 * Every rank divides what other jobs leave in the same way, and takes its own part, so the order in which they come
 * and go does not matter. If other leases have changed meanwhile, a rank shares out what is free now.
 */
export function chooseForRank(
  books: Books,
  candidates: readonly Candidate[],
  ask: LeaseAsk,
  rank: Rank,
): PlacedSlice[] | undefined {
  if (candidates.length === 0) return undefined;
  const partOf = (gpus: readonly Candidate[], index: number, size: number): PlacedSlice[] | undefined => {
    let position = index;
    for (const [at, count] of ranksPerGpu(books, gpus, size).entries()) {
      if (position < count) {
        const slice = books.carve(gpus[at] as Candidate, ask, count)?.[position];
        return slice && isFree(books, candidates[at] as Candidate, slice) ? [slice] : undefined;
      }
      position -= count;
    }
    return undefined;
  };
  const isSibling = ({ job }: Holder): boolean => job === rank.job;
  const withoutJob = candidates.map((gpu) => ({
    ...gpu,
    held: gpu.held.filter((slice) => !isSibling(slice)),
  }));
  const siblings = candidates.flatMap(({ held }) => held.filter(isSibling)).length;
  return (
    partOf(withoutJob, rank.index, rank.size) ??
    // Another job may have the same name, as under MPICH, which gives none.
    (ask.kind === "rest"
      ? partOf(candidates, 0, rank.size - (siblings % rank.size))
      : chooseSlices(books, candidates, ask, 1))
  );
}
