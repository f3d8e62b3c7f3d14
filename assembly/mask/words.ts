// Kernels over runs of 32-bit words, lowest bit first. Those that take `lanes` go 128 bits at a time.
// They count in two halves, because scalar popcnt is two to three times as fast as the SIMD one.
import { LANE_BYTES, MaskOperation } from "../abi/mask";

export function combineLanes(operation: MaskOperation, a: v128, b: v128): v128 {
  if (operation === MaskOperation.And) return v128.and(a, b);
  if (operation === MaskOperation.Or) return v128.or(a, b);
  return operation === MaskOperation.Xor ? v128.xor(a, b) : v128.andnot(a, b);
}

export function isOperation(operation: i32): bool {
  return <u32>operation <= <u32>MaskOperation.Difference;
}

/** `target` may be `a` or `b`. */
export function combine(operation: MaskOperation, target: usize, a: usize, b: usize, lanes: u32): void {
  for (let at: usize = 0; at < lanes * LANE_BYTES; at += LANE_BYTES) {
    v128.store(target + at, inline.always(combineLanes(operation, v128.load(a + at), v128.load(b + at))));
  }
}

export function countBits(a: usize, lanes: u32): i32 {
  let count: u64 = 0;
  for (const end = a + lanes * LANE_BYTES; a < end; a += LANE_BYTES)
    count += popcnt(load<u64>(a)) + popcnt(load<u64>(a, 8));
  return <i32>count;
}

/** Whether combining `a` and `b` would leave any bit. Overlap, subset and equality are all this question. */
export function leavesAnyBit(operation: MaskOperation, a: usize, b: usize, lanes: u32): bool {
  for (let at: usize = 0; at < lanes * LANE_BYTES; at += LANE_BYTES) {
    if (v128.any_true(inline.always(combineLanes(operation, v128.load(a + at), v128.load(b + at)))))
      return true;
  }
  return false;
}

/** The length without high zero words. */
export function significantWords(a: usize, words: i32): i32 {
  let length = words;
  while (length > 0 && load<u32>(a + ((length - 1) << 2)) === 0) length--;
  return length;
}

/** The lowest set bit from `from` on, or -1. */
export function nextBit(a: usize, words: i32, from: i32): i32 {
  for (let index = from >> 5; index < words; index++) {
    const word = load<u32>(a + (index << 2)) & (index === from >> 5 ? u32.MAX_VALUE << from : u32.MAX_VALUE);
    if (word !== 0) return (index << 5) + <i32>ctz(word);
  }
  return -1;
}

/** The highest set bit, or -1. */
export function lastBit(a: usize, words: i32): i32 {
  const length = significantWords(a, words);
  return length === 0 ? -1 : (length << 5) - 1 - <i32>clz(load<u32>(a + ((length - 1) << 2)));
}

/** Sets bits `first` to `last` inclusive, and tells whether any was set before. */
export function setRange(a: usize, first: i32, last: i32): bool {
  const lastAt = a + ((last >> 5) << 2);
  let at = a + ((first >> 5) << 2);
  let bits = u32.MAX_VALUE << first;
  let before: u32 = 0;
  for (; at < lastAt; at += 4) {
    before |= load<u32>(at) & bits;
    store<u32>(at, load<u32>(at) | bits);
    bits = u32.MAX_VALUE;
  }
  bits &= u32.MAX_VALUE >> (31 - (last & 31));
  before |= load<u32>(at) & bits;
  store<u32>(at, load<u32>(at) | bits);
  return before !== 0;
}

export function wordsFor(bits: i32): i32 {
  return (bits + 31) >> 5;
}

export function lanesFor(words: i32): i32 {
  return (words + 3) >> 2;
}
