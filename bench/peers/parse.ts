import { amd, Mask } from "coremask";
import { inProcess, type Race, type Runner, WIDTHS } from "./race.ts";
import { scanHsaCuMask } from "./scanner.ts";

const GPUS = 8;
const CALLS = 100;

/** An ordinary parser: it checks each id, and hands the ranges of a set's CUs to `collect`. */
function splitParser<Cus>(cus: number, collect: (ranges: number[][]) => Cus) {
  const rangesOf = (list: string, limit: number): number[][] =>
    list.split(",").map((item) => {
      const [first = Number.NaN, last = first] = item.split("-").map(Number);
      if (!(first >= 0 && first <= last && last < limit)) throw new Error(`Bad range: ${item}`);
      return [first, last];
    });
  return (text: string): Map<number, Cus> => {
    const masks = new Map<number, Cus>();
    for (const set of text.split(";")) {
      const [gpuList = "", cuList = ""] = set.split(":");
      const mask = collect(rangesOf(cuList, cus));
      for (const [first = 0, last = 0] of rangesOf(gpuList, GPUS))
        for (let gpu = first; gpu <= last; gpu++) masks.set(gpu, mask);
    }
    return masks;
  };
}

function toBigInt(ranges: number[][]): bigint {
  let mask = 0n;
  for (const [first = 0, last = 0] of ranges) mask |= (2n << BigInt(last)) - (1n << BigInt(first));
  return mask;
}

function toWords(ranges: number[][], cus: number): number[] {
  const words = new Array<number>(Math.ceil(cus / 32)).fill(0);
  for (const [first = 0, last = 0] of ranges)
    for (let cu = first; cu <= last; cu++) (words[cu >> 5] as number) |= 1 << cu;
  return words;
}

/** A quarter of each GPU, as a plan gives it: one engine on each of eight dies, which is 8 bits in every 32. */
function valueFor(cus: number): string {
  const sets = Array.from({ length: GPUS }, (_, gpu) => {
    const bits = [...Mask.full(cus)].filter((bit) => (bit >> 3) % 4 === gpu % 4);
    return `${gpu}:${Mask.fromIndexes(bits).toRanges()}`;
  });
  return sets.join(";");
}

function runner<Cus>(
  name: string,
  read: (text: string) => Map<number, Cus>,
  toMask: (cus: Cus) => Mask,
  cus: number,
): Runner {
  // Reading the environment gives a flat string, as this does.
  const text = Buffer.from(valueFor(cus)).toString();
  const results: Map<number, Cus>[] = [];
  const readAll = () => {
    for (let call = 0; call < CALLS; call++) results[call] = read(text);
    return results;
  };
  return inProcess(name, readAll, (all) =>
    all.map((masks) => Array.from(masks, ([gpu, mask]) => [gpu, toMask(mask).toHex()])),
  );
}

const races = (peers: (cus: number) => Runner[]) => (): Race[] =>
  WIDTHS.map((cus) => {
    const host = { gpus: GPUS, cus };
    return {
      work: `${cus} bits, ${valueFor(cus).length} characters`,
      items: CALLS,
      ours: runner("coremask", (text) => amd.readHsaCuMask(text, host).masks, Mask.from, cus),
      peers: peers(cus),
    };
  });

export const parse = races((cus) => [
  runner("a scanner", (text) => scanHsaCuMask(text, GPUS, cus), Mask.fromWords, cus),
]);

export const parseBySplitting = races((cus) => [
  runner(
    "split() to words",
    splitParser(cus, (ranges) => toWords(ranges, cus)),
    Mask.fromWords,
    cus,
  ),
  runner("split() to bigint", splitParser(cus, toBigInt), Mask.fromBigInt, cus),
]);
