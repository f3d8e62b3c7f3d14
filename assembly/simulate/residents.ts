import { EndQueue } from "./ends";

const MOST_SORTED_ENDS = 16_384;

/**
 * Blocks that are on units, and the clock by which they progress. The clock can slow with the GPU's,
 * or stop while another process has the GPU, without any block's end having to be moved.
 */
export class Residents {
  /** By the work clock. */
  readonly ends: EndQueue;
  readonly blocksOn: StaticArray<i32>;
  busyUnits: i32 = 0;
  /** Work microseconds in each real one. */
  speed: f64 = 1;
  private realOriginUs: f64 = 0;
  private workOriginUs: f64 = 0;

  /** @param sortsEnds Trades memory for speed where hundreds of blocks are resident. */
  constructor(units: i32, sortsEnds: bool = false) {
    this.ends = new EndQueue(sortsEnds ? MOST_SORTED_ENDS : 0);
    this.blocksOn = new StaticArray<i32>(units);
  }

  /** In real time; infinite if no block is progressing. */
  @inline
  get nextEndUs(): f64 {
    const workUs = this.ends.firstTime - this.workOriginUs;
    // This is asked for at every event, and a division is slow.
    const realUs = this.speed === 1 ? workUs : this.speed === 0 ? Infinity : workUs / this.speed;
    return this.realOriginUs + realUs;
  }

  /** A block leaves the unit. */
  @inline
  vacate(unit: i32): void {
    this.busyUnits -= <i32>(this.blocksOn[unit]-- === 1);
  }

  workTimeAt(now: f64): f64 {
    return this.workOriginUs + (now - this.realOriginUs) * this.speed;
  }

  setSpeed(speed: f64, now: f64): void {
    // A new origin would round times differently, by when some other stream happened to start.
    if (speed === this.speed) return;
    this.workOriginUs = this.workTimeAt(now);
    this.realOriginUs = now;
    this.speed = speed;
  }
}
