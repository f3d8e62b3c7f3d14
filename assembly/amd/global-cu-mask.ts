// ROC_GLOBAL_CU_MASK as HIP reads it (`Device::getGlobalCUMask`): one hex number, in chunks from the right.
import { GlobalFinding, GlobalOutcome } from "../abi/amd";
import { MAX_MASK_BITS, MAX_VARIABLE_BYTES } from "../abi/limits";
import { Status } from "../abi/status";
import { byteAt, CNumber, findByte, hasHexPrefix, skipSpaces, trimEnd } from "../c-text";
import { Char, hexValue } from "../characters";
import { beginJob, inputHolds, inputPointer, writeInt } from "../job";
import { Bits } from "../mask/bits";
import { addFinding, clearFindings, writeFindings } from "./findings";

const DIGITS_IN_WORD = 8;
/** HIP stores a variable that is set but empty as one space. */
const ONE_SPACE = memory.data<u8>([0x20]);

class Reading {
  readonly bits: Bits;
  /** Stored words, high zero ones included. */
  words: i32 = 0;
  /** Set bits of the 64-bit chunks, which is more than the words keep. */
  tally: i32 = 0;
  /** Where the digits that made it into the words begin. */
  keptFrom: i32 = 0;

  constructor(private readonly cus: i32) {
    this.bits = new Bits(cus);
  }

  read(text: usize, length: i32): GlobalOutcome {
    const start = hasHexPrefix(text, 0, length) ? 2 : 0;
    const digits = this.cus >> 2;
    const chunk = new CNumber();
    let end = length;
    this.keptFrom = length;
    for (let done = 0; done < min(length - start, digits); done += DIGITS_IN_WORD) {
      // HIP evidently meant `digits - done` for the last chunk.
      const size = done + DIGITS_IN_WORD <= digits ? DIGITS_IN_WORD : digits - DIGITS_IN_WORD;
      if (size < 0) return GlobalOutcome.AbortsOnSmallGpu;
      chunk.read(text, max(start, end - size), end, 16);
      if (chunk.overflows) return GlobalOutcome.AbortsOnOverflow;
      if (!chunk.hasDigits) return GlobalOutcome.Unreadable;
      this.bits.setWord(this.words++, <u32>chunk.unsigned);
      this.tally += <i32>popcnt(chunk.unsigned);
      this.keptFrom = max(start, end - min(size, DIGITS_IN_WORD));
      end -= size;
    }
    if (this.tally === 0) return GlobalOutcome.NoBits;
    return this.tally < digits << 2 ? GlobalOutcome.Kept : GlobalOutcome.TooManyBits;
  }
}

function noteOddText(text: usize, length: i32, keptFrom: i32): void {
  let at = skipSpaces(text, 0, length);
  const end = trimEnd(text, at, length);
  if (hasHexPrefix(text, at, end)) at += 2;
  while (at < end && byteAt(text, at) === Char.Zero) at++;
  if (at < min(keptFrom, end)) addFinding(GlobalFinding.Unread, at, min(keptFrom, end));
  while (at < end && hexValue(byteAt(text, at)) >= 0) at++;
  const start = at;
  while (at < end && hexValue(byteAt(text, at)) < 0) at++;
  if (at > start) addFinding(GlobalFinding.NotHex, start, at);
}

/**
 * Input: `bytes` of text. `cus` counts real CUs, also in WGP mode.
 *
 * Result: a `GlobalOutcome`; `multiProcessorCount` afterwards; the number of words that HIP stores;
 * those words as a mask, neither clipped nor doubled; then findings (`GlobalFinding`).
 */
export function amdReadGlobalCuMask(bytes: u32, cus: u32, wgpMode: u32): Status {
  beginJob();
  const text = inputPointer();
  if (bytes > <u32>MAX_VARIABLE_BYTES || !inputHolds(text, bytes)) return Status.BadArgument;
  if (cus > <u32>MAX_MASK_BITS || wgpMode > 1) return Status.BadArgument;
  clearFindings();
  const length = findByte(text, 0, 0, bytes);
  const reading = new Reading(cus);
  const outcome = length > 0 ? reading.read(text, length) : reading.read(ONE_SPACE, 1);
  noteOddText(text, length, reading.keptFrom);
  if (length < <i32>bytes) addFinding(GlobalFinding.Nul, length, bytes);

  const isKept = outcome === GlobalOutcome.Kept;
  writeInt(outcome);
  writeInt((isKept ? reading.tally : <i32>cus) / (wgpMode ? 2 : 1));
  writeInt(isKept ? reading.words : 0);
  (isKept ? reading.bits : new Bits(0)).write();
  writeFindings();
  return Status.Ok;
}
