// A batch is `count` masks of `stride` words each, back to back. Every pointer must lie in the reserved input,
// where a host can leave a batch for many calls. Counts are written as 16-bit numbers.
import { MAX_MASK_WORDS } from "../abi/limits";
import { MaskOperation } from "../abi/mask";
import { Status } from "../abi/status";
import { inputHolds } from "../job";
import { combine, countBits, countShared, isOperation, leavesAnyBit } from "./words";

function holdsMasks(masks: usize, count: u32, stride: u32): bool {
  return stride >= 1 && stride <= <u32>MAX_MASK_WORDS && inputHolds(masks, <u64>count * stride * 4);
}

export function batchCounts(masks: usize, count: u32, stride: u32, out: usize): Status {
  if (!holdsMasks(masks, count, stride) || !inputHolds(out, <u64>count * 2)) return Status.BadArgument;
  for (let index: u32 = 0; index < count; index++) {
    store<u16>(out + index * 2, inline.always(countBits(masks + index * stride * 4, stride)));
  }
  return Status.Ok;
}

/** How many bits each mask shares with `other`, which is `stride` words long too. */
export function batchCountShared(masks: usize, count: u32, stride: u32, other: usize, out: usize): Status {
  if (!holdsMasks(masks, count, stride) || !holdsMasks(other, 1, stride)) return Status.BadArgument;
  if (!inputHolds(out, <u64>count * 2)) return Status.BadArgument;
  for (let index: u32 = 0; index < count; index++) {
    store<u16>(out + index * 2, inline.always(countShared(masks + index * stride * 4, other, stride)));
  }
  return Status.Ok;
}

/** Writes a byte for each mask: 1 if it shares a bit with `other`, else 0. */
export function batchOverlaps(masks: usize, count: u32, stride: u32, other: usize, out: usize): Status {
  if (!holdsMasks(masks, count, stride) || !holdsMasks(other, 1, stride)) return Status.BadArgument;
  if (!inputHolds(out, count)) return Status.BadArgument;
  for (let index: u32 = 0; index < count; index++) {
    store<u8>(
      out + index,
      <u8>inline.always(leavesAnyBit(MaskOperation.And, masks + index * stride * 4, other, stride)),
    );
  }
  return Status.Ok;
}

/** How many bits each pair shares, as `count` rows of `count`. */
export function batchOverlapMatrix(masks: usize, count: u32, stride: u32, out: usize): Status {
  if (!holdsMasks(masks, count, stride) || !inputHolds(out, <u64>count * count * 2))
    return Status.BadArgument;
  for (let row: u32 = 0; row < count; row++) {
    for (let column = row; column < count; column++) {
      const shared = inline.always(
        countShared(masks + row * stride * 4, masks + column * stride * 4, stride),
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
    combine(operation, out + index * stride * 4, masks + index * stride * 4, other, stride);
  }
  return Status.Ok;
}
