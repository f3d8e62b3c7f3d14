// The queue of one process's kernels: most urgent first, then oldest first.
import { Bits } from "../mask/bits";
import { Stream } from "../simulate/stream";
import { Footprint } from "./occupancy";

/** A stream's hold on SMs while its kernel is in the queue. */
export class Claim {
  /** Its SMs that may have room: a bit for each rank. */
  readonly listed: StaticArray<u64>;
  /** A bit for each word of `listed` that has any. */
  listedWords: u64 = 0;
  /** Of the launch that was queued last. */
  readonly footprint: Footprint = new Footprint();
  /** For how long an SM is busy starting one of its blocks. */
  startingUs: f64 = 0;
  /** When they are to be filled; infinite if no time is set. */
  fillsUs: f64 = Infinity;
  /** When it leaves the queue, once all its blocks are placed. */
  endsUs: f64 = Infinity;
  isQueued: bool = false;
  /** Its neighbours in its lane. */
  ahead: Claim | null = null;
  behind: Claim | null = null;

  constructor(
    readonly stream: Stream,
    readonly lane: Lane,
    sms: i32,
  ) {
    this.listed = new StaticArray<u64>((sms + 63) >> 6);
  }

  @inline
  list(rank: i32): void {
    this.listed[rank >> 6] |= (<u64>1) << rank;
    this.listedWords |= (<u64>1) << (rank >> 6);
  }

  unlist(rank: i32): void {
    this.listed[rank >> 6] &= ~((<u64>1) << rank);
    this.listedWords &= ~(u64(this.listed[rank >> 6] === 0) << (rank >> 6));
  }

  /** Unlists the lowest rank, and returns it. */
  @inline
  takeListed(): i32 {
    const words = this.listedWords;
    const word = <i32>ctz(words);
    const bits = this.listed[word];
    const rest = bits & (bits - 1);
    this.listed[word] = rest;
    this.listedWords = words & (words - u64(rest === 0));
    return (word << 6) + <i32>ctz(bits);
  }
}

/** Queued kernels of one priority on the same SMs. Only the first can have any of those. */
export class Lane {
  first: Claim | null = null;
  last: Claim | null = null;
  /** The lower, the earlier its first kernel is in the queue. */
  order: i64 = 0;

  constructor(
    readonly sms: Bits,
    readonly priority: i32,
  ) {}
}

export class KernelQueue {
  /** The lanes that have kernels, in the order of their first ones. */
  readonly inUse: Lane[] = [];
  /** The SMs that any lane has. */
  sms: Bits = new Bits(0);
  private readonly lanes: Lane[] = [];

  /** @param sms The same object for the same SMs. */
  laneFor(sms: Bits, priority: i32): Lane {
    const lanes = this.lanes;
    let index = 0;
    while (index < lanes.length && (lanes[index].sms !== sms || lanes[index].priority !== priority)) index++;
    if (index === lanes.length) {
      lanes.push(new Lane(sms, priority));
      this.sms = this.sms.union(sms);
    }
    return lanes[index];
  }

  add(claim: Claim): void {
    const lane = claim.lane;
    const last = lane.last;
    claim.isQueued = true;
    claim.ahead = last;
    claim.behind = null;
    lane.last = claim;
    if (last !== null) last.behind = claim;
    else this.lead(lane, claim);
  }

  remove(claim: Claim): void {
    if (!claim.isQueued) return;
    claim.isQueued = false;
    const lane = claim.lane;
    const ahead = claim.ahead;
    const behind = claim.behind;
    if (behind === null) lane.last = ahead;
    else behind.ahead = ahead;
    if (ahead !== null) {
      ahead.behind = behind;
      return;
    }
    const inUse = this.inUse;
    const at = inUse.indexOf(lane);
    inUse.copyWithin(at, at + 1);
    inUse.pop();
    if (behind !== null) this.lead(lane, behind);
  }

  private lead(lane: Lane, claim: Claim): void {
    const inUse = this.inUse;
    lane.first = claim;
    lane.order = <i64>claim.stream.arrival - ((<i64>lane.priority) << 32);
    let at = inUse.push(lane) - 1;
    for (; at > 0 && inUse[at - 1].order > lane.order; at--) inUse[at] = inUse[at - 1];
    inUse[at] = lane;
  }
}
