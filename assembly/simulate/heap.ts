export const ENTRY_BYTES: usize = 16;
/** Four halve the levels of a binary heap, and a level's comparisons can run side by side. */
const CHILDREN = 4;
/** Fills the entries past the end with bits that sort after any time's, so that a last child needs no test for siblings. */
const VACANT_BYTE: u8 = 0xfe;

/** Events in order of time, then of payload, so that no order depends on what else is in the heap. */
export class EventHeap {
  size: i32 = 0;
  private capacity: i32 = 0;
  /** Each entry is a time as a float that is not negative, then its payload. */
  private entries: usize = 0;

  /** Infinite if there is none. */
  get firstTime(): f64 {
    return this.size > 0 ? load<f64>(this.entries) : Infinity;
  }

  get firstPayload(): u64 {
    return load<u64>(this.entries, 8);
  }

  push(time: f64, payload: u64): void {
    assert(time >= 0);
    if (this.size === this.capacity) this.grow();
    this.siftUp(this.size++, reinterpret<u64>(time), payload);
  }

  /** Moves the hole to a leaf before placing the last entry, which nearly always belongs near there. */
  pop(): void {
    assert(this.size > 0);
    const entries = this.entries;
    const size = --this.size;
    const last = entries + <usize>size * ENTRY_BYTES;
    const time = load<u64>(last);
    const payload = load<u64>(last, 8);
    v128.store(last, i8x16.splat(<i8>VACANT_BYTE));
    let hole = 0;
    for (let child = 1; child < size; child = CHILDREN * hole + 1) {
      const first = entries + <usize>child * ENTRY_BYTES;
      const a = first + (inline.always(isBefore(first + 16, first)) << 4);
      const b = first + 32 + (inline.always(isBefore(first + 48, first + 32)) << 4);
      const least = a + ((b - a) & -inline.always(isBefore(b, a)));
      v128.store(entries + <usize>hole * ENTRY_BYTES, v128.load(least));
      hole = <i32>((least - entries) >> 4);
    }
    if (size > 0) this.siftUp(hole, time, payload);
  }

  clear(): void {
    for (; this.size > 0; this.size--)
      v128.store(this.entries + <usize>(this.size - 1) * ENTRY_BYTES, i8x16.splat(<i8>VACANT_BYTE));
  }

  /** Moves the events whose payload has these bits under `mask` to time zero, so that they come first. */
  hasten(mask: u64, bits: u64): void {
    for (let index = 0; index < this.size; index++) {
      const payload = load<u64>(this.entries + <usize>index * ENTRY_BYTES, 8);
      if ((payload & mask) === bits) this.siftUp(index, 0, payload);
    }
  }

  private siftUp(from: i32, time: u64, payload: u64): void {
    const entries = this.entries;
    let hole = from;
    while (hole > 0) {
      const parent = entries + <usize>(<u32>(hole - 1) / CHILDREN) * ENTRY_BYTES;
      if (!precedes(time, payload, load<u64>(parent), load<u64>(parent, 8))) break;
      v128.store(entries + <usize>hole * ENTRY_BYTES, v128.load(parent));
      hole = <u32>(hole - 1) / CHILDREN;
    }
    store<u64>(entries + <usize>hole * ENTRY_BYTES, time);
    store<u64>(entries + <usize>hole * ENTRY_BYTES, payload, 8);
  }

  private grow(): void {
    this.capacity = max(2, this.capacity * 2);
    const bytes = <usize>(this.capacity + CHILDREN - 1) * ENTRY_BYTES;
    const larger = heap.alloc(bytes);
    memory.fill(larger, VACANT_BYTE, bytes);
    memory.copy(larger, this.entries, <usize>this.size * ENTRY_BYTES);
    this.entries = larger;
  }
}

/** 1 or 0, without a branch to mispredict. The bits of floats that are not negative sort as the floats do. */
export function precedes(timeA: u64, payloadA: u64, timeB: u64, payloadB: u64): i32 {
  return <i32>(timeA < timeB + <u64>(payloadA < payloadB));
}

function isBefore(a: usize, b: usize): usize {
  return precedes(load<u64>(a), load<u64>(a, 8), load<u64>(b), load<u64>(b, 8));
}
