import { checkList, checkText } from "../base/arguments.ts";
import type { Span } from "../base/diagnostic.ts";
import { type InputError, inputError, invalidArgument } from "../base/errors.ts";
import { checkInteger, checkLimit, limits } from "../base/limits.ts";
import { quote, show } from "../base/text.ts";
import type { Words } from "../core/job.ts";
import * as core from "../core/mask.ts";
import { MaskOperation, TextFault } from "../core/mask.ts";

const LAST_BIT = limits.maskBits - 1;

/** TypeScript's `private` does not stop JavaScript from calling a constructor. */
const TRUSTED = /* @__PURE__ */ Symbol();

/** @internal Freezes and wraps words that came from the core, without checking or copying them. */
export let maskOf: (words: Words) => Mask;

/** @internal Whether it is a `Mask`, or what `structuredClone` leaves of one: the words without the methods. */
export const isMask = (value: unknown): value is Mask =>
  Array.isArray((value as Partial<Mask> | null | undefined)?.words);

/** @internal */
export const wordsOf = (mask: Mask): Words => Mask.from(mask).words;

const combine = (operation: MaskOperation, a: Mask, b: Mask) =>
  maskOf(core.combine(operation, a.words, wordsOf(b)));
const countOf = (operation: MaskOperation, a: Mask, b: Mask) =>
  core.countCombined(operation, a.words, wordsOf(b));

/** An immutable set of unit indexes, from 0 to 4,095. Bit 0 is the least significant. */
export class Mask implements Iterable<number> {
  /** @internal The only state. A set of bits has just one such form, so deep equality is equality of masks. */
  declare readonly words: Words;

  static {
    maskOf = (words) => new Mask(TRUSTED, words);
  }

  private constructor(key: typeof TRUSTED, words: Words) {
    if (key !== TRUSTED)
      throw invalidArgument('A Mask is not made with new. Write Mask.parse("0-3"), for example.');
    this.words = Object.freeze(words);
    Object.freeze(this);
  }

  static readonly empty: Mask = maskOf([]);

  // Building

  /** Reads ranges (`0-15,32`) or hex (`0xffff`). Blank text is the empty mask. */
  static parse(text: string): Mask {
    checkText("A mask", text);
    checkLimit("characters in a mask", text.length, limits.variableBytes);
    const parsed = core.parse(text);
    if ("words" in parsed) return maskOf(parsed.words);
    throw textError(text, parsed.fault, parsed.span);
  }

  /** Gives a structured clone of a mask its methods back. A `Mask` is returned as it is. */
  static from(mask: Mask): Mask {
    if (!isMask(mask))
      throw invalidArgument(`Expected a Mask, not ${show(mask)}. Mask.parse reads one from text.`);
    const { words } = mask;
    return mask instanceof Mask ? mask : Mask.fromWords(words);
  }

  /** Bits `first` to `last`, both included. */
  static range(first: number, last: number): Mask {
    checkInteger("The first bit", first, 0, LAST_BIT);
    checkInteger("The last bit", last, first, LAST_BIT);
    return Mask.parse(`${first}-${last}`);
  }

  /** Bits 0 to `width - 1`. */
  static full(width: number): Mask {
    checkInteger("The width", width, 0, limits.maskBits);
    return width === 0 ? Mask.empty : Mask.range(0, width - 1);
  }

  static fromIndexes(indexes: Iterable<number>): Mask {
    const words: number[] = [];
    for (const index of checkList("The indexes", indexes)) {
      const word = checkInteger("A bit", index, 0, LAST_BIT) >> 5;
      while (words.length <= word) words.push(0);
      words[word] = (words[word] ?? 0) | (1 << index);
    }
    return maskOf(words);
  }

  /** From 32-bit words, signed or unsigned. Word 0 holds bits 0 to 31, as in HIP and HSA. */
  static fromWords(words: ArrayLike<number>): Mask {
    const copy = Array.from(
      checkList("The words", words),
      (word) => checkInteger("A word", word, -(2 ** 31), 2 ** 32 - 1) | 0,
    );
    while (copy.at(-1) === 0) copy.pop();
    checkLimit("bits in a mask", copy.length * 32, limits.maskBits);
    return maskOf(copy);
  }

  static fromBigInt(value: bigint): Mask {
    if (typeof value !== "bigint" || value < 0n) {
      throw invalidArgument(`A mask must be a bigint of 0 or more, not ${show(value)}.`);
    }
    if (value >> BigInt(limits.maskBits) > 0n)
      throw inputError("limit-exceeded", `This bigint is past the limit of ${limits.maskBits} bits.`);
    return Mask.parse(`0x${value.toString(16)}`);
  }

  // Combining

  and(other: Mask): Mask {
    return combine(MaskOperation.And, this, other);
  }

  or(other: Mask): Mask {
    return combine(MaskOperation.Or, this, other);
  }

  xor(other: Mask): Mask {
    return combine(MaskOperation.Xor, this, other);
  }

  /** The bits of this mask that `other` lacks. */
  difference(other: Mask): Mask {
    return combine(MaskOperation.Difference, this, other);
  }

  /** The bits below `width` that this mask lacks. */
  complement(width: number): Mask {
    return Mask.full(width).difference(this);
  }

  // Consulting

  count(): number {
    return countOf(MaskOperation.Or, this, Mask.empty);
  }

  isEmpty(): boolean {
    return this.words.length === 0;
  }

  has(bit: number): boolean {
    return Number.isInteger(bit) && (((this.words[Math.floor(bit / 32)] ?? 0) >>> bit) & 1) === 1;
  }

  /** The lowest set bit; undefined if there is none. */
  first(): number | undefined {
    const at = this.words.findIndex((word) => word !== 0);
    const word = this.words[at];
    return word === undefined ? undefined : at * 32 + 31 - Math.clz32(word & -word);
  }

  /** The highest set bit; undefined if there is none. */
  last(): number | undefined {
    const top = this.words.at(-1);
    return top === undefined ? undefined : this.words.length * 32 - 1 - Math.clz32(top);
  }

  /** The set bits in rising order. */
  [Symbol.iterator](): Iterator<number> {
    return core.toIndexes(this.words).values();
  }

  // Comparing

  overlaps(other: Mask): boolean {
    return this.overlapCount(other) > 0;
  }

  /** How many bits the two share. */
  overlapCount(other: Mask): number {
    return countOf(MaskOperation.And, this, other);
  }

  /** The empty mask is a subset of every mask. */
  isSubsetOf(other: Mask): boolean {
    return countOf(MaskOperation.Difference, this, other) === 0;
  }

  equals(other: Mask): boolean {
    return countOf(MaskOperation.Xor, this, other) === 0;
  }

  // Converting

  /** Lower case with no leading zeros. The empty mask is `0x0`. */
  toHex(): string {
    return core.toHex(this.words);
  }

  /** Such as `0-15,32`. The empty mask is the empty string. */
  toRanges(): string {
    return core.toRanges(this.words);
  }

  toBigInt(): bigint {
    return BigInt(this.toHex());
  }

  /** Word 0 holds bits 0 to 31. `length` pads with zeros, and never cuts a bit off. */
  toWords(length: number = this.words.length): Uint32Array {
    const words = new Uint32Array(
      checkInteger("The length", length, this.words.length, limits.maskBits / 32),
    );
    words.set(this.words);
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
