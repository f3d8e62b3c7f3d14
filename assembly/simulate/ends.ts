import { ENTRY_BYTES, EventHeap, precedes } from "./heap";
import { FEWEST_DIGITS, MOST_DIGITS, sortEvents } from "./sort";
import { earlier } from "./time";

/** Fewer are quicker through the heap. */
const LEAST_SORTED_BYTES: usize = 64 * ENTRY_BYTES;
/** After a sort for which the fewest digits were too few, so many use the most. */
const FINE_SORTS = 32;

/**
 * Blocks' ends, in the order of `EventHeap`. Most come in waves, long before they are due, so they wait unsorted and
 * are sorted together once the first is. A heap takes the rest.
 */
export class EndQueue {
  /** Infinite if there is none. */
  firstTime: f64 = Infinity;
  private readonly others: EventHeap = new EventHeap();
  /** For the fresh and the sorted events together. */
  private roomBytes: usize;
  private fresh: usize;
  private freshBytes: usize = 0;
  private firstFreshTime: f64 = Infinity;
  private sorted: usize;
  private fineSortsLeft: i32 = 0;
  /** The addresses between which sorted events are left. */
  next: usize = 0;
  end: usize = 0;

  /** @param mostSorted With 0, it is only a heap. */
  constructor(mostSorted: i32) {
    const bytes = <usize>mostSorted * ENTRY_BYTES;
    this.roomBytes = bytes;
    this.fresh = heap.alloc(bytes);
    this.sorted = heap.alloc(bytes);
  }

  @inline
  push(time: f64, payload: u64): void {
    this.firstTime = earlier(this.firstTime, time);
    if (this.freshBytes + this.end - this.next === this.roomBytes) {
      this.others.push(time, payload);
      return;
    }
    store<f64>(this.fresh + this.freshBytes, time);
    store<u64>(this.fresh + this.freshBytes, payload, 8);
    this.freshBytes += ENTRY_BYTES;
    this.firstFreshTime = earlier(this.firstFreshTime, time);
  }

  /** Takes out the first event, and returns its payload. */
  @inline
  pop(): u64 {
    if (this.firstFreshTime === this.firstTime) this.admitFresh();
    const others = this.others;
    let payload: u64;
    if (this.isSortedFirst) {
      payload = load<u64>(this.next, 8);
      this.next += ENTRY_BYTES;
    } else {
      payload = others.firstPayload;
      others.pop();
    }
    this.skipTo(this.next);
    return payload;
  }

  /** The sorted events come in their order until this time. */
  @inline
  get firstUnsortedTime(): f64 {
    return earlier(this.firstFreshTime, this.others.firstTime);
  }

  /** Takes out the sorted events before this address. */
  @inline
  skipTo(next: usize): void {
    this.next = next;
    this.firstTime = earlier(this.firstUnsortedTime, next < this.end ? load<f64>(next) : Infinity);
  }

  /** See `EventHeap.hasten`. */
  hasten(mask: u64, bits: u64): void {
    this.freshToHeap();
    this.sortedToHeap();
    this.others.hasten(mask, bits);
    this.firstTime = this.others.firstTime;
  }

  @inline
  private get isSortedFirst(): bool {
    const next = this.next;
    const others = this.others;
    if (next === this.end) return false;
    return (
      others.size === 0 ||
      precedes(load<u64>(next), load<u64>(next, 8), reinterpret<u64>(others.firstTime), others.firstPayload) >
        0
    );
  }

  private admitFresh(): void {
    const leftBytes = this.end - this.next;
    // Sorting many again for the sake of a few would take quadratic time.
    if (this.freshBytes >= max(LEAST_SORTED_BYTES, leftBytes / 2)) {
      const bytes = this.freshBytes + leftBytes;
      memory.copy(this.fresh + this.freshBytes, this.next, leftBytes);
      this.freshBytes = 0;
      const isFine = this.fineSortsLeft > 0;
      this.fineSortsLeft -= i32(isFine);
      let isSorted = this.sortFresh(bytes, isFine ? MOST_DIGITS : FEWEST_DIGITS);
      if (!isSorted && !isFine) {
        this.fineSortsLeft = FINE_SORTS;
        memory.copy(this.fresh, this.sorted, bytes);
        isSorted = this.sortFresh(bytes, MOST_DIGITS);
      }
      if (!isSorted) {
        this.sortedToHeap();
        this.roomBytes = 0;
      }
    }
    this.freshToHeap();
  }

  private sortFresh(bytes: usize, digits: i32): bool {
    const events = this.fresh;
    const other = this.sorted;
    if ((digits & 1) === 0) {
      this.fresh = other;
      this.sorted = events;
    }
    this.next = this.sorted;
    this.end = this.sorted + bytes;
    return sortEvents(events, other, bytes, this.firstTime, digits);
  }

  private freshToHeap(): void {
    this.toHeap(this.fresh, this.fresh + this.freshBytes);
    this.freshBytes = 0;
    this.firstFreshTime = Infinity;
  }

  private sortedToHeap(): void {
    this.toHeap(this.next, this.end);
    this.next = this.end;
  }

  private toHeap(from: usize, end: usize): void {
    for (let at = from; at < end; at += ENTRY_BYTES) this.others.push(load<f64>(at), load<u64>(at, 8));
  }
}
