// HSA_CU_MASK as the ROCr runtime reads it (`Flag::parse_masks`), quirks included. docs/amd.md lists them.
// At every level the runtime splits on a separator, drops one that trails, and keeps other empty pieces.
import { HsaFinding } from "../abi/amd";
import { MAX_DEVICES, MAX_MASK_BITS, MAX_VARIABLE_BYTES } from "../abi/limits";
import { Status } from "../abi/status";
import { byteAt, findByte } from "../c-text";
import { Char, hexValue, isDigit, isLetterX } from "../characters";
import { beginJob, clearResult, inputHolds, inputPointer, writeInt } from "../job";
import { Bits } from "../mask/bits";
import { addFinding, clearFindings, writeFindings } from "./findings";
import { readPlainSets } from "./plain-sets";
import { SqueezedText } from "./squeezed-text";

const NOT_A_NUMBER: i64 = -1;
const SATURATES_ABOVE: u64 = u64.MAX_VALUE / 10;

/** A list of GPU or CU ids. The runtime compares ids with their count as if that were the highest valid id. */
class IdList {
  readonly ids: Bits;
  isEmpty: bool = true;
  /** The first item that repeats an id; -1 if none does. */
  repeatStart: i32 = -1;
  repeatEnd: i32 = -1;
  /** The first item that names a GPU of an earlier set; -1 if none does. */
  takenStart: i32 = -1;
  takenEnd: i32 = -1;

  constructor(
    readonly count: u32,
    readonly isGpus: bool,
  ) {
    this.ids = new Bits(count + 1);
  }
}

class Parser {
  private readonly maskedGpus: Bits;
  private setStart: i32 = 0;

  constructor(
    private readonly text: SqueezedText,
    private readonly gpus: u32,
    private readonly cus: u32,
  ) {
    this.maskedGpus = new Bits(gpus + 1);
  }

  readSets(): void {
    const length = this.text.length;
    if (length === 0) addFinding(HsaFinding.EmptyValue, 0, this.text.originalEnd);
    while (this.setStart < length) {
      const end = findByte(this.text.data, Char.Semicolon, this.setStart, length);
      if (!this.readSet(this.setStart, end)) return;
      if (end === length - 1) this.note(HsaFinding.TrailingSeparator, end, length);
      this.setStart = end + 1;
    }
  }

  private readSet(start: i32, end: i32): bool {
    if (start === end) return this.stop(HsaFinding.EmptySet, end, end + 1);
    const data = this.text.data;
    const colon = findByte(data, Char.Colon, start, end);
    if (colon === end) return this.stop(HsaFinding.MissingColon, start, end);
    const cusEnd = findByte(data, Char.Colon, colon + 1, end);
    if (cusEnd < end - 1) return this.stop(HsaFinding.ExtraColon, cusEnd, cusEnd + 1);
    if (cusEnd === colon + 1) return this.stop(HsaFinding.MissingCus, start, end);
    if (cusEnd < end) this.note(HsaFinding.TrailingSeparator, cusEnd, end);

    // The CUs come first, which decides whether a set with two faults crashes or only fails.
    const cus = new IdList(this.cus, false);
    const isHex = colon + 2 < cusEnd && isLetterX(byteAt(data, colon + 2));
    if (!(isHex ? this.readHex(cus.ids, colon + 1, cusEnd) : this.readList(cus, colon + 1, cusEnd)))
      return false;
    if (colon === start) return this.stop(HsaFinding.MissingGpus, start, end);
    const gpus = new IdList(this.gpus, true);
    if (!this.readList(gpus, start, colon)) return false;
    if (gpus.takenStart >= 0) return this.stop(HsaFinding.GpuAlreadyMasked, gpus.takenStart, gpus.takenEnd);

    writeInt(gpus.ids.count());
    for (let gpu = gpus.ids.next(0); gpu >= 0; gpu = gpus.ids.next(gpu + 1)) {
      this.maskedGpus.setRange(gpu, gpu);
      writeInt(gpu);
    }
    cus.ids.write();
    writeInt(this.text.origin(start));
    writeInt(this.text.originOfEnd(start, colon));
    writeInt(this.text.origin(colon + 1));
    writeInt(this.text.originOfEnd(colon + 1, cusEnd));
    return true;
  }

  /** Keeps whole words, so bits up to the end of the word that holds bit `cus` survive. */
  private readHex(bits: Bits, start: i32, end: i32): bool {
    const data = this.text.data;
    if (byteAt(data, start) !== Char.Zero) return this.stop(HsaFinding.BadHex, start, start + 2);
    let highest = -1;
    let highestAt = end;
    for (let at = start + 2; at < end; at++) {
      const digit = hexValue(byteAt(data, at));
      if (digit < 0) return this.stop(HsaFinding.BadHex, at, at + 1);
      if (digit === 0) continue;
      const bit = (end - 1 - at) << 2;
      if (highest < 0) {
        highest = bit + 31 - clz(digit);
        highestAt = at;
      }
      if (bit >> 5 < bits.words) bits.setWord(bit >> 5, bits.word(bit >> 5) | (digit << bit));
    }
    if (bits.next(0) < 0)
      return this.stop(highest < 0 ? HsaFinding.ZeroHex : HsaFinding.NoCuLeft, start, end);
    if (highest >= <i32>this.cus) this.note(HsaFinding.CuOutOfRange, highestAt, end - <i32>(this.cus >> 2));
    if (this.text.hadSpaceWithin(start + 2, end)) this.note(HsaFinding.JoinedHexDigits, start, end);
    return true;
  }

  private readList(list: IdList, start: i32, end: i32): bool {
    const data = this.text.data;
    for (let itemStart = start; itemStart < end; ) {
      let dash = -1;
      let dashes = 0;
      let itemEnd = itemStart;
      for (; itemEnd < end; itemEnd++) {
        const char = byteAt(data, itemEnd);
        if (char === Char.Comma) break;
        if (char === Char.Minus && dashes++ === 0) dash = itemEnd;
      }
      // The runtime indexes the first piece of an item without looking whether there is one.
      if (itemEnd === itemStart)
        return this.stop(HsaFinding.EmptyItem, max(start, itemStart - 1), itemEnd + 1);
      if (!this.readItem(list, itemStart, itemEnd, dash, dashes)) return false;
      if (itemEnd === end - 1) this.note(HsaFinding.TrailingSeparator, itemEnd, end);
      itemStart = itemEnd + 1;
    }
    if (list.repeatStart >= 0) {
      return this.stop(
        list.isGpus ? HsaFinding.RepeatedGpu : HsaFinding.RepeatedCu,
        list.repeatStart,
        list.repeatEnd,
      );
    }
    return !list.isEmpty || this.stop(list.isGpus ? HsaFinding.NoGpuLeft : HsaFinding.NoCuLeft, start, end);
  }

  /** @param dash The first of the item's `dashes`. */
  private readItem(list: IdList, start: i32, end: i32, dash: i32, dashes: i32): bool {
    const dashTrails = dashes > 0 && byteAt(this.text.data, end - 1) === Char.Minus;
    const pieces = dashes + 1 - <i32>dashTrails;
    if (pieces > 2) return this.stop(HsaFinding.ExtraDash, start, end);
    const firstEnd = dashes > 0 ? dash : end;
    const lastEnd = end - <i32>dashTrails;
    const first = this.readNumber(start, firstEnd);
    const last = pieces === 2 ? this.readNumber(dash + 1, lastEnd) : first;
    if (first === NOT_A_NUMBER || last === NOT_A_NUMBER) {
      return this.stop(list.isGpus ? HsaFinding.BadGpu : HsaFinding.BadCu, start, end);
    }
    if (last < first) return this.stop(HsaFinding.BackwardRange, start, end);

    if (firstEnd === start || (pieces === 2 && lastEnd === dash + 1)) {
      this.note(HsaFinding.MissingNumber, start, end, <i32>last);
    } else if (dashTrails && pieces === 1) this.note(HsaFinding.OpenRange, start, end, <i32>first);
    else if (dashTrails) this.note(HsaFinding.TrailingSeparator, lastEnd, end);

    const count = <i64>list.count;
    // The runtime counts on from `first + 1` in 32 bits.
    if (pieces === 2 && first === <i64>u32.MAX_VALUE) {
      this.note(HsaFinding.WrappedRange, start, end);
      this.add(list, 0, <i32>count, start, end);
      return true;
    }
    if (last >= count)
      this.note(list.isGpus ? HsaFinding.GpuOutOfRange : HsaFinding.CuOutOfRange, start, end);
    if (first <= count) this.add(list, <i32>first, <i32>min(last, count), start, end);
    return true;
  }

  private add(list: IdList, first: i32, last: i32, start: i32, end: i32): void {
    list.isEmpty = false;
    if (list.ids.setRange(first, last) && list.repeatStart < 0) {
      list.repeatStart = start;
      list.repeatEnd = end;
    }
    if (list.isGpus && list.takenStart < 0 && <u32>this.maskedGpus.next(first) <= <u32>last) {
      list.takenStart = start;
      list.takenEnd = end;
    }
  }

  /** `strtoul` in base 10, cut to 32 bits. No text at all is 0. */
  private readNumber(start: i32, end: i32): i64 {
    const data = this.text.data;
    const hasSign = end - start > 1 && byteAt(data, start) === Char.Plus;
    const first = start + <i32>hasSign;
    let value: u64 = 0;
    for (let at = first; at < end; at++) {
      const char = byteAt(data, at);
      if (!isDigit(char)) return NOT_A_NUMBER;
      const next = value * 10 + <u64>(char - Char.Zero);
      value = value > SATURATES_ABOVE || next < value ? u64.MAX_VALUE : next;
    }
    if (hasSign) this.note(HsaFinding.PlusSign, start, first);
    if (this.text.hadSpaceWithin(first, end)) this.note(HsaFinding.JoinedDigits, first, end, <i32>value);
    if (value > <u64>u32.MAX_VALUE) this.note(HsaFinding.TruncatedNumber, first, end, <i32>value);
    return <i64>(<u32>value);
  }

  private note(kind: HsaFinding, start: i32, end: i32, value: i32 = 0): void {
    addFinding(kind, this.text.origin(start), this.text.originOfEnd(start, end), value);
  }

  private stop(kind: HsaFinding, start: i32, end: i32): bool {
    this.note(kind, start, end, this.text.origin(this.setStart));
    return false;
  }
}

/**
 * Input: `bytes` of text. `gpus` counts the visible GPUs, and `cus` is the largest CU count among them.
 *
 * Result: for each set that the runtime stores, a count of GPUs, their ids, the mask, and the first byte and
 * the byte after the last of its GPU part and its CU part; then 0; then findings (`HsaFinding`).
 * The masks are as stored: they may name GPU `gpus`, and CUs from `cus` on.
 */
export function amdReadHsaCuMask(bytes: u32, gpus: u32, cus: u32): Status {
  beginJob();
  if (bytes > <u32>MAX_VARIABLE_BYTES || !inputHolds(inputPointer(), bytes)) return Status.BadArgument;
  if (gpus > <u32>MAX_DEVICES || cus > <u32>MAX_MASK_BITS) return Status.BadArgument;
  clearFindings();
  if (readPlainSets(inputPointer(), bytes, gpus, cus)) return Status.Ok;
  clearResult();
  const text = new SqueezedText(inputPointer(), bytes);
  new Parser(text, gpus, cus).readSets();
  if (text.originalEnd < <i32>bytes) addFinding(HsaFinding.Nul, text.originalEnd, bytes);
  writeInt(0);
  writeFindings();
  return Status.Ok;
}
