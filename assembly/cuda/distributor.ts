import { mix } from "../hash";
import { Engine, enqueueByPriority, removeFrom } from "../simulate/engine";
import { WAVE_PARTS } from "../simulate/kernel";
import { fractionOf } from "../simulate/random";
import { Residents } from "../simulate/residents";
import { Stream } from "../simulate/stream";
import { later } from "../simulate/time";
import { Delays } from "./delays";
import { Footprint, SmLimits } from "./occupancy";

class Sm {
  warps: i32 = 0;
  blocks: i32 = 0;
  sharedBytes: i32 = 0;
  carveOut: i32 = 0;
  lastKernel: i32 = -1;
  startingUntilUs: f64 = 0;
  /** The first stream in the queue that may use this SM. No later one may pass it here. */
  claim: Claim | null = null;

  constructor(
    readonly index: i32,
    /** Its place in the order that breaks ties. */
    readonly rank: i32,
    readonly coldUs: f64,
  ) {}
}

/** A stream's hold on SMs while its kernel is in the queue. */
export class Claim {
  /** Its SMs that may have room: a bit for each rank. */
  readonly listed: StaticArray<u64>;
  /** Of the launch that was queued last. */
  footprint: Footprint = new Footprint();
  /** When they are to be filled; infinite if no time is set. */
  fillsUs: f64 = Infinity;
  /** When it leaves the queue, once all its blocks are placed. */
  endsUs: f64 = Infinity;

  constructor(
    readonly stream: Stream,
    sms: i32,
  ) {
    this.listed = new StaticArray<u64>((sms + 63) >> 6);
  }

  @inline
  list(sm: Sm): void {
    this.listed[sm.rank >> 6] |= (<u64>1) << sm.rank;
  }

  unlist(sm: Sm): void {
    this.listed[sm.rank >> 6] &= ~((<u64>1) << sm.rank);
  }
}

/** The work distributor as one process sees it: a queue of kernels, and each block on the SM with most room. */
export class Distributor {
  readonly residents: Residents;
  /** Launches under way. */
  launches: i32 = 0;
  /** Streams whose kernel has blocks to place or is being handed over, most urgent first, then oldest first. */
  private readonly queue: Stream[] = [];
  private queueChanged: bool = false;
  private readonly due: Claim[] = [];
  private readonly sms: StaticArray<Sm>;
  private readonly ranked: StaticArray<Sm>;
  /** While blocks are being placed: the SMs that have room, and how much. */
  private readonly open: StaticArray<Sm>;
  private readonly rooms: StaticArray<i32>;

  /**
   * @param footprints By kernel.
   * @param claims By stream.
   * @param tieOrder SMs in the order in which equally roomy ones are chosen.
   */
  constructor(
    private readonly engine: Engine,
    private readonly limits: SmLimits,
    private readonly delays: Delays,
    private readonly footprints: Footprint[],
    private readonly claims: Claim[],
    tieOrder: i32[],
    sortsEnds: bool,
  ) {
    this.residents = new Residents(tieOrder.length, sortsEnds);
    this.sms = new StaticArray<Sm>(tieOrder.length);
    this.ranked = new StaticArray<Sm>(tieOrder.length);
    this.open = new StaticArray<Sm>(tieOrder.length);
    this.rooms = new StaticArray<i32>(tieOrder.length);
    for (let rank = 0; rank < tieOrder.length; rank++) {
      const index = tieOrder[rank];
      this.sms[index] = new Sm(index, rank, delays.coldUs * fractionOf(mix(index)));
      this.ranked[rank] = this.sms[index];
    }
  }

  enqueue(stream: Stream): void {
    const claim = this.claims[stream.index];
    claim.endsUs = Infinity;
    claim.footprint = this.footprints[stream.kernel.id];
    removeFrom(this.queue, stream);
    enqueueByPriority(this.queue, stream);
    this.queueChanged = true;
  }

  /** Its timers carry the index of a stream. */
  onTimer(stream: Stream): void {
    const claim = this.claims[stream.index];
    if (claim.fillsUs <= this.engine.now) {
      claim.fillsUs = Infinity;
      this.due.push(claim);
    }
    if (claim.endsUs <= this.engine.now) {
      claim.endsUs = Infinity;
      removeFrom(this.queue, stream);
      this.queueChanged = true;
    }
  }

  @inline
  free(stream: Stream, unit: i32): void {
    const footprint = this.claims[stream.index].footprint;
    const sm = this.sms[unit];
    sm.warps -= footprint.warps;
    sm.sharedBytes -= footprint.sharedBytes;
    sm.blocks--;
    const claim = sm.claim;
    if (claim === null || claim.stream.unplaced === 0) return;
    claim.list(sm);
    if (claim.fillsUs !== Infinity) return;
    const reconfigures = sm.carveOut < claim.footprint.leastCarveOut && sm.blocks === 0;
    claim.fillsUs = this.engine.now + (reconfigures ? this.delays.reconfigureUs : this.delays.gatherUs);
    this.engine.setTimer(claim.fillsUs, claim.stream.index);
  }

  dispatch(): void {
    if (this.queueChanged) this.renewClaims();
    this.queueChanged = false;
    while (this.due.length > 0) this.fill(this.due.pop());
  }

  /** A stream that gains no SM is left alone, so that streams on other SMs never disturb its timing. */
  private renewClaims(): void {
    for (let rank = 0; rank < this.ranked.length; rank++) {
      const sm = this.ranked[rank];
      let first = 0;
      while (first < this.queue.length && !this.queue[first].units.has(sm.index)) first++;
      const claim = first < this.queue.length ? this.claims[this.queue[first].index] : null;
      if (claim === sm.claim && (claim === null || claim.stream.readyUs < this.engine.now)) continue;
      this.transfer(sm, claim);
    }
  }

  private transfer(sm: Sm, claim: Claim | null): void {
    if (sm.claim !== null) (sm.claim as Claim).unlist(sm);
    sm.claim = claim;
    if (claim === null) return;
    claim.list(sm);
    if (this.due.length === 0 || this.due[this.due.length - 1] !== claim) this.due.push(claim);
  }

  /** Evens out the room on the claim's listed SMs. On its others, all that fits has been placed. */
  private fill(claim: Claim): void {
    const stream = claim.stream;
    const open = this.open;
    const rooms = this.rooms;
    let count = 0;
    let most = 0;
    for (let word = 0; word < claim.listed.length; word++) {
      for (let bits = claim.listed[word]; bits !== 0; bits &= bits - 1) {
        const sm = this.ranked[(word << 6) + <i32>ctz(bits)];
        const room = this.roomOn(sm, claim.footprint);
        open[count] = sm;
        rooms[count] = room;
        count += <i32>(room > 0);
        most = max(most, room);
      }
      claim.listed[word] = 0;
    }
    for (let room = most; room > 0; room--) {
      for (let index = 0; index < count; index++) {
        if (stream.unplaced === 0) return;
        if (rooms[index] >= room) this.place(claim, open[index]);
      }
    }
  }

  /** Without branches, which would follow no pattern. */
  @inline
  private roomOn(sm: Sm, footprint: Footprint): i32 {
    const byWarps = <u32>(this.limits.warps - sm.warps) / <u32>footprint.warps;
    const byBytes = <u32>(sm.carveOut - sm.sharedBytes) / <u32>footprint.sharedBytes;
    const room = min(<i32>min(byWarps, byBytes), this.limits.blocks - sm.blocks);
    return select(
      footprint.occupancy,
      select(0, room, sm.carveOut < footprint.leastCarveOut),
      sm.blocks === 0,
    );
  }

  @inline
  private place(claim: Claim, sm: Sm): void {
    const engine = this.engine;
    const delays = this.delays;
    const stream = claim.stream;
    const footprint = claim.footprint;
    sm.carveOut = select(footprint.carveOut, sm.carveOut, sm.blocks++ === 0);
    sm.warps += footprint.warps;
    sm.sharedBytes += footprint.sharedBytes;

    // The hardware repeats itself from run to run, so this owes nothing to the seed.
    const jitterUs = delays.jitterUs * fractionOf(mix(((<u64>stream.unplaced) << 16) | <u64>sm.index));
    const lateUs = jitterUs + sm.coldUs * <f64>(sm.lastKernel !== stream.kernel.id);
    const startUs = later(engine.now + lateUs, sm.startingUntilUs);
    sm.lastKernel = stream.kernel.id;
    sm.startingUntilUs = startUs + (delays.warpUs * footprint.warps) / WAVE_PARTS;
    engine.startBlock(stream, sm.index, startUs - engine.now);
    if (stream.unplaced > 0) return;
    claim.endsUs = engine.now + delays.handOverUs;
    engine.setTimer(claim.endsUs, stream.index);
  }
}
