// A batch is `tiles` tiles of `rows` rows each, back to back. A row is one cache line, so a question that only some rows
// decide leaves the others in memory. `other` is a plain mask of `rows` 64-bit words. Every pointer must lie in the
// reserved input, where a host can leave a batch for many calls. An answer has an item for each mask of each tile.
import { MAX_MASK_BITS } from "../abi/limits";
import { LANE_BYTES, MaskOperation, TILE_MASKS, TILE_ROW_BYTES } from "../abi/mask";
import { Status } from "../abi/status";
import { inputHolds } from "../job";
import { combineLanes, isOperation } from "./words";

function holdsBatch(batch: usize, tiles: u32, rows: u32): bool {
  return (
    rows >= 1 && rows <= <u32>MAX_MASK_BITS / 64 && inputHolds(batch, <u64>tiles * rows * TILE_ROW_BYTES)
  );
}

function holdsColumn(out: usize, tiles: u32, itemBytes: u32): bool {
  return inputHolds(out, <u64>tiles * TILE_MASKS * itemBytes);
}

/** Of four masks, as 16-bit numbers. Scalar popcnt is two to three times as fast as the SIMD one. */
function countFour(at: usize, bits: u64): u64 {
  const low = popcnt(load<u64>(at) & bits) | (popcnt(load<u64>(at, 8) & bits) << 16);
  return low | (popcnt(load<u64>(at, 16) & bits) << 32) | (popcnt(load<u64>(at, 24) & bits) << 48);
}

/** Writes each mask's number of bits, in 16 bits. */
export function batchCounts(batch: usize, tiles: u32, rows: u32, out: usize): Status {
  if (!holdsBatch(batch, tiles, rows) || !holdsColumn(out, tiles, 2)) return Status.BadArgument;
  for (const end = out + tiles * TILE_MASKS * 2; out < end; out += TILE_MASKS * 2) {
    // A sum for each mask spares the shifts of `countFour`.
    let a: u64 = 0;
    let b = a;
    let c = a;
    let d = a;
    let e = a;
    let f = a;
    let g = a;
    let h = a;
    const tileEnd = batch + rows * TILE_ROW_BYTES;
    do {
      a += popcnt(load<u64>(batch));
      b += popcnt(load<u64>(batch, 8));
      c += popcnt(load<u64>(batch, 16));
      d += popcnt(load<u64>(batch, 24));
      e += popcnt(load<u64>(batch, 32));
      f += popcnt(load<u64>(batch, 40));
      g += popcnt(load<u64>(batch, 48));
      h += popcnt(load<u64>(batch, 56));
      batch += TILE_ROW_BYTES;
    } while (batch < tileEnd);
    store<u16>(out, a);
    store<u16>(out, b, 2);
    store<u16>(out, c, 4);
    store<u16>(out, d, 6);
    store<u16>(out, e, 8);
    store<u16>(out, f, 10);
    store<u16>(out, g, 12);
    store<u16>(out, h, 14);
  }
  return Status.Ok;
}

/** Writes how many bits each mask shares with `other`, in 16 bits. */
export function batchCountShared(batch: usize, tiles: u32, rows: u32, other: usize, out: usize): Status {
  if (!holdsBatch(batch, tiles, rows) || !inputHolds(other, rows * 8)) return Status.BadArgument;
  if (!holdsColumn(out, tiles, 2)) return Status.BadArgument;
  for (const end = out + tiles * TILE_MASKS * 2; out < end; out += TILE_MASKS * 2) {
    let low: u64 = 0;
    let high: u64 = 0;
    for (let word = other; word < other + rows * 8; word += 8, batch += TILE_ROW_BYTES) {
      const bits = load<u64>(word);
      if (bits === 0) continue;
      low += inline.always(countFour(batch, bits));
      high += inline.always(countFour(batch + 32, bits));
    }
    store<u64>(out, low);
    store<u64>(out, high, 8);
  }
  return Status.Ok;
}

/** 16 bits for each mask of a row, not 0 where it has any of `bits`. Narrowing saturates, so what is not 0 stays so. */
function hitsIn(row: usize, bits: v128): v128 {
  const low = i16x8.narrow_i32x4_s(v128.and(bits, v128.load(row)), v128.and(bits, v128.load(row, 16)));
  const high = i16x8.narrow_i32x4_s(v128.and(bits, v128.load(row, 32)), v128.and(bits, v128.load(row, 48)));
  return i8x16.narrow_i16x8_s(low, high);
}

/** Writes a byte for each mask: 1 if it shares a bit with `other`, else 0. */
export function batchOverlaps(batch: usize, tiles: u32, rows: u32, other: usize, out: usize): Status {
  if (!holdsBatch(batch, tiles, rows) || !inputHolds(other, rows * 8)) return Status.BadArgument;
  if (!holdsColumn(out, tiles, 1)) return Status.BadArgument;
  const ones = i8x16.splat(1);
  const otherEnd = other + rows * 8;
  for (const end = out + tiles * TILE_MASKS; out < end; out += TILE_MASKS, batch += rows * TILE_ROW_BYTES) {
    let hits = i32x4.splat(0);
    for (let word = other, row = batch; word < otherEnd; word += 8, row += TILE_ROW_BYTES) {
      if (load<u64>(word) === 0) continue;
      hits = v128.or(hits, inline.always(hitsIn(row, v128.load64_splat(word))));
      if (i16x8.all_true(hits)) break;
    }
    v128.store64_lane(out, i8x16.min_u(i8x16.narrow_i16x8_s(hits, hits), ones), 0);
  }
  return Status.Ok;
}

/** Writes a batch of the same shape: each mask combined with `other`. */
export function batchCombine(
  operation: MaskOperation,
  batch: usize,
  tiles: u32,
  rows: u32,
  other: usize,
  out: usize,
): Status {
  if (!isOperation(operation) || !holdsBatch(batch, tiles, rows)) return Status.BadArgument;
  if (!inputHolds(other, rows * 8) || !holdsBatch(out, tiles, rows)) return Status.BadArgument;
  for (let at: usize = 0; at < tiles * rows * TILE_ROW_BYTES; ) {
    for (let word = other; word < other + rows * 8; word += 8) {
      const bits = v128.load64_splat(word);
      for (const end = at + TILE_ROW_BYTES; at < end; at += LANE_BYTES)
        v128.store(out + at, inline.always(combineLanes(operation, v128.load(batch + at), bits)));
    }
  }
  return Status.Ok;
}
