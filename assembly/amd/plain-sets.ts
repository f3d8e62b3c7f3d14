// A short cut through `HSA_CU_MASK` as programs write it, such as `0:0-7,32-39;1:8`. It decides nothing about other text.
import { LANE_BYTES } from "../abi/mask";
import { byteAt } from "../c-text";
import { Char, isDigit } from "../characters";
import { extendResult, shortenResult, writeInt } from "../job";
import { lanesFor, setRange, significantWords, wordsFor } from "../mask/words";

/** Of a set in the result: one GPU, its id, the mask's length, and after the mask four offsets. */
const HEAD_BYTES = 12;
const TAIL_BYTES = 16;
const MOST_DIGITS = 4;

/** For each pair of digit counts, a shuffle that aligns the two numbers of `12-345` to the right in four bytes each. */
const alignments = memory.data((MOST_DIGITS + 1) * (MOST_DIGITS + 1) * 8, 8);
let hasAlignments = false;

function alignmentFor(firstDigits: i32, lastDigits: i32): usize {
  return alignments + (firstDigits * (MOST_DIGITS + 1) + lastDigits) * 8;
}

/** With no second number, the first stands for both. A byte of 255 selects 0. */
function makeAlignments(): void {
  for (let first = 1; first <= MOST_DIGITS; first++) {
    for (let last = 0; last <= MOST_DIGITS; last++) {
      for (let back = 0; back < MOST_DIGITS; back++) {
        const ofFirst = back < first ? first - 1 - back : 255;
        store<u8>(alignmentFor(first, last) + 3 - back, ofFirst);
        store<u8>(
          alignmentFor(first, last) + 7 - back,
          last === 0 ? ofFirst : back < last ? first + last - back : 255,
        );
      }
    }
  }
  hasAlignments = true;
}

/**
 * Reads the CUs of one set into `mask`, which is zeroed. Returns the address of the semicolon that ends them, or 0 unless
 * they rise and are all below `cus`.
 */
function readCus(at: usize, mask: usize, cus: u32): usize {
  const zero = i8x16.splat(<i8>Char.Zero);
  const nine = i8x16.splat(9);
  const weights = i16x8(1000, 100, 10, 1, 1000, 100, 10, 1);
  let least: u32 = 0;
  while (true) {
    const digits = i8x16.sub(v128.load(at), zero);
    const others = ~i8x16.bitmask(i8x16.le_u(digits, nine));
    const firstDigits = ctz(others);
    let length = firstDigits;
    let lastDigits = 0;
    if (<u32>(firstDigits - 1) >= <u32>MOST_DIGITS) return 0;
    if (load<u8>(at + firstDigits) === Char.Minus) {
      length = ctz(others & (others - 1));
      lastDigits = length - firstDigits - 1;
      if (<u32>(lastDigits - 1) >= <u32>MOST_DIGITS) return 0;
    }
    const aligned = i8x16.swizzle(
      digits,
      v128.load64_zero(inline.always(alignmentFor(firstDigits, lastDigits))),
    );
    const parts = i32x4.dot_i16x8_s(i16x8.extend_low_i8x16_u(aligned), weights);
    const both = <u64>(
      i64x2.extract_lane(i32x4.extadd_pairwise_i16x8_u(i16x8.narrow_i32x4_s(parts, parts)), 0)
    );
    const first = <u32>both;
    const last = <u32>(both >> 32);
    if (first < least || last < first || last >= cus) return 0;
    inline.always(setRange(mask, first, last));
    least = last + 1;
    at += length + 1;
    const separator = load<u8>(at - 1);
    if (separator !== Char.Comma) return separator === Char.Semicolon ? at - 1 : 0;
  }
}

/**
 * Writes the result of `amdReadHsaCuMask`, if each set names one GPU and the GPUs rise. Otherwise it returns false, and
 * what it wrote is void.
 */
export function readPlainSets(input: usize, bytes: i32, gpus: u32, cus: u32): bool {
  if (!hasAlignments) makeAlignments();
  // The copy ends as every other set does, and has room for a vector to be loaded from its last byte.
  const text = heap.alloc(bytes + 1 + 16);
  memory.copy(text, input, bytes);
  v128.store(text + bytes, i8x16.splat(<i8>Char.Semicolon));
  store<u8>(text + bytes, Char.Semicolon, 16);
  const maskBytes = lanesFor(wordsFor(cus)) * LANE_BYTES;
  for (let start = 0, leastGpu: u32 = 0; start <= bytes; ) {
    let gpu: u32 = 0;
    let colon = start;
    for (; isDigit(byteAt(text, colon)) && gpu < gpus; colon++)
      gpu = gpu * 10 + byteAt(text, colon) - Char.Zero;
    if (colon === start || byteAt(text, colon) !== Char.Colon || gpu < leastGpu || gpu >= gpus) return false;
    const mask = extendResult(HEAD_BYTES + maskBytes + TAIL_BYTES) + HEAD_BYTES;
    for (let at = 0; at < maskBytes; at += LANE_BYTES) v128.store(mask + at, i32x4.splat(0));
    const semicolon = readCus(text + colon + 1, mask, cus);
    if (semicolon === 0) return false;
    const end = <i32>(semicolon - text);
    const words = significantWords(mask, wordsFor(cus));
    store<i32>(mask - HEAD_BYTES, 1);
    store<i32>(mask - HEAD_BYTES, gpu, 4);
    store<i32>(mask - HEAD_BYTES, words, 8);
    v128.store(mask + words * 4, i32x4(start, colon, colon + 1, end));
    shortenResult(maskBytes - words * 4);
    leastGpu = gpu + 1;
    start = end + 1;
  }
  writeInt(0);
  return true;
}
