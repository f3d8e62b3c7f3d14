import { plural } from "../base/text.ts";
import { Mask } from "../model/mask.ts";

const LONGEST_RANGES = 40;

/** A mask's ranges, cut short where they would swamp a message. */
function briefRanges(mask: Mask): string {
  const ranges = mask.toRanges();
  return ranges.length > LONGEST_RANGES
    ? `${ranges.slice(0, ranges.lastIndexOf(",", LONGEST_RANGES))},...`
    : ranges;
}

/** "die 7", "dies 4-7". */
export function named(noun: string, ids: Mask): string {
  return `${plural(noun, ids.count())} ${briefRanges(ids)}`;
}

/** Says how far ids go: "the GPU has CUs 0-103". */
export function idsUpTo(noun: string, count: number): string {
  if (count === 0) return `no ${noun}`;
  return count === 1 ? `only ${noun} 0` : `${noun}s 0-${count - 1}`;
}

/** "GPU 0", "GPUs 0-3": those of a section, or of a finding. */
export function namedGpus(gpus: readonly { readonly index: number }[]): string {
  return named("GPU", Mask.fromIndexes(gpus.map(({ index }) => index)));
}
