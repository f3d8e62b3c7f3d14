import { byteAt } from "../c-text";
import { Char, isSpace } from "../characters";

function hasSpaceOrControl(text: usize, length: i32): bool {
  const space = i8x16.splat(<i8>Char.Space);
  let at = 0;
  for (; at + 16 <= length; at += 16) if (v128.any_true(i8x16.le_u(v128.load(text + at), space))) return true;
  for (; at < length; at++) if (byteAt(text, at) <= Char.Space) return true;
  return false;
}

/** A C string with its whitespace deleted, which remembers where each byte came from. */
export class SqueezedText {
  data: usize;
  length: i32;
  /** Where the original ends: at its first NUL, if it has one. */
  originalEnd: i32;
  /** The original offset of each byte; 0 if nothing was deleted. */
  private origins: usize = 0;

  constructor(text: usize, bytes: i32) {
    this.data = text;
    this.length = bytes;
    this.originalEnd = bytes;
    if (hasSpaceOrControl(text, bytes)) this.squeeze(text, bytes);
  }

  private squeeze(text: usize, bytes: i32): void {
    const data = heap.alloc(bytes);
    const origins = heap.alloc(bytes << 2);
    let length = 0;
    let at = 0;
    for (; at < bytes && byteAt(text, at) !== 0; at++) {
      if (isSpace(byteAt(text, at))) continue;
      store<u8>(data + length, byteAt(text, at));
      store<i32>(origins + (length++ << 2), at);
    }
    this.data = data;
    this.origins = origins;
    this.length = length;
    this.originalEnd = at;
  }

  get lostSpaces(): bool {
    return this.origins !== 0;
  }

  origin(at: i32): i32 {
    if (at >= this.length) return this.originalEnd;
    return this.origins === 0 ? at : load<i32>(this.origins + (at << 2));
  }

  /** Where a stretch ends in the original, without the whitespace after it. */
  originOfEnd(start: i32, end: i32): i32 {
    return end > start ? this.origin(end - 1) + 1 : this.origin(start);
  }

  hadSpaceWithin(start: i32, end: i32): bool {
    return this.lostSpaces && this.originOfEnd(start, end) - this.origin(start) > end - start;
  }
}
