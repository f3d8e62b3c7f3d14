import type { Steps } from "./steps.ts";

/** Sorting this many takes a few milliseconds. */
const RUN = 65_536;

/** The numbers in rising order. It sorts short runs, and merges them. */
export function* sortInSteps(values: readonly number[] | Float64Array): Steps<Float64Array> {
  const { length } = values;
  let from = new Float64Array(length);
  let isSorted = true;
  for (let start = 0; start < length; start += RUN) {
    if (start > 0) yield 0;
    from.set(Float64Array.from(values.slice(start, start + RUN)).sort(), start);
    isSorted &&= start === 0 || (from[start - 1] as number) <= (from[start] as number);
  }
  let to = new Float64Array(isSorted ? 0 : length);
  for (let width = RUN; width < to.length; width *= 2) {
    for (let start = 0; start < length; start += 2 * width) {
      const [middle, end] = [Math.min(start + width, length), Math.min(start + 2 * width, length)];
      for (let at = start, left = start, right = middle; at < end; at++) {
        const isLeft = right === end || (left < middle && (from[left] as number) <= (from[right] as number));
        to[at] = from[isLeft ? left++ : right++] as number;
        if (at % RUN === 0) yield 0;
      }
    }
    [from, to] = [to, from];
  }
  return from;
}
