// Spreads the ranks of one job over GPUs.

import type { Books, Candidate, Holder, PlacedSlice } from "../../driver/launcher.ts";
import type { Rank } from "../../input/rank.ts";
import { chooseSlices, isFree, largestOn, type Want } from "./lease.ts";

/** Each rank in turn goes where it would get most. Returns how many each GPU has. */
function ranksPerGpu(books: Books, candidates: readonly Candidate[], size: number): number[] {
  const gpus = candidates.map((candidate) => ({ room: largestOn(books, candidate), ranks: 0 }));
  const offer = ({ room, ranks }: (typeof gpus)[number]): number => room / (ranks + 1);
  for (let left = size; left > 0; left--)
    gpus.reduce((best, gpu) => (offer(gpu) > offer(best) ? gpu : best)).ranks++;
  return gpus.map(({ ranks }) => ranks);
}

/**
 * Every rank divides what other jobs leave in the same way, and takes its own part, so the order in which they come
 * and go does not matter. If other leases have changed meanwhile, a rank shares out what is free now.
 */
export function chooseForRank(
  books: Books,
  candidates: readonly Candidate[],
  want: Want,
  rank: Rank,
): PlacedSlice[] | undefined {
  if (candidates.length === 0) return undefined;
  const partOf = (gpus: readonly Candidate[], index: number, size: number): PlacedSlice[] | undefined => {
    let position = index;
    for (const [at, count] of ranksPerGpu(books, gpus, size).entries()) {
      if (position < count) {
        const slice = chooseSlices(books, gpus.slice(at, at + 1), want, count)?.[position];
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
  const { index, size, peers = size } = rank;
  return (
    partOf(withoutJob, index % peers, peers) ??
    // A peer may have come to the same part, or another job may have the same name, as under MPICH, which gives none.
    (want.ask.kind === "rest"
      ? partOf(candidates, 0, peers - (siblings % peers))
      : chooseSlices(books, candidates, want))
  );
}
