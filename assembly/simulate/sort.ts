// Sorts events, laid out as in `EventHeap`, in time that grows with their number.
import { ENTRY_BYTES, precedes } from "./heap";

const DIGIT_VALUES: usize = 256;
/** Odd, so that the last pass writes to the target. */
const DIGITS: usize = 3;
const LARGEST_KEY: f64 = 0xff_ffff;
/** Adding 2^52 rounds a float to a whole number, and leaves that in its low bits. */
const ROUNDER: f64 = 4503599627370496;
const SHORTEST_SPAN_US = 1e-9;
const MOST_MOVES_PER_EVENT: usize = 4;
const TABLE_BYTES: usize = DIGIT_VALUES * 4;
/** For each digit and value: first the bytes of its events, then the address of the next. */
const TABLES = memory.data(<i32>(DIGITS * TABLE_BYTES));

/** Moves all events to `target`, and spoils `source`. False if too many are at one time, which leaves them unsorted. */
export function sortEvents(source: usize, target: usize, bytes: usize, firstUs: f64): bool {
  let last: u64 = 0;
  for (let at = source; at < source + bytes; at += ENTRY_BYTES) last = max(last, load<u64>(at));
  const scale = LARGEST_KEY / max(SHORTEST_SPAN_US, reinterpret<f64>(last) - firstUs);
  memory.fill(TABLES, 0, DIGITS * TABLE_BYTES);
  for (let at = source; at < source + bytes; at += ENTRY_BYTES) {
    const key = keyOf(at, firstUs, scale);
    takePlace(key, 0);
    takePlace(key, 1);
    takePlace(key, 2);
  }
  for (let digit: usize = 0; digit < DIGITS; digit++) {
    const from = digit & 1 ? target : source;
    let place = digit & 1 ? source : target;
    for (let at = TABLES + digit * TABLE_BYTES; at < TABLES + (digit + 1) * TABLE_BYTES; at += 4) {
      const size = load<usize>(at);
      store<usize>(at, place);
      place += size;
    }
    for (let at = from; at < from + bytes; at += ENTRY_BYTES)
      v128.store(takePlace(keyOf(at, firstUs, scale), digit), v128.load(at));
  }
  return orderEqualKeys(target, bytes);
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
