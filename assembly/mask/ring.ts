// Single operations, on masks that the host keeps in a fixed ring, so that a call copies and allocates nothing.
// A place is the index of a mask's first lane, shifted left by `PLACE_SHIFT`, plus its lanes without high zero ones.
// Any number is some place inside the ring, which saves checks that would cost as much as the operation.
import { MAX_MASK_BITS } from "../abi/limits";
import { LANE_BYTES, MaskOperation, PLACE_LANES, PLACE_SHIFT, RING_LANES } from "../abi/mask";
import { Status } from "../abi/status";
import {
  combine,
  countBits,
  countShared,
  isOperation,
  lastBit,
  leavesAnyBit,
  nextBit,
  setRange,
} from "./words";

const RING = memory.data((RING_LANES + PLACE_LANES) * LANE_BYTES, LANE_BYTES);

export function ringAddress(): usize {
  return RING;
}

function addressOf(place: u32): usize {
  return RING + ((place >> PLACE_SHIFT) & (RING_LANES - 1)) * LANE_BYTES;
}

function lanesOf(place: u32): u32 {
  return place & PLACE_LANES;
}

function commonLanes(a: u32, b: u32): u32 {
  return min(lanesOf(a), lanesOf(b));
}

/** Those past the end of the shorter mask are the longer one's, unchanged. */
function mostLanes(operation: MaskOperation, a: u32, b: u32): u32 {
  if (operation === MaskOperation.And) return commonLanes(a, b);
  return operation === MaskOperation.Difference ? lanesOf(a) : max(lanesOf(a), lanesOf(b));
}

function significantLanes(address: usize, lanes: u32): i32 {
  let length = lanes;
  while (length > 0 && !v128.any_true(v128.load(address + (length - 1) * LANE_BYTES))) length--;
  return length;
}

/** Writes the combination at the place `out`, and returns its lanes. */
export function ringCombine(operation: MaskOperation, out: u32, a: u32, b: u32): i32 {
  if (!isOperation(operation)) return Status.BadArgument;
  const target = addressOf(out);
  const common = commonLanes(a, b);
  const lanes = inline.always(mostLanes(operation, a, b));
  inline.always(combine(operation, target, addressOf(a), addressOf(b), common));
  if (lanes === common) return inline.always(significantLanes(target, lanes));
  const done = common * LANE_BYTES;
  memory.copy(target + done, addressOf(lanesOf(a) > common ? a : b) + done, (lanes - common) * LANE_BYTES);
  return lanes;
}

/** The commonest combination, with no choice inside its loop. */
export function ringAnd(out: u32, a: u32, b: u32): i32 {
  return inline.always(ringCombine(MaskOperation.And, out, a, b));
}

/** Writes the bits below `width` that `a` lacks at the place `out`, and returns their lanes. */
export function ringComplement(out: u32, a: u32, width: u32): i32 {
  if (width > <u32>MAX_MASK_BITS) return Status.BadArgument;
  const target = addressOf(out);
  const lanes = (width + 127) >> 7;
  memory.fill(target, 0, lanes * LANE_BYTES);
  if (width > 0) setRange(target, 0, width - 1);
  combine(MaskOperation.Difference, target, target, addressOf(a), min(lanesOf(a), lanes));
  return significantLanes(target, lanes);
}

/** 1 if combining the two would leave any bit, else 0. */
export function ringTest(operation: MaskOperation, a: u32, b: u32): i32 {
  if (!isOperation(operation)) return Status.BadArgument;
  const common = commonLanes(a, b);
  if (inline.always(mostLanes(operation, a, b)) > common) return 1;
  return <i32>inline.always(leavesAnyBit(operation, addressOf(a), addressOf(b), common));
}

/** The commonest test. */
export function ringOverlaps(a: u32, b: u32): i32 {
  return inline.always(ringTest(MaskOperation.And, a, b));
}

export function ringCount(a: u32): i32 {
  return inline.always(countBits(addressOf(a), lanesOf(a)));
}

export function ringCountShared(a: u32, b: u32): i32 {
  return countShared(addressOf(a), addressOf(b), commonLanes(a, b));
}

/** One more than the lowest set bit; 0 if there is none. */
export function ringFirst(a: u32): i32 {
  return nextBit(addressOf(a), lanesOf(a) << 2, 0) + 1;
}

/** One more than the highest set bit; 0 if there is none. */
export function ringWidth(a: u32): i32 {
  return lastBit(addressOf(a), lanesOf(a) << 2) + 1;
}
