import { mix } from "../hash";

/** A bucket holds the floats that share an exponent and this many further bits: they differ by under 0.1 %. */
const PRECISION_BITS: u64 = 10;
const DROPPED_BITS: u64 = 52 - PRECISION_BITS;
const LEAST_US = 0.0009765625;
const BUCKETS = 64 << (<i32>PRECISION_BITS);
const FIRST_BUCKET_BITS = reinterpret<u64>(LEAST_US) >> DROPPED_BITS;

/** Up to here exact latencies take less memory than the buckets. */
const MOST_EXACT = BUCKETS / 4;

function bucketOf(latencyUs: f64): usize {
  const bits = max(FIRST_BUCKET_BITS, reinterpret<u64>(latencyUs) >> DROPPED_BITS);
  return <usize>min<u64>(BUCKETS - 1, bits - FIRST_BUCKET_BITS);
}

/** The distribution of a stream's latencies, in bounded memory unless it must be exact. */
export class Latencies {
  count: i32 = 0;
  sumUs: f64 = 0;
  leastUs: f64 = Infinity;
  mostUs: f64 = 0;
  private isExact: bool = false;
  /** Each latency, or a count for each bucket. Only the buckets from the least latency to the most are cleared. */
  private data: usize = 0;

  /** Comes before the first `add`. */
  expect(launches: f64, mustBeExact: bool): void {
    this.isExact = mustBeExact || launches <= MOST_EXACT;
    this.data = heap.alloc(this.isExact ? <usize>launches * 8 : BUCKETS * 4);
  }

  @inline
  add(latencyUs: f64): void {
    if (latencyUs < this.leastUs || latencyUs > this.mostUs) this.widen(latencyUs);
    if (this.isExact) store<f64>(this.data + <usize>this.count * 8, latencyUs);
    else {
      const counter = this.data + inline.always(bucketOf(latencyUs)) * 4;
      store<i32>(counter, load<i32>(counter) + 1);
    }
    this.count++;
    this.sumUs += latencyUs;
  }

  /** By nearest rank; 0 if there is none. */
  percentile(percent: i32): f64 {
    if (this.count === 0) return 0;
    if (this.leastUs === this.mostUs) return this.leastUs;
    const rank = <i32>((<i64>this.count * percent + 99) / 100);
    if (this.isExact) return selectRanked(this.data, this.count, rank - 1);
    let bucket = bucketOf(this.leastUs);
    for (let passed = 0; passed + load<i32>(this.data + bucket * 4) < rank; bucket++)
      passed += load<i32>(this.data + bucket * 4);
    const middle = reinterpret<f64>((2 * (FIRST_BUCKET_BITS + bucket) + 1) << (DROPPED_BITS - 1));
    return max(this.leastUs, min(this.mostUs, middle));
  }

  private widen(latencyUs: f64): void {
    if (!this.isExact) {
      const bucket = bucketOf(latencyUs);
      const from = this.count === 0 || latencyUs < this.leastUs ? bucket : bucketOf(this.mostUs) + 1;
      const end = this.count === 0 || latencyUs > this.mostUs ? bucket + 1 : bucketOf(this.leastUs);
      memory.fill(this.data + from * 4, 0, (end - from) * 4);
    }
    this.leastUs = min(this.leastUs, latencyUs);
    this.mostUs = max(this.mostUs, latencyUs);
  }
}

/** The float that `rank` others would come before, by quickselect. It reorders them. */
function selectRanked(floats: usize, count: i32, rank: i32): f64 {
  const wanted = floats + <usize>rank * 8;
  let from = floats;
  let end = floats + <usize>count * 8;
  for (let draw: u64 = 0; from <= wanted; draw++) {
    const pivot = load<u64>(from + <usize>(mix(draw) % <u64>((end - from) / 8)) * 8);
    const lower = partition(from, end, pivot);
    if (wanted < lower) end = lower;
    else from = partition(lower, end, pivot + 1);
  }
  return load<f64>(wanted);
}

/** Moves those whose bits are below the limit to the front, and returns their end. It has no branch to mispredict. */
function partition(from: usize, end: usize, limit: u64): usize {
  let front = from;
  for (let at = from; at < end; at += 8) {
    const bits = load<u64>(at);
    store<u64>(at, load<u64>(front));
    store<u64>(front, bits);
    front += <usize>(bits < limit) * 8;
  }
  return front;
}
