// One call at a time, over enough masks that no branch can be learnt. Each library has loops of its own,
// because the engine would compile a shared one for none of them.
import type { Mask } from "coremask";
import FastBitSet from "fastbitset";
import { TypedFastBitSet } from "typedfastbitset";
import { countBigInt, type MaskSet, maskSets } from "./masks.ts";
import { inProcess, type Race, type Runner } from "./race.ts";

const CALLS = 1000;

type Runners = Record<"and" | "count" | "overlap", Runner>;

interface Loops<Bitset> {
  /** It counts the bits of each result, which could otherwise be left to be worked out later. */
  and(sets: Bitset[], out: number[]): void;
  count(sets: Bitset[], out: number[]): void;
  overlap(sets: Bitset[], out: boolean[]): void;
}

function runners<Bitset>(name: string, sets: Bitset[], loops: Loops<Bitset>): Runners {
  const runner = <Answer>(loop: (sets: Bitset[], out: Answer[]) => void): Runner => {
    const out: Answer[] = [];
    return inProcess(
      name,
      () => loop(sets, out),
      () => out,
    );
  };
  return { and: runner(loops.and), count: runner(loops.count), overlap: runner(loops.overlap) };
}

function ours(masks: Mask[]): Runners {
  const loops: Loops<Mask> = {
    and(sets, out) {
      for (let at = 1; at < sets.length; at++)
        out[at - 1] = (sets[at] as Mask).and(sets[at - 1] as Mask).count();
    },
    count(sets, out) {
      for (let at = 1; at < sets.length; at++) out[at - 1] = (sets[at] as Mask).count();
    },
    overlap(sets, out) {
      for (let at = 1; at < sets.length; at++)
        out[at - 1] = (sets[at] as Mask).overlaps(sets[at - 1] as Mask);
    },
  };
  return runners("coremask", masks, loops);
}

const plain = (masks: Mask[]): Runners =>
  runners(
    "fastbitset",
    masks.map((mask) => new FastBitSet(mask)),
    {
      and(sets, out) {
        for (let at = 1; at < sets.length; at++)
          out[at - 1] = (sets[at] as FastBitSet).new_intersection(sets[at - 1] as FastBitSet).size();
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
    {
      and(sets, out) {
        for (let at = 1; at < sets.length; at++)
          out[at - 1] = (sets[at] as TypedFastBitSet)
            .new_intersection(sets[at - 1] as TypedFastBitSet)
            .size();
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
    {
      and(sets, out) {
        for (let at = 1; at < sets.length; at++)
          out[at - 1] = countBigInt((sets[at] as bigint) & (sets[at - 1] as bigint));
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
