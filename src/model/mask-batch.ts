import { checkList } from "../base/arguments.ts";
import { invalidArgument } from "../base/errors.ts";
import { checkLimit } from "../base/limits.ts";
import {
  batchCombine,
  batchCountShared,
  batchCounts,
  batchOverlapMatrix,
  batchOverlaps,
  type PackedMasks,
  pack,
  unpack,
} from "../core/batch.ts";
import { MaskOperation } from "../core/mask.ts";
import { Mask, wordsOf } from "./mask.ts";

/** A matrix of this many rows takes 512 MiB. */
const MOST_MATRIX_ROWS = 16_384;

/** Many masks, packed once so that each question about all of them is one call into the core. Immutable. */
export class MaskBatch implements Iterable<Mask> {
  /** Unpacked each time that it is read. Deep equality and `structuredClone` see a batch through it. */
  declare readonly masks: readonly Mask[];
  readonly #packed: PackedMasks;

  private constructor(packed: PackedMasks) {
    if (!(packed?.words instanceof Int32Array))
      throw invalidArgument("A MaskBatch is not made with new. Write MaskBatch.from(masks).");
    this.#packed = packed;
    Object.defineProperty(this, "masks", { enumerable: true, get: () => Object.freeze([...this]) });
    Object.freeze(this);
  }

  static from(masks: Iterable<Mask>): MaskBatch {
    return new MaskBatch(pack(Array.from(checkList("The masks", masks), wordsOf)));
  }

  get length(): number {
    return this.#packed.count;
  }

  /** Like an array's `at`: a negative index counts from the end. */
  at(index: number): Mask | undefined {
    const row = (Math.trunc(Number(index)) || 0) + (index <= -1 ? this.length : 0);
    return row >= 0 && row < this.length ? this.#row(row) : undefined;
  }

  *[Symbol.iterator](): Iterator<Mask> {
    for (let row = 0; row < this.length; row++) yield this.#row(row);
  }

  /**
   * Each mask's number of bits.
   * @param into Filled and returned, in place of a new array. It must be as long as the batch.
   */
  counts(into?: Uint16Array): Uint16Array {
    return batchCounts(this.#packed, this.#checkColumn(into, Uint16Array));
  }

  /** 1 for each mask that shares a bit with `other`, else 0. `into` is as for `counts`. */
  overlaps(other: Mask, into?: Uint8Array): Uint8Array {
    return batchOverlaps(this.#packed, wordsOf(other), this.#checkColumn(into, Uint8Array));
  }

  /** How many bits each mask shares with `other`. `into` is as for `counts`. */
  overlapCounts(other: Mask, into?: Uint16Array): Uint16Array {
    return batchCountShared(this.#packed, wordsOf(other), this.#checkColumn(into, Uint16Array));
  }

  /** How many bits each pair shares: masks `a` and `b` are at `a * length + b`. */
  overlapMatrix(): Uint16Array {
    checkLimit("masks in an overlap matrix", this.length, MOST_MATRIX_ROWS);
    return batchOverlapMatrix(this.#packed);
  }

  and(other: Mask): MaskBatch {
    return new MaskBatch(batchCombine(MaskOperation.And, this.#packed, wordsOf(other)));
  }

  or(other: Mask): MaskBatch {
    return new MaskBatch(batchCombine(MaskOperation.Or, this.#wideEnoughFor(other), wordsOf(other)));
  }

  xor(other: Mask): MaskBatch {
    return new MaskBatch(batchCombine(MaskOperation.Xor, this.#wideEnoughFor(other), wordsOf(other)));
  }

  difference(other: Mask): MaskBatch {
    return new MaskBatch(batchCombine(MaskOperation.Difference, this.#packed, wordsOf(other)));
  }

  toJSON(): string[] {
    return Array.from(this, (mask) => mask.toHex());
  }

  #checkColumn<Column extends Uint8Array | Uint16Array>(
    into: Column | undefined,
    { name }: { name: string },
  ) {
    if (into === undefined || (into?.[Symbol.toStringTag] === name && into.length === this.length))
      return into;
    throw invalidArgument(`The array to fill must be a ${name} of length ${this.length}.`);
  }

  #row(row: number): Mask {
    return Mask.fromWords(unpack(this.#packed, row));
  }

  #wideEnoughFor(other: Mask): PackedMasks {
    const { length } = wordsOf(other);
    return length <= this.#packed.stride ? this.#packed : pack(Array.from(this, wordsOf), length);
  }
}
