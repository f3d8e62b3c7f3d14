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

type Columns = readonly [counts: Uint16Array, overlaps: Uint8Array];
const columnsFor = ({ length }: readonly unknown[]): Columns => [
  new Uint16Array(length),
  new Uint8Array(length),
];
const toLists = (columns: Columns): number[][] => columns.map((column) => [...column]);

/** Like the peers, it writes into arrays that it keeps. */
function ours({ masks, probe }: MaskSet): Pick<Race, "ours" | "others"> {
  const batch = MaskBatch.from(masks);
  const [counts, overlaps] = columnsFor(masks);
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
  const [plain, plainProbe] = [masks.map((mask) => new FastBitSet(mask)), new FastBitSet(probe)];
  const [typed, typedProbe] = [masks.map((mask) => new TypedFastBitSet(mask)), new TypedFastBitSet(probe)];
  const [big, bigProbe] = [masks.map((mask) => mask.toBigInt()), probe.toBigInt()];
  const loops = {
    fastbitset([counts, overlaps]: Columns) {
      for (let at = 0; at < plain.length; at++) {
        const set = plain[at] as FastBitSet;
        counts[at] = set.size();
        overlaps[at] = Number(set.intersects(plainProbe));
      }
    },
    typedfastbitset([counts, overlaps]: Columns) {
      for (let at = 0; at < typed.length; at++) {
        const set = typed[at] as TypedFastBitSet;
        counts[at] = set.size();
        overlaps[at] = Number(set.intersects(typedProbe));
      }
    },
    bigint([counts, overlaps]: Columns) {
      for (let at = 0; at < big.length; at++) {
        const set = big[at] as bigint;
        counts[at] = countBigInt(set);
        overlaps[at] = Number((set & bigProbe) !== 0n);
      }
    },
  };
  return Object.entries(loops).map(([name, loop]) => {
    const columns = columnsFor(masks);
    return inProcess(
      name,
      () => loop(columns),
      () => toLists(columns),
    );
  });
}

/** The bits of two words, counted in parallel within each (SWAR). The last steps are shared. */
function countPair(words: Uint32Array, at: number): number {
  let a = (words[at] as number) | 0;
  let b = (words[(at + 1) | 0] as number) | 0;
  a = (a - ((a >>> 1) & 0x55555555)) | 0;
  b = (b - ((b >>> 1) & 0x55555555)) | 0;
  a = ((a & 0x33333333) + ((a >>> 2) & 0x33333333) + (b & 0x33333333) + ((b >>> 2) & 0x33333333)) | 0;
  return Math.imul(((a & 0x0f0f0f0f) + ((a >>> 4) & 0x0f0f0f0f)) | 0, 0x01010101) >>> 24;
}

/** The first is faster on dense masks, and the second on sparse ones. */
const FLAT_LOOPS = {
  "a flat Uint32Array, stopping at a shared bit"(
    words: Uint32Array,
    probe: Uint32Array,
    [counts, overlaps]: Columns,
  ) {
    for (let row = 0, at = 0; row < counts.length; row++) {
      let count = 0;
      let shared = 0;
      for (let word = 0; word < probe.length && shared === 0; word++)
        shared = (words[at + word] as number) & (probe[word] as number);
      for (const end = (at + probe.length) | 0; at < end; at = (at + 2) | 0)
        count = (count + countPair(words, at)) | 0;
      counts[row] = count;
      overlaps[row] = (shared | -shared) >>> 31;
    }
  },
  "a flat Uint32Array, without branches"(
    words: Uint32Array,
    probe: Uint32Array,
    [counts, overlaps]: Columns,
  ) {
    for (let row = 0, at = 0; row < counts.length; row++) {
      let count = 0;
      let shared = 0;
      for (let word = 0; word < probe.length; word = (word + 2) | 0, at = (at + 2) | 0) {
        shared |= (words[at] as number) & (probe[word] as number);
        shared |= (words[(at + 1) | 0] as number) & (probe[(word + 1) | 0] as number);
        count = (count + countPair(words, at)) | 0;
      }
      counts[row] = count;
      overlaps[row] = (shared | -shared) >>> 31;
    }
  },
};

function flatPeers(set: MaskSet): Runner[] {
  const stride = 2 * wordsIn(set);
  const words = Uint32Array.from(set.masks.flatMap((mask) => [...mask.toWords(stride)]));
  const probe = set.probe.toWords(stride);
  return Object.entries(FLAT_LOOPS).map(([name, loop]) => {
    const columns = columnsFor(set.masks);
    return inProcess(
      name,
      () => loop(words, probe, columns),
      () => toLists(columns),
    );
  });
}

/** Of 64 bits. */
const wordsIn = ({ width }: MaskSet): number => Math.ceil(width / 64);

/** @param packages What Debian needs to compile it. */
function peerInC(name: string, set: MaskSet, packages: string, ...flags: string[]): Runner {
  const program = `build/peer-${name.replace(/\W+/g, "-")}-${set.width}`;
  mkdirSync("build", { recursive: true });
  const popcnt = process.arch === "x64" ? ["-mpopcnt"] : [];
  const args = ["-O3", ...popcnt, "bench/peers/masks.c", "-o", program, ...flags];
  const { status, error, stderr } = spawnSync(process.env.CC ?? "cc", args, { encoding: "utf8" });
  if (status !== 0) {
    const cause = error?.message ?? stderr.split("\n")[0];
    throw new MissingPeer(`It is compiled from C: apt-get install ${packages} (${cause})`);
  }
  const input = [set.probe, ...set.masks].map((mask) => `${mask.toHex()}\n`).join("");
  const lines = (): string[] =>
    runProgram(program, [String(wordsIn(set))], input)
      .trim()
      .split("\n");
  const numbers = (line: string): number[] => line.trim().split(" ").map(Number);
  return { name, answer: () => lines().slice(1).map(numbers), time: () => Number(lines()[0]) };
}

const races =
  (peers: (set: MaskSet) => Runner[]) =>
  (masks = MASKS): Race[] =>
    maskSets(masks).map((set) => ({ work: set.title, ...ours(set), peers: peers(set) }));

export const batchJs = races(flatPeers);
export const batchBitsets = races(bitsetPeers);
export const batchC = races((set) => [peerInC("a flat loop in C", set, "gcc")]);
export const batchFixedC = races((set) => [
  peerInC("C compiled for one width", set, "gcc", `-DWORDS=${wordsIn(set)}`),
]);
export const batchHwloc = races((set) => [peerInC("hwloc", set, "gcc libhwloc-dev", "-DHWLOC", "-lhwloc")]);
