// Single operations work on two fixed registers, A and B, so that a call allocates nothing.
// Each takes the number of words that the host stored in them.
import { MAX_MASK_BITS, MAX_MASK_WORDS } from "../abi/limits";
import { MaskOperation } from "../abi/mask";
import { Status } from "../abi/status";
import {
  combine,
  countBits,
  countShared,
  isOperation,
  lastBit,
  leavesAnyBit,
  nextBit,
  setRange,
  significantWords,
  wordsFor,
} from "./words";

const A = memory.data(MAX_MASK_WORDS * 8, 16);
const B = A + MAX_MASK_WORDS * 4;

/** The address of A. B follows it, `MAX_MASK_WORDS` words further on. */
export function registerAddress(): usize {
  return A;
}

function fits(words: i32): bool {
  return <u32>words <= <u32>MAX_MASK_WORDS;
}

/** Pads the shorter register with zeros, and returns the length of both. */
function levelRegisters(wordsA: i32, wordsB: i32): i32 {
  for (let index = wordsA; index < wordsB; index++) store<u32>(A + (index << 2), 0);
  for (let index = wordsB; index < wordsA; index++) store<u32>(B + (index << 2), 0);
  return max(wordsA, wordsB);
}

/** A becomes A combined with B. Returns its length without high zero words. */
export function registerCombine(operation: MaskOperation, wordsA: i32, wordsB: i32): i32 {
  if (!isOperation(operation) || !fits(wordsA) || !fits(wordsB)) return Status.BadArgument;
  const words = levelRegisters(wordsA, wordsB);
  combine(operation, A, A, B, words);
  return significantWords(A, words);
}

/** 1 if combining A with B would leave any bit, else 0. */
export function registerTest(operation: MaskOperation, wordsA: i32, wordsB: i32): i32 {
  if (!isOperation(operation) || !fits(wordsA) || !fits(wordsB)) return Status.BadArgument;
  return <i32>leavesAnyBit(operation, A, B, levelRegisters(wordsA, wordsB));
}

/** A becomes the bits below `width` that it lacked. Returns its length without high zero words. */
export function registerComplement(words: i32, width: i32): i32 {
  if (!fits(words) || <u32>width > <u32>MAX_MASK_BITS) return Status.BadArgument;
  const length = wordsFor(width);
  memory.fill(B, 0, length << 2);
  if (width > 0) setRange(B, 0, width - 1);
  levelRegisters(words, length);
  combine(MaskOperation.Difference, A, B, A, length);
  return significantWords(A, length);
}

export function registerCount(words: i32): i32 {
  return fits(words) ? countBits(A, words) : Status.BadArgument;
}

/** Counts the bits that the first `words` words of A and B share. */
export function registerCountShared(words: i32): i32 {
  return fits(words) ? countShared(A, B, words) : Status.BadArgument;
}

/** One more than A's lowest set bit from `from` on; 0 if there is none. */
export function registerNext(words: i32, from: i32): i32 {
  return fits(words) && from >= 0 ? nextBit(A, words, from) + 1 : Status.BadArgument;
}

/** One more than A's highest set bit; 0 if it is empty. */
export function registerWidth(words: i32): i32 {
  return fits(words) ? lastBit(A, words) + 1 : Status.BadArgument;
}
