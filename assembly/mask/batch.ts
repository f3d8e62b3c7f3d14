// A batch is `count` masks of `stride` lanes each, back to back. Every pointer must lie in the reserved input,
// where a host can leave a batch for many calls. Counts are written as 16-bit numbers.
import { MAX_MASK_LANES } from "../abi/limits";
import { LANE_BYTES, MaskOperation } from "../abi/mask";
import { Status } from "../abi/status";
import { inputHolds } from "../job";
import { combine, countBits, countLane, countShared, isOperation, leavesAnyBit } from "./words";

function holdsMasks(masks: usize, count: u32, stride: u32): bool {
  return stride >= 1 && stride <= <u32>MAX_MASK_LANES && inputHolds(masks, <u64>count * stride * LANE_BYTES);
}

/** As four 16-bit numbers. A mask has so few lanes that a loop over just one would cost as much as the counting. */
function countFour(first: usize, bytes: usize): u64 {
  let counts: u64 = 0;
  for (let at = first; at < first + bytes; at += LANE_BYTES) {
    counts += inline.always(countLane(at)) | (inline.always(countLane(at + bytes)) << 16);
    counts +=
      (inline.always(countLane(at + 2 * bytes)) << 32) | (inline.always(countLane(at + 3 * bytes)) << 48);
  }
  return counts;
}

/** As four bytes. It never stops early, which would be a branch to mispredict. */
function overlapFour(first: usize, bytes: usize, other: usize): u32 {
  let a = i32x4.splat(0);
  let b = a;
  let c = a;
  let d = a;
  for (let at: usize = 0; at < bytes; at += LANE_BYTES) {
    const lane = v128.load(other + at);
    a = v128.or(a, v128.and(lane, v128.load(first + at)));
    b = v128.or(b, v128.and(lane, v128.load(first + at + bytes)));
    c = v128.or(c, v128.and(lane, v128.load(first + at + 2 * bytes)));
    d = v128.or(d, v128.and(lane, v128.load(first + at + 3 * bytes)));
  }
  // Narrowing saturates, so what is not zero stays so.
  const narrowed = i8x16.narrow_i16x8_s(i16x8.narrow_i32x4_s(a, b), i16x8.narrow_i32x4_s(c, d));
  const halves = i16x8.narrow_i32x4_s(narrowed, narrowed);
  return i32x4.extract_lane(i8x16.min_u(i8x16.narrow_i16x8_s(halves, halves), i8x16.splat(1)), 0);
}

// Masks of 257 to 384 bits, as on an MI300X, get loops of their own: constant offsets halve the instructions.
const COMMON_STRIDE: u32 = 3;

function countCommon(at: usize): u64 {
  const low = popcnt(load<u64>(at)) + popcnt(load<u64>(at, 8)) + popcnt(load<u64>(at, 16));
  return low + popcnt(load<u64>(at, 24)) + popcnt(load<u64>(at, 32)) + popcnt(load<u64>(at, 40));
}

function overlapsCommon(at: usize, a: v128, b: v128, c: v128): bool {
  const low = v128.or(v128.and(a, v128.load(at)), v128.and(b, v128.load(at, 16)));
  return v128.any_true(v128.or(low, v128.and(c, v128.load(at, 32))));
}

export function batchCounts(masks: usize, count: u32, stride: u32, out: usize): Status {
  if (!holdsMasks(masks, count, stride) || !inputHolds(out, <u64>count * 2)) return Status.BadArgument;
  const bytes = stride * LANE_BYTES;
  if (stride === COMMON_STRIDE) {
    for (let at = masks, to = out; to < out + count * 2; at += bytes, to += 2)
      store<u16>(to, inline.always(countCommon(at)));
    return Status.Ok;
  }
  let index: u32 = 0;
  for (; index + 4 <= count; index += 4)
    store<u64>(out + index * 2, inline.always(countFour(masks + index * bytes, bytes)));
  for (; index < count; index++) store<u16>(out + index * 2, countBits(masks + index * bytes, stride));
  return Status.Ok;
}

/** How many bits each mask shares with `other`, which is `stride` lanes long too. */
export function batchCountShared(masks: usize, count: u32, stride: u32, other: usize, out: usize): Status {
  if (!holdsMasks(masks, count, stride) || !holdsMasks(other, 1, stride)) return Status.BadArgument;
  if (!inputHolds(out, <u64>count * 2)) return Status.BadArgument;
  for (let index: u32 = 0; index < count; index++) {
    store<u16>(
      out + index * 2,
      inline.always(countShared(masks + index * stride * LANE_BYTES, other, stride)),
    );
  }
  return Status.Ok;
}

/** Writes a byte for each mask: 1 if it shares a bit with `other`, else 0. */
export function batchOverlaps(masks: usize, count: u32, stride: u32, other: usize, out: usize): Status {
  if (!holdsMasks(masks, count, stride) || !holdsMasks(other, 1, stride)) return Status.BadArgument;
  if (!inputHolds(out, count)) return Status.BadArgument;
  const bytes = stride * LANE_BYTES;
  if (stride === COMMON_STRIDE) {
    const a = v128.load(other);
    const b = v128.load(other, 16);
    const c = v128.load(other, 32);
    for (let at = masks, to = out; to < out + count; at += bytes, to++)
      store<u8>(to, <u8>inline.always(overlapsCommon(at, a, b, c)));
    return Status.Ok;
  }
  let index: u32 = 0;
  for (; index + 4 <= count; index += 4)
    store<u32>(out + index, inline.always(overlapFour(masks + index * bytes, bytes, other)));
  for (; index < count; index++)
    store<u8>(out + index, <u8>leavesAnyBit(MaskOperation.And, masks + index * bytes, other, stride));
  return Status.Ok;
}

/** How many bits each pair shares, as `count` rows of `count`. */
export function batchOverlapMatrix(masks: usize, count: u32, stride: u32, out: usize): Status {
  if (!holdsMasks(masks, count, stride) || !inputHolds(out, <u64>count * count * 2))
    return Status.BadArgument;
  for (let row: u32 = 0; row < count; row++) {
    for (let column = row; column < count; column++) {
      const shared = inline.always(
        countShared(masks + row * stride * LANE_BYTES, masks + column * stride * LANE_BYTES, stride),
      );
      store<u16>(out + (row * count + column) * 2, shared);
      store<u16>(out + (column * count + row) * 2, shared);
    }
  }
  return Status.Ok;
}

/** Writes a batch of the same shape: each mask combined with `other`. */
export function batchCombine(
  operation: MaskOperation,
  masks: usize,
  count: u32,
  stride: u32,
  other: usize,
  out: usize,
): Status {
  if (!isOperation(operation) || !holdsMasks(masks, count, stride)) return Status.BadArgument;
  if (!holdsMasks(other, 1, stride) || !holdsMasks(out, count, stride)) return Status.BadArgument;
  for (let index: u32 = 0; index < count; index++) {
    combine(operation, out + index * stride * LANE_BYTES, masks + index * stride * LANE_BYTES, other, stride);
  }
  return Status.Ok;
}
