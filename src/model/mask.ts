import { checkList, checkText } from "../base/arguments.ts";
import type { Span } from "../base/diagnostic.ts";
import { type InputError, inputError } from "../base/errors.ts";
import { checkInteger, checkLimit, limits } from "../base/limits.ts";
import { quote, show } from "../base/text.ts";
import type { Words } from "../core/job.ts";
import * as core from "../core/mask.ts";
import { MaskOperation, TextFault } from "../core/mask.ts";
import * as single from "../core/ring.ts";
import { NEVER_STORED, type Place, ring } from "../core/ring.ts";

const LAST_BIT = limits.maskBits - 1;

/** @internal Wraps words that came from the core, without checking or copying them. */
export let maskOf: (words: Words) => Mask;
/** @internal */
export let wordsOf: (mask: Mask) => Words;

/** Puts the mask into the ring unless it is still there. */
let placeOf: (mask: Mask) => Place;
let combined: (operation: MaskOperation, a: Mask, b: Mask) => Mask;

function notAMask(value: unknown): InputError {
  return inputError(
    "invalid-argument",
    `Expected a Mask, not ${show(value)}. Mask.parse reads one from text.`,
  );
}

/** An immutable set of unit indexes, from 0 to 4,095. Bit 0 is the least significant. */
export class Mask implements Iterable<number> {
  /**
   * Copying a result out of the ring costs more than making it. So until its words are asked for, a result holds the way
   * to make it again: `#operation` on `#words` and `#operand`. Any other mask has its own words, and no operand.
   */
  #words: Words;
  #operand: Words | undefined;
  #operation = MaskOperation.And;
  /** When and where it was last written to the ring. */
  #turn = NEVER_STORED;
  #place: Place = 0;

  // Private methods would add a member to each mask and a check to each call.
  static {
    const store = (mask: Mask): Place => {
      const place = single.store(mask.#words);
      const operand = mask.#operand;
      mask.#place = operand ? single.combine(mask.#operation, place, single.store(operand)) : place;
      mask.#turn = ring.turn;
      return mask.#place;
    };
    const copyOut = (mask: Mask): Words => {
      mask.#words = single.read(placeOf(mask));
      mask.#operand = undefined;
      return mask.#words;
    };
    const ownWords = (mask: Mask): Words => (mask.#operand === undefined ? mask.#words : copyOut(mask));
    maskOf = (words) => new Mask(words);
    wordsOf = (mask) => {
      if (typeof mask !== "object" || mask === null || !(#words in mask)) throw notAMask(mask);
      return ownWords(mask);
    };
    placeOf = (mask) => {
      try {
        if (mask.#turn >= ring.oldestTurn) return mask.#place;
      } catch {
        throw notAMask(mask);
      }
      return store(mask);
    };
    combined = (operation, a, b) => {
      const place = single.combine(operation, placeOf(a), placeOf(b));
      const { turn } = ring;
      const operand = ownWords(b);
      const result = new Mask(ownWords(a));
      result.#operand = operand;
      result.#operation = operation;
      result.#turn = turn;
      result.#place = place;
      return result;
    };
  }

  private constructor(words: Words) {
    this.#words = words;
  }

  static readonly empty: Mask = new Mask([]);

  // Building

  /** Reads ranges (`0-15,32`) or hex (`0xffff`). Blank text is the empty mask. */
  static parse(text: string): Mask {
    checkText("A mask", text);
    checkLimit("characters in a mask", text.length, limits.variableBytes);
    const parsed = core.parse(text);
    if ("words" in parsed) return new Mask(parsed.words);
    throw textError(text, parsed.fault, parsed.span);
  }

  /** Bits `first` to `last`, both included. */
  static range(first: number, last: number): Mask {
    checkInteger("The first bit", first, 0, LAST_BIT);
    checkInteger("The last bit", last, first, LAST_BIT);
    return Mask.full(first).complement(last + 1);
  }

  /** Bits 0 to `width - 1`. */
  static full(width: number): Mask {
    return Mask.empty.complement(width);
  }

  static fromIndexes(indexes: Iterable<number>): Mask {
    const words: number[] = [];
    for (const index of checkList("The indexes", indexes)) {
      const word = checkInteger("A bit", index, 0, LAST_BIT) >> 5;
      while (words.length <= word) words.push(0);
      words[word] = (words[word] ?? 0) | (1 << index);
    }
    return new Mask(words);
  }

  /** From 32-bit words, signed or unsigned. Word 0 holds bits 0 to 31, as in HIP and HSA. */
  static fromWords(words: ArrayLike<number>): Mask {
    const copy = Array.from(
      checkList("The words", words),
      (word) => checkInteger("A word", word, -(2 ** 31), 2 ** 32 - 1) | 0,
    );
    while (copy.at(-1) === 0) copy.pop();
    checkLimit("bits in a mask", copy.length * 32, limits.maskBits);
    return new Mask(copy);
  }

  static fromBigInt(value: bigint): Mask {
    if (typeof value !== "bigint" || value < 0n) {
      throw inputError("invalid-argument", `A mask must be a bigint of 0 or more, not ${show(value)}.`);
    }
    if (value >> BigInt(limits.maskBits) > 0n)
      throw inputError("limit-exceeded", `This bigint is past the limit of ${limits.maskBits} bits.`);
    return Mask.parse(`0x${value.toString(16)}`);
  }

  // Combining

  and(other: Mask): Mask {
    return combined(MaskOperation.And, this, other);
  }

  or(other: Mask): Mask {
    return combined(MaskOperation.Or, this, other);
  }

  xor(other: Mask): Mask {
    return combined(MaskOperation.Xor, this, other);
  }

  /** The bits of this mask that `other` lacks. */
  difference(other: Mask): Mask {
    return combined(MaskOperation.Difference, this, other);
  }

  /** The bits below `width` that this mask lacks. */
  complement(width: number): Mask {
    checkInteger("The width", width, 0, limits.maskBits);
    return new Mask(single.read(single.complement(placeOf(this), width)));
  }

  // Consulting

  count(): number {
    return single.count(placeOf(this));
  }

  isEmpty(): boolean {
    return this.#operand === undefined ? this.#words.length === 0 : single.isEmpty(this.#place);
  }

  has(bit: number): boolean {
    return Number.isInteger(bit) && (((wordsOf(this)[Math.floor(bit / 32)] ?? 0) >>> bit) & 1) === 1;
  }

  /** The lowest set bit; undefined if there is none. */
  first(): number | undefined {
    return this.isEmpty() ? undefined : single.firstBit(placeOf(this));
  }

  /** The highest set bit; undefined if there is none. */
  last(): number | undefined {
    return this.isEmpty() ? undefined : single.lastBit(placeOf(this));
  }

  /** The set bits in rising order. */
  [Symbol.iterator](): Iterator<number> {
    return core.toIndexes(wordsOf(this)).values();
  }

  // Comparing

  overlaps(other: Mask): boolean {
    const place = placeOf(other);
    // Masks that share one of their first 32 bits need no call.
    const haveWords = this.#operand === undefined && other.#operand === undefined;
    if (haveWords && ((this.#words[0] ?? 0) & (other.#words[0] ?? 0)) !== 0) return true;
    return single.overlaps(placeOf(this), place);
  }

  /** How many bits the two share. */
  overlapCount(other: Mask): number {
    return single.countShared(placeOf(this), placeOf(other));
  }

  /** The empty mask is a subset of every mask. */
  isSubsetOf(other: Mask): boolean {
    return !single.leavesAnyBit(MaskOperation.Difference, placeOf(this), placeOf(other));
  }

  equals(other: Mask): boolean {
    return !single.leavesAnyBit(MaskOperation.Xor, placeOf(this), placeOf(other));
  }

  // Converting

  /** Lower case with no leading zeros. The empty mask is `0x0`. */
  toHex(): string {
    return core.toHex(wordsOf(this));
  }

  /** Such as `0-15,32`. The empty mask is the empty string. */
  toRanges(): string {
    return core.toRanges(wordsOf(this));
  }

  toBigInt(): bigint {
    return BigInt(this.toHex());
  }

  /** Word 0 holds bits 0 to 31. `length` pads with zeros, and never cuts a bit off. */
  toWords(length: number = wordsOf(this).length): Uint32Array {
    const words = new Uint32Array(
      checkInteger("The length", length, wordsOf(this).length, limits.maskBits / 32),
    );
    words.set(wordsOf(this));
    return words;
  }

  toString(): string {
    return this.toRanges();
  }

  toJSON(): string {
    return this.toHex();
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Mask(${this.toRanges()})`;
  }
}

function textError(text: string, fault: TextFault, span: Span): InputError {
  const found = span.start < span.end ? quote(text.slice(span.start, span.end)) : "the end";
  const hexHint = /^\s*\d*[a-f][\da-f]*\s*$/i.test(text) ? " Hex needs a leading 0x." : "";
  const reasons: Record<TextFault, string> = {
    [TextFault.ExpectedNumber]: `expected a bit number, found ${found}.${hexHint}`,
    [TextFault.ExpectedComma]: `expected a comma, found ${found}.${hexHint}`,
    [TextFault.ExpectedHexDigit]: `expected a hex digit, found ${found}.`,
    [TextFault.BackwardRange]: `the range ${found} runs backwards.`,
    [TextFault.TooWide]: `${found} is past the limit of ${limits.maskBits} bits.`,
  };
  const code = fault === TextFault.TooWide ? "limit-exceeded" : "invalid-mask";
  return inputError(code, `Mask ${quote(text)}, character ${span.start + 1}: ${reasons[fault]}`, { span });
}
