// Each library has a loop of its own, because the engine would compile a shared one for none of them.
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { MaskBatch } from "coremask";
import FastBitSet from "fastbitset";
import { TypedFastBitSet } from "typedfastbitset";
import { runProgram } from "../measure.ts";
import { countBigInt, type MaskSet, maskSets } from "./masks.ts";
import { inProcess, MissingPeer, type Race, type Runner } from "./race.ts";

const MASKS = 10_000;
const HWLOC_PROGRAM = "build/hwloc-peer";

type Columns = readonly [counts: Uint16Array, overlaps: Uint8Array];
const toLists = (columns: Columns): number[][] => columns.map((column) => [...column]);

/** Like the peers, it writes into arrays that it keeps. */
function ours({ masks, probe }: MaskSet): Pick<Race, "ours" | "others"> {
  const batch = MaskBatch.from(masks);
  const [counts, overlaps] = [new Uint16Array(masks.length), new Uint8Array(masks.length)];
  const allocating = (): Columns => [batch.counts(), batch.overlaps(probe)];
  return {
    ours: inProcess(
      "coremask",
      (): Columns => [batch.counts(counts), batch.overlaps(probe, overlaps)],
      toLists,
    ),
    others: [inProcess("into new arrays", allocating, toLists)],
  };
}

function bitsetPeers({ masks, probe }: MaskSet): Runner[] {
  const [counts, overlaps] = [new Uint16Array(masks.length), new Uint8Array(masks.length)];
  const answer = (): number[][] => {
    const lists = toLists([counts, overlaps]);
    for (const column of [counts, overlaps]) column.fill(0);
    return lists;
  };
  const [plain, plainProbe] = [masks.map((mask) => new FastBitSet(mask)), new FastBitSet(probe)];
  const [typed, typedProbe] = [masks.map((mask) => new TypedFastBitSet(mask)), new TypedFastBitSet(probe)];
  const [big, bigProbe] = [masks.map((mask) => mask.toBigInt()), probe.toBigInt()];
  const loops = {
    fastbitset() {
      for (let at = 0; at < plain.length; at++) {
        const set = plain[at] as FastBitSet;
        counts[at] = set.size();
        overlaps[at] = Number(set.intersects(plainProbe));
      }
    },
    typedfastbitset() {
      for (let at = 0; at < typed.length; at++) {
        const set = typed[at] as TypedFastBitSet;
        counts[at] = set.size();
        overlaps[at] = Number(set.intersects(typedProbe));
      }
    },
    bigint() {
      for (let at = 0; at < big.length; at++) {
        const set = big[at] as bigint;
        counts[at] = countBigInt(set);
        overlaps[at] = Number((set & bigProbe) !== 0n);
      }
    },
  };
  return Object.entries(loops).map(([name, loop]) => inProcess(name, loop, answer));
}

function compileHwlocPeer(): void {
  mkdirSync("build", { recursive: true });
  const args = ["-O2", "bench/peers/hwloc.c", "-o", HWLOC_PROGRAM, "-lhwloc"];
  const { status, error, stderr } = spawnSync(process.env.CC ?? "cc", args, { encoding: "utf8" });
  if (status === 0) return;
  const cause = error?.message ?? stderr.split("\n")[0];
  throw new MissingPeer(`It needs hwloc and a C compiler: apt-get install gcc libhwloc-dev (${cause})`);
}

function hwlocPeer({ masks, probe }: MaskSet): Runner {
  const input = [probe, ...masks].map((mask) => `${mask.toHex()}\n`).join("");
  const lines = (): number[][] =>
    runProgram(HWLOC_PROGRAM, [], input)
      .trim()
      .split("\n")
      .map((line) => line.trim().split(" ").map(Number));
  return { name: "hwloc", answer: () => lines().slice(1), time: () => Number(lines()[0]) };
}

const races = (masks: number, peers: (set: MaskSet) => Runner[]): Race[] =>
  maskSets(masks).map((set) => ({ work: set.title, ...ours(set), peers: peers(set) }));

export const batchJs = (masks = MASKS): Race[] => races(masks, bitsetPeers);

export function batchC(masks = MASKS): Race[] {
  compileHwlocPeer();
  return races(masks, (set) => [hwlocPeer(set)]);
}
