const ENTRY_BYTES: usize = 16;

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
    let hole = 0;
    for (let child = 1; child < size; child = 2 * hole + 1) {
      const left = entries + <usize>child * ENTRY_BYTES;
      const isRightFirst = precedes(
        load<u64>(left, 16),
        load<u64>(left, 24),
        load<u64>(left),
        load<u64>(left, 8),
      );
      child += isRightFirst & <i32>(child + 1 < size);
      v128.store(entries + <usize>hole * ENTRY_BYTES, v128.load(entries + <usize>child * ENTRY_BYTES));
      hole = child;
    }
    const last = entries + <usize>size * ENTRY_BYTES;
    this.siftUp(hole, load<u64>(last), load<u64>(last, 8));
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
      const parent = entries + <usize>((hole - 1) >> 1) * ENTRY_BYTES;
      if (!precedes(time, payload, load<u64>(parent), load<u64>(parent, 8))) break;
      v128.store(entries + <usize>hole * ENTRY_BYTES, v128.load(parent));
      hole = (hole - 1) >> 1;
    }
    store<u64>(entries + <usize>hole * ENTRY_BYTES, time);
    store<u64>(entries + <usize>hole * ENTRY_BYTES, payload, 8);
  }

  private grow(): void {
    this.capacity = max(2, this.capacity * 2);
    const larger = heap.alloc(<usize>this.capacity * ENTRY_BYTES);
    memory.copy(larger, this.entries, <usize>this.size * ENTRY_BYTES);
    this.entries = larger;
  }
}

/** 1 or 0, without a branch to mispredict. The bits of floats that are not negative sort as the floats do. */
function precedes(timeA: u64, payloadA: u64, timeB: u64, payloadB: u64): i32 {
  return <i32>(timeA < timeB + <u64>(payloadA < payloadB));
}
