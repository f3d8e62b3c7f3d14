import { LaunchStatus, Recording, RecordKind, Wait } from "../abi/simulate";
import { closeRecord, openRecord, writeFloat, writeInt } from "../job";
import { EventHeap } from "./heap";
import { Policy } from "./policy";
import { Residents } from "./residents";
import { Stream } from "./stream";
import { earlier, later } from "./time";
import { Waits } from "./waits";

// A block's end carries its stream in the top 16 bits, its unit in the next 16, and a slot of the trace below.
const STREAM_SHIFT: u64 = 48;
const UNIT_SHIFT: u64 = 32;
/** In a timer, marks a policy's tag. Without it, the rest is a stream whose launch is ready. */
const POLICY_TIMER: u64 = 1 << 32;
/** More than the largest input can ask for at the start. */
const MOST_TIMERS = 20_000_000;

/** The clock and the books of a simulation. Where blocks go is its policy's business. */
export class Engine {
  now: f64 = 0;
  /** Streams whose launch has reached the device. */
  active: i32 = 0;
  /** Those whose blocks now hold the device. A policy sets them through `useUnits`, and may swap them. */
  residents: Residents = new Residents(0);
  units: i32 = 0;
  blocksEnded: f64 = 0;
  /** Summed over units: the time for which each held a block. */
  busyUs: f64 = 0;
  /** Streams with launches left. */
  unfinished: i32 = 0;
  readonly waits: Waits;

  private arrivals: i32 = 0;
  private policy: Policy | null = null;
  readonly timers: EventHeap = new EventHeap();
  // When and which each traced block is, by slot.
  private readonly slotStartUs: f64[] = [];
  private readonly slotIndex: i32[] = [];
  private readonly freeSlots: i32[] = [];

  constructor(
    readonly streams: Stream[],
    readonly recording: i32,
  ) {
    this.waits = new Waits(streams);
  }

  /** Timers that no longer matter stay until they are due, so a contrived run could fill memory with them. */
  get isOutOfTimers(): bool {
    return this.timers.size > MOST_TIMERS;
  }

  useUnits(units: i32): void {
    this.units = units;
    this.residents = new Residents(units, true);
  }

  start(policy: Policy): void {
    this.policy = policy;
    policy.onStart();
    this.unfinished = this.streams.length;
    for (let index = 0; index < this.streams.length; index++) this.queueNext(this.streams[index], 0);
  }

  /** Handles about `budget` events. False once nothing more can happen. */
  advance(budget: i32): bool {
    const policy = this.policy as Policy;
    for (let left = budget; left > 0; ) {
      const next = earlier(this.residents.nextEndUs, this.timers.firstTime);
      if (this.unfinished === 0 || next === Infinity) return false;
      const now = later(this.now, next);
      if (this.residents.speed > 0) this.busyUs += (now - this.now) * this.residents.busyUnits;
      this.now = now;
      for (; this.residents.nextEndUs <= now; left--) this.endFirstBlock(true);
      for (; this.timers.firstTime <= now; left--) this.fireFirstTimer();
      policy.dispatch();
      if (policy.runsAhead && !this.waits.areStale) left -= policy.runAhead(left);
      if (this.waits.areStale) this.waits.update(policy, this.now);
    }
    return true;
  }

  /** Puts the stream's next block on a unit, where it starts after `delayUs` and takes `blockUs`. */
  @inline
  startBlock(
    stream: Stream,
    unit: i32,
    delayUs: f64 = 0,
    blockUs: f64 = stream.drawBlockUs(stream.random),
  ): void {
    const index = stream.kernel.blocks - stream.unplaced;
    this.occupy(stream, unit, delayUs);
    this.scheduleEnd(stream, unit, index, this.now + delayUs, delayUs + blockUs);
  }

  /** Puts the stream's next block on a unit with no end in sight. `scheduleEnd` must follow, even before an abort. */
  @inline
  occupy(stream: Stream, unit: i32, delayUs: f64 = 0): void {
    if (this.now + delayUs < stream.startUs) stream.startUs = this.now + delayUs;
    if (stream.resident++ === 0) this.waits.noteChange(stream);
    if (--stream.unplaced === 0) this.waits.noteChange(stream);
    this.residents.busyUnits += <i32>(this.residents.blocksOn[unit]++ === 0);
  }

  /** @param workUs From now, by the residents' clock. `index` and `startUs` are for the trace. */
  @inline
  scheduleEnd(stream: Stream, unit: i32, index: i32, startUs: f64, workUs: f64): void {
    const slot = this.recording & Recording.Blocks ? this.takeSlot(index, startUs) : 0;
    const payload = ((<u64>stream.index) << STREAM_SHIFT) | ((<u64>unit) << UNIT_SHIFT) | <u64>slot;
    this.residents.ends.push(this.residents.workTimeAt(this.now) + workUs, payload);
  }

  /** Of a block's end. */
  @inline
  streamOf(payload: u64): i32 {
    return <i32>(payload >> STREAM_SHIFT);
  }

  @inline
  unitOf(payload: u64): i32 {
    return <i32>(payload >> UNIT_SHIFT) & 0xffff;
  }

  /** Ends the stream's launch now, and with it all its blocks. */
  abort(stream: Stream): void {
    this.blocksEnded += stream.unplaced;
    stream.unplaced = 0;
    this.residents.ends.hasten(u64.MAX_VALUE << STREAM_SHIFT, (<u64>stream.index) << STREAM_SHIFT);
    while (stream.resident > 0) this.endFirstBlock(false);
    this.endLaunch(stream, LaunchStatus.TimedOut);
  }

  /** Timers cannot be cancelled, so a policy checks that a due one still matters. */
  setTimer(atUs: f64, tag: i32): void {
    this.timers.push(atUs, POLICY_TIMER | <u64>(<u32>tag));
  }

  /** Tells the host of something that only the policy and its vendor understand. */
  note(kind: i32, stream: i32, first: i32, second: i32): void {
    openRecord();
    writeInt(RecordKind.Note);
    writeInt(kind);
    writeInt(stream);
    writeInt(first);
    writeInt(second);
    writeFloat(this.now);
    closeRecord();
  }

  writeSummary(): void {
    const culprits = this.waits.blame.culprits(this.now);
    for (let index = 0; index < this.streams.length; index++) {
      const tally = this.streams[index].tally;
      tally.waitFor(Wait.None, this.now);
      openRecord();
      tally.write(this.now, culprits[index]);
      closeRecord();
    }
    openRecord();
    (this.policy as Policy).writeSummary();
    closeRecord();
  }

  @inline
  private endFirstBlock(mayEndLaunch: bool): void {
    const residents = this.residents;
    const payload = residents.ends.pop();
    const stream = this.streams[this.streamOf(payload)];
    const unit = this.unitOf(payload);
    if (this.recording & Recording.Blocks) this.recordBlock(stream, unit, <i32>payload);
    residents.vacate(unit);
    this.blocksEnded += 1;
    stream.resident--;
    (this.policy as Policy).onBlockEnd(stream, unit);
    if (stream.resident > 0) return;
    this.waits.noteChange(stream);
    if (mayEndLaunch && stream.unplaced === 0) this.endLaunch(stream, LaunchStatus.Completed);
  }

  private takeSlot(index: i32, startUs: f64): i32 {
    const slot = this.freeSlots.length > 0 ? this.freeSlots.pop() : this.slotIndex.push(0) - 1;
    if (slot === this.slotStartUs.length) this.slotStartUs.push(0);
    this.slotStartUs[slot] = startUs;
    this.slotIndex[slot] = index;
    return slot;
  }

  private recordBlock(stream: Stream, unit: i32, slot: i32): void {
    openRecord();
    writeInt(RecordKind.Block);
    writeInt(stream.index);
    writeInt(unit);
    writeInt(this.slotIndex[slot]);
    writeFloat(this.slotStartUs[slot]);
    writeFloat(this.now);
    closeRecord();
    this.freeSlots.push(slot);
  }

  private fireFirstTimer(): void {
    const policy = this.policy as Policy;
    const payload = this.timers.firstPayload;
    this.timers.pop();
    if (payload & POLICY_TIMER) {
      policy.onTimer(<i32>payload);
      return;
    }
    const stream = this.streams[<i32>payload];
    stream.isActive = true;
    stream.arrival = ++this.arrivals;
    stream.readyUs = this.now;
    stream.startUs = Infinity;
    stream.unplaced = stream.kernel.blocks;
    this.active++;
    this.waits.noteArrival(stream);
    policy.onReady(stream);
  }

  private endLaunch(stream: Stream, status: LaunchStatus): void {
    const policy = this.policy as Policy;
    const now = this.now;
    const tally = stream.tally;
    const startUs = min(stream.startUs, now);
    tally.latencies.add(now - stream.submitUs);
    if (status === LaunchStatus.TimedOut) tally.timedOut++;
    const isLate = status !== LaunchStatus.Completed || now - stream.submitUs > stream.deadlineUs;
    if (stream.deadlineUs > 0 && isLate) tally.missedDeadlines++;
    tally.backlogUs += stream.readyUs - stream.submitUs;
    tally.firstSubmitUs = min(tally.firstSubmitUs, stream.submitUs);
    tally.lastEndUs = now;
    tally.waiting.add(stream.readyUs, startUs);
    tally.running.add(startUs, now);
    if (this.recording & Recording.Launches) {
      openRecord();
      writeInt(RecordKind.Launch);
      writeInt(stream.index);
      writeInt(stream.kernel.index);
      writeInt(status);
      writeFloat(stream.submitUs);
      writeFloat(startUs);
      writeFloat(now);
      closeRecord();
    }
    stream.isActive = false;
    this.active--;
    this.waits.noteEnd(stream, now);
    policy.onLaunchEnd(stream);
    stream.repeatAfter(now);
    this.queueNext(stream, now + policy.launchGapUs);
  }

  private queueNext(stream: Stream, notBeforeUs: f64): void {
    if (stream.takeNext()) this.timers.push(max(stream.submitUs, notBeforeUs), stream.index);
    else this.unfinished--;
  }
}
