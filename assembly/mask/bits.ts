import { MAX_MASK_WORDS } from "../abi/limits";
import { LANE_BYTES, MaskOperation } from "../abi/mask";
import { mix } from "../hash";
import { extendResult, readInt, writeInt } from "../job";
import { countBits, lanesFor, leavesAnyBit, nextBit, setRange, significantWords, wordsFor } from "./words";

/** A mask inside a job. In a job's input or result it is a word count, then that many words. */
export class Bits {
  readonly data: usize;
  readonly words: i32;

  constructor(width: i32) {
    const words = wordsFor(width);
    this.words = words;
    const bytes = lanesFor(words) * LANE_BYTES;
    this.data = heap.alloc(bytes);
    // `memory.fill` and `memory.copy` leave the core's code, which takes longer than a mask's few lanes.
    for (let at = 0; at < bytes; at += LANE_BYTES) v128.store(this.data + at, i32x4.splat(0));
  }

  get lanes(): i32 {
    return lanesFor(this.words);
  }

  static read(): Bits {
    const bits = new Bits(readInt(0, MAX_MASK_WORDS) << 5);
    for (let index = 0; index < bits.words; index++)
      bits.setWord(index, readInt(i32.MIN_VALUE, i32.MAX_VALUE));
    return bits;
  }

  /** Leaves out high zero words. */
  write(): void {
    const words = significantWords(this.data, this.words);
    writeInt(words);
    const out = extendResult(words << 2);
    for (let at = 0; at < words << 2; at += 4) store<u32>(out + at, load<u32>(this.data + at));
  }

  /** Zero beyond the width. */
  word(index: i32): u32 {
    assert(index >= 0);
    return index < this.words ? load<u32>(this.data + (index << 2)) : 0;
  }

  setWord(index: i32, word: u32): void {
    assert(<u32>index < <u32>this.words);
    store<u32>(this.data + (index << 2), word);
  }

  has(bit: i32): bool {
    return ((this.word(bit >> 5) >> bit) & 1) !== 0;
  }

  toggle(bit: i32): void {
    this.setWord(bit >> 5, this.word(bit >> 5) ^ (1 << bit));
  }

  /** Both ends are inclusive and must lie inside the width. Tells whether any of the bits was set before. */
  setRange(first: i32, last: i32): bool {
    assert(first >= 0 && last >> 5 < this.words);
    return setRange(this.data, first, last);
  }

  /** The lowest set bit from `from` on, or -1. */
  next(from: i32): i32 {
    assert(from >= 0);
    return nextBit(this.data, this.words, from);
  }

  union(other: Bits): Bits {
    const both = new Bits(max(this.words, other.words) << 5);
    for (let index = 0; index < both.words; index++)
      both.setWord(index, this.word(index) | other.word(index));
    return both;
  }

  overlaps(other: Bits): bool {
    return leavesAnyBit(MaskOperation.And, this.data, other.data, min(this.lanes, other.lanes));
  }

  equals(other: Bits): bool {
    for (let index = 0; index < max(this.words, other.words); index++)
      if (this.word(index) !== other.word(index)) return false;
    return true;
  }

  hash(): u64 {
    let key: u64 = 0;
    for (let index = significantWords(this.data, this.words) - 1; index >= 0; index--)
      key = mix(key + this.word(index));
    return key;
  }

  countShared(other: Bits): i32 {
    let count = 0;
    for (let index = 0; index < this.words; index++) count += popcnt(this.word(index) & other.word(index));
    return count;
  }

  count(): i32 {
    return countBits(this.data, this.lanes);
  }
}
