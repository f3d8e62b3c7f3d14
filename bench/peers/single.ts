// One call at a time, over enough masks that no branch can be learnt. Each library has loops of its own,
// because the engine would compile a shared one for none of them.
import { Mask } from "coremask";
import FastBitSet from "fastbitset";
import { TypedFastBitSet } from "typedfastbitset";
import { countBigInt, type MaskSet, maskSets } from "./masks.ts";
import { inProcess, type Race, type Runner } from "./race.ts";

const CALLS = 1000;

type Runners = Record<"and" | "count" | "overlap", Runner>;

interface Loops<Bitset> {
  and(sets: Bitset[], out: Bitset[]): void;
  count(sets: Bitset[], out: number[]): void;
  overlap(sets: Bitset[], out: boolean[]): void;
}

function runners<Bitset>(
  name: string,
  sets: Bitset[],
  indexes: (set: Bitset) => number[],
  loops: Loops<Bitset>,
): Runners {
  const [results, counts, overlaps]: [Bitset[], number[], boolean[]] = [[], [], []];
  return {
    and: inProcess(
      name,
      () => loops.and(sets, results),
      () => results.map(indexes),
    ),
    count: inProcess(
      name,
      () => loops.count(sets, counts),
      () => counts,
    ),
    overlap: inProcess(
      name,
      () => loops.overlap(sets, overlaps),
      () => overlaps,
    ),
  };
}

function ours(masks: Mask[]): Runners {
  const loops: Loops<Mask> = {
    and(sets, out) {
      for (let at = 1; at < sets.length; at++) out[at - 1] = (sets[at] as Mask).and(sets[at - 1] as Mask);
    },
    count(sets, out) {
      for (let at = 1; at < sets.length; at++) out[at - 1] = (sets[at] as Mask).count();
    },
    overlap(sets, out) {
      for (let at = 1; at < sets.length; at++)
        out[at - 1] = (sets[at] as Mask).overlaps(sets[at - 1] as Mask);
    },
  };
  return runners("coremask", masks, (mask) => [...mask], loops);
}

const plain = (masks: Mask[]): Runners =>
  runners(
    "fastbitset",
    masks.map((mask) => new FastBitSet(mask)),
    (set) => set.array(),
    {
      and(sets, out) {
        for (let at = 1; at < sets.length; at++)
          out[at - 1] = (sets[at] as FastBitSet).new_intersection(sets[at - 1] as FastBitSet);
      },
      count(sets, out) {
        for (let at = 1; at < sets.length; at++) out[at - 1] = (sets[at] as FastBitSet).size();
      },
      overlap(sets, out) {
        for (let at = 1; at < sets.length; at++)
          out[at - 1] = (sets[at] as FastBitSet).intersects(sets[at - 1] as FastBitSet);
      },
    },
  );

const typed = (masks: Mask[]): Runners =>
  runners(
    "typedfastbitset",
    masks.map((mask) => new TypedFastBitSet(mask)),
    (set) => set.array(),
    {
      and(sets, out) {
        for (let at = 1; at < sets.length; at++)
          out[at - 1] = (sets[at] as TypedFastBitSet).new_intersection(sets[at - 1] as TypedFastBitSet);
      },
      count(sets, out) {
        for (let at = 1; at < sets.length; at++) out[at - 1] = (sets[at] as TypedFastBitSet).size();
      },
      overlap(sets, out) {
        for (let at = 1; at < sets.length; at++)
          out[at - 1] = (sets[at] as TypedFastBitSet).intersects(sets[at - 1] as TypedFastBitSet);
      },
    },
  );

const big = (masks: Mask[]): Runners =>
  runners(
    "bigint",
    masks.map((mask) => mask.toBigInt()),
    (set) => [...Mask.fromBigInt(set)],
    {
      and(sets, out) {
        for (let at = 1; at < sets.length; at++)
          out[at - 1] = (sets[at] as bigint) & (sets[at - 1] as bigint);
      },
      count(sets, out) {
        for (let at = 1; at < sets.length; at++) out[at - 1] = countBigInt(sets[at] as bigint);
      },
      overlap(sets, out) {
        for (let at = 1; at < sets.length; at++)
          out[at - 1] = ((sets[at] as bigint) & (sets[at - 1] as bigint)) !== 0n;
      },
    },
  );

function races({ title, masks, probe }: MaskSet): Race[] {
  const all = [probe, ...masks];
  const [own, peers] = [ours(all), [plain(all), typed(all), big(all)]];
  return (["and", "count", "overlap"] as const).map((operation) => ({
    work: `${operation}, ${title}`,
    items: masks.length,
    ours: own[operation],
    peers: peers.map((peer) => peer[operation]),
  }));
}

export const single = (calls = CALLS): Race[] => maskSets(calls).flatMap(races);
