// Sorts events, laid out as in `EventHeap`, in time that grows with their number.
import { ENTRY_BYTES, precedes } from "./heap";

const DIGIT_VALUES: usize = 256;
/** Two are enough unless the times crowd into a small part of their span. */
export const FEWEST_DIGITS = 2;
export const MOST_DIGITS = 3;
/** Adding 2^52 rounds a float to a whole number, and leaves that in its low bits. */
const ROUNDER: f64 = 4503599627370496;
const SHORTEST_SPAN_US = 1e-9;
const MOST_MOVES_PER_EVENT: usize = 4;
const TABLE_BYTES: usize = DIGIT_VALUES * 4;
/** For each digit and value: first the bytes of its events, then the address of the next. */
const TABLES = memory.data(MOST_DIGITS * <i32>TABLE_BYTES);

/**
 * Each digit moves all events from one of the two places to the other, beginning at `events`.
 * False if too many are at nearly one time, which leaves them unsorted.
 */
export function sortEvents(events: usize, other: usize, bytes: usize, firstUs: f64, digits: i32): bool {
  let last: u64 = 0;
  for (let at = events; at < events + bytes; at += ENTRY_BYTES) last = max(last, load<u64>(at));
  const scale = <f64>((1 << (8 * digits)) - 1) / max(SHORTEST_SPAN_US, reinterpret<f64>(last) - firstUs);
  memory.fill(TABLES, 0, <usize>digits * TABLE_BYTES);
  for (let at = events; at < events + bytes; at += ENTRY_BYTES) {
    const key = keyOf(at, firstUs, scale);
    takePlace(key, 0);
    takePlace(key, 1);
    if (digits > 2) takePlace(key, 2);
  }
  inline.always(moveByDigit(events, other, bytes, firstUs, scale, 0));
  inline.always(moveByDigit(other, events, bytes, firstUs, scale, 1));
  if (digits > 2) moveByDigit(events, other, bytes, firstUs, scale, 2);
  return orderEqualKeys(digits & 1 ? other : events, bytes);
}

function moveByDigit(from: usize, to: usize, bytes: usize, firstUs: f64, scale: f64, digit: usize): void {
  let place = to;
  for (let at = TABLES + digit * TABLE_BYTES; at < TABLES + (digit + 1) * TABLE_BYTES; at += 4) {
    const size = load<usize>(at);
    store<usize>(at, place);
    place += size;
  }
  for (let at = from; at < from + bytes; at += ENTRY_BYTES)
    v128.store(takePlace(keyOf(at, firstUs, scale), digit), v128.load(at));
}

function keyOf(event: usize, firstUs: f64, scale: f64): usize {
  return <usize>reinterpret<u64>((load<f64>(event) - firstUs) * scale + ROUNDER);
}

function takePlace(key: usize, digit: usize): usize {
  const counter = TABLES + digit * TABLE_BYTES + ((key >> (8 * digit)) & (DIGIT_VALUES - 1)) * 4;
  const place = load<usize>(counter);
  store<usize>(counter, place + ENTRY_BYTES);
  return place;
}

/** An insertion sort that gives up before it becomes slow. */
function orderEqualKeys(events: usize, bytes: usize): bool {
  let moved: usize = 0;
  for (let at = events + ENTRY_BYTES; at < events + bytes; at += ENTRY_BYTES) {
    const time = load<u64>(at);
    if (time > load<u64>(at - ENTRY_BYTES)) continue;
    const payload = load<u64>(at, 8);
    let hole = at;
    for (; hole > events; hole -= ENTRY_BYTES) {
      const before = hole - ENTRY_BYTES;
      if (!precedes(time, payload, load<u64>(before), load<u64>(before, 8))) break;
      v128.store(hole, v128.load(before));
    }
    store<u64>(hole, time);
    store<u64>(hole, payload, 8);
    moved += at - hole;
    if (moved > MOST_MOVES_PER_EVENT * bytes) return false;
  }
  return true;
}
