import { mix } from "../hash";
import { Bits } from "../mask/bits";
import { Engine } from "../simulate/engine";
import { ENTRY_BYTES } from "../simulate/heap";
import { WAVE_PARTS } from "../simulate/kernel";
import { fractionOf } from "../simulate/random";
import { Residents } from "../simulate/residents";
import { Stream } from "../simulate/stream";
import { earlier, later } from "../simulate/time";
import { Delays } from "./delays";
import { Footprint, SmLimits } from "./occupancy";
import { Claim, KernelQueue } from "./queue";

class Sm {
  warps: i32 = 0;
  blocks: i32 = 0;
  sharedBytes: i32 = 0;
  carveOut: i32 = 0;
  lastKernel: i32 = -1;
  startingUntilUs: f64 = 0;
  /** The first stream in the queue that may use this SM. No later one may pass it here. */
  claim: Claim | null = null;
  /** While the claims are being renewed. */
  nextClaim: Claim | null = null;

  constructor(
    readonly index: i32,
    /** Its place in the order that breaks ties. */
    readonly rank: i32,
    readonly coldUs: f64,
  ) {}
}

/** The work distributor as one process sees it: a queue of kernels, and each block on the SM with most room. */
export class Distributor {
  readonly residents: Residents;
  /** Kernels that have blocks to place or are being handed over. */
  readonly queue: KernelQueue = new KernelQueue();
  private readonly claimed: Bits;
  private queueChanged: bool = false;
  private readonly due: Claim[] = [];
  private readonly sms: StaticArray<Sm>;
  private readonly ranked: StaticArray<Sm>;
  /** While blocks are being placed: the SMs that have room, and how much. */
  private readonly open: StaticArray<Sm>;
  private readonly rooms: StaticArray<i32>;

  /**
   * @param claims By stream.
   * @param tieOrder SMs in the order in which equally roomy ones are chosen.
   */
  constructor(
    private readonly engine: Engine,
    private readonly limits: SmLimits,
    private readonly delays: Delays,
    private readonly claims: Claim[],
    tieOrder: i32[],
    sortsEnds: bool,
  ) {
    this.residents = new Residents(tieOrder.length, sortsEnds);
    this.claimed = new Bits(tieOrder.length);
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
    this.limits.measure(stream.kernel, claim.footprint);
    claim.startingUs = (this.delays.warpUs * claim.footprint.warps) / WAVE_PARTS;
    this.queue.remove(claim);
    this.queue.add(claim);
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
      this.queue.remove(claim);
      this.queueChanged = true;
    }
  }

  @inline
  free(stream: Stream, unit: i32): void {
    const claim = this.vacate(this.claims[stream.index], unit, this.engine.now);
    if (claim !== null) this.engine.setTimer(claim.fillsUs, claim.stream.index);
  }

  /**
   * Nearly all events are ends that leave their launch running, and the fills that follow them. While one process has
   * the GPU to itself, this takes those straight from the sorted ends, and keeps the next fill out of the timers.
   */
  runAhead(budget: i32): i32 {
    const engine = this.engine;
    const residents = this.residents;
    const ends = residents.ends;
    const first = ends.next;
    // Each end may bring a fill.
    const last = min(ends.end, first + <usize>(max(0, budget - 1) >> 1) * ENTRY_BYTES);
    let next = first;
    let fills = 0;
    while (!engine.waits.areStale) {
      let otherUs = earlier(engine.timers.firstTime, ends.firstUnsortedTime);
      let untilUs = otherUs;
      let now = engine.now;
      let busyUs = engine.busyUs;
      let held: Claim | null = null;
      for (; next < last; next += ENTRY_BYTES) {
        if (load<f64>(next) >= untilUs) break;
        const own = this.claims[engine.streamOf(load<u64>(next, 8))];
        const stream = own.stream;
        const unit = engine.unitOf(load<u64>(next, 8));
        if (stream.resident === 1) break;
        busyUs += (load<f64>(next) - now) * residents.busyUnits;
        now = load<f64>(next);
        residents.vacate(unit);
        stream.resident--;
        const claim = this.vacate(own, unit, now);
        if (claim === null) continue;
        untilUs = earlier(untilUs, claim.fillsUs);
        if (held === null) held = claim;
        else {
          otherUs = 0;
          engine.setTimer(claim.fillsUs, claim.stream.index);
        }
      }
      ends.skipTo(next);
      engine.now = now;
      engine.busyUs = busyUs;
      if (held === null) break;
      if (held.fillsUs >= earlier(otherUs, ends.firstTime)) {
        engine.setTimer(held.fillsUs, held.stream.index);
        break;
      }
      engine.busyUs += (held.fillsUs - now) * residents.busyUnits;
      engine.now = held.fillsUs;
      held.fillsUs = Infinity;
      inline.always(this.fill(held));
      fills++;
    }
    const ended = <i32>((next - first) / ENTRY_BYTES);
    engine.blocksEnded += ended;
    return ended + fills;
  }

  /** Returns the SM's claim if that now has a time to be filled. */
  @inline
  private vacate(own: Claim, unit: i32, now: f64): Claim | null {
    const footprint = own.footprint;
    const sm = this.sms[unit];
    sm.warps -= footprint.warps;
    sm.sharedBytes -= footprint.sharedBytes;
    sm.blocks--;
    const claim = sm.claim;
    if (claim === null) return null;
    if (claim.stream.unplaced === 0) return null;
    claim.list(sm.rank);
    if (claim.fillsUs !== Infinity) return null;
    const reconfigures = i32(sm.carveOut < claim.footprint.leastCarveOut) & i32(sm.blocks === 0);
    claim.fillsUs = now + (reconfigures ? this.delays.reconfigureUs : this.delays.gatherUs);
    return claim;
  }

  dispatch(): void {
    if (this.queueChanged) this.renewClaims();
    this.queueChanged = false;
    while (this.due.length > 0) this.fill(this.due.pop());
  }

  /** A stream that gains no SM is left alone, so that streams on other SMs never disturb its timing. */
  private renewClaims(): void {
    this.findNextClaims();
    for (let rank = 0; rank < this.ranked.length; rank++) {
      const sm = this.ranked[rank];
      const claim = sm.nextClaim;
      sm.nextClaim = null;
      if (claim === sm.claim && (claim === null || claim.stream.readyUs < this.engine.now)) continue;
      this.transfer(sm, claim);
    }
  }

  private findNextClaims(): void {
    const lanes = this.queue.inUse;
    const claimed = this.claimed;
    for (let word = 0; word < claimed.words; word++) claimed.setWord(word, 0);
    for (let index = 0, left = this.queue.sms.count(); index < lanes.length && left > 0; index++) {
      const lane = lanes[index];
      for (let word = 0; word < claimed.words; word++) {
        let gained = lane.sms.word(word) & ~claimed.word(word);
        claimed.setWord(word, claimed.word(word) | gained);
        for (; gained !== 0; gained &= gained - 1, left--)
          this.sms[(word << 5) + <i32>ctz(gained)].nextClaim = lane.first;
      }
    }
  }

  private transfer(sm: Sm, claim: Claim | null): void {
    if (sm.claim !== null) (sm.claim as Claim).unlist(sm.rank);
    sm.claim = claim;
    if (claim === null) return;
    claim.list(sm.rank);
    if (this.due.length === 0 || this.due[this.due.length - 1] !== claim) this.due.push(claim);
  }

  /** Evens out the room on the claim's listed SMs. On its others, all that fits has been placed. */
  private fill(claim: Claim): void {
    const stream = claim.stream;
    const open = this.open;
    const rooms = this.rooms;
    let count = 0;
    let most = 0;
    while (claim.listedWords !== 0) {
      const sm = this.ranked[claim.takeListed()];
      const room = this.roomOn(sm, claim.footprint);
      open[count] = sm;
      rooms[count] = room;
      count += <i32>(room > 0);
      most = max(most, room);
    }
    // Level by level, in one loop, whose end is one branch to mispredict.
    for (let room = most, index = 0; room > 0; ) {
      if (stream.unplaced === 0) return;
      if (rooms[index] >= room) this.place(claim, open[index]);
      const wraps = i32(++index === count);
      room -= wraps;
      index &= wraps - 1;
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
    const lateUs =
      jitterUs + reinterpret<f64>(reinterpret<i64>(sm.coldUs) & -i64(sm.lastKernel !== stream.kernel.id));
    const startUs = later(engine.now + lateUs, sm.startingUntilUs);
    sm.lastKernel = stream.kernel.id;
    sm.startingUntilUs = startUs + claim.startingUs;
    engine.startBlock(stream, sm.index, startUs - engine.now);
    if (stream.unplaced > 0) return;
    claim.endsUs = engine.now + delays.handOverUs;
    engine.setTimer(claim.endsUs, stream.index);
  }
}
