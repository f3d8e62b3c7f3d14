import { MAX_MASK_BITS, MAX_TENANTS } from "../abi/limits";
import { MAX_TIME_US, Wait } from "../abi/simulate";
import { inputIsValid, nextRecord, readFloat, readInt, rejectInput } from "../job";
import { Bits } from "../mask/bits";
import { Engine } from "../simulate/engine";
import { Policy } from "../simulate/policy";
import { Stream } from "../simulate/stream";
import { Delays } from "./delays";
import { Claim, Distributor } from "./distributor";
import { Footprint, SmLimits } from "./occupancy";

/** Any other timer is a distributor's. */
const TURN_TIMER = -1;
const SHORTEST_SLICE_US = 1.0;
/** A slice shorter than this part of the time could be rounded away, and no block would ever end. */
const CLOCK_PRECISION = 1e-14;
/** Each process has its own SMs and blocks in memory. An SM takes as much as `SM_WEIGHT` blocks. */
const MOST_RESIDENT_BLOCKS: i64 = 1 << 23;
const SM_WEIGHT = 32;
/** Later ones do without the memory that sorting takes. */
const SORTING_PROCESSES = 8;

/** NVIDIA's scheduling. Each process has its own distributor, and processes take turns on the whole GPU. */
export class CudaPolicy extends Policy {
  private readonly processes: Distributor[] = [];
  /** By stream. */
  private readonly processOf: Distributor[] = [];
  private sliceUs: f64 = 0;
  private switchUs: f64 = 0;

  /** The process that has the GPU, or is being switched to; -1 before the first launch. */
  private current: i32 = -1;
  private isSwitching: bool = false;
  /** When the switch, or the process's slice, ends. */
  private turnEndsUs: f64 = 0;
  private timerUs: f64 = -1;
  private lastEndUs: f64 = 0;
  private busyProcesses: i32 = 0;

  constructor(private readonly engine: Engine) {
    super();
  }

  /**
   * Input: a count of SMs, and the SMs in the order that breaks ties; what `SmLimits` and `Delays` read;
   * as floats, the gap between a stream's launches, a process's time slice and the time to switch process;
   * then for each stream its process, numbered in order of first appearance, and the mask of its SMs.
   */
  static read(engine: Engine): CudaPolicy | null {
    const tieOrder = readPermutation(readInt(1, MAX_MASK_BITS));
    const limits = SmLimits.read();
    const delays = Delays.read();
    const policy = new CudaPolicy(engine);
    policy.launchGapUs = readFloat(0, MAX_TIME_US);
    policy.sliceUs = readFloat(SHORTEST_SLICE_US, MAX_TIME_US);
    policy.switchUs = readFloat(0, MAX_TIME_US);
    const footprints: Footprint[] = [];
    const claims: Claim[] = [];
    for (let index = 0; index < engine.streams.length && inputIsValid(); index++) {
      const stream = engine.streams[index];
      nextRecord();
      const process = readInt(0, min(MAX_TENANTS, policy.processes.length));
      if (process === policy.processes.length) {
        if (<i64>(process + 1) * tieOrder.length * max(SM_WEIGHT, limits.blocks) > MOST_RESIDENT_BLOCKS)
          return null;
        const sortsEnds = process < SORTING_PROCESSES;
        policy.processes.push(
          new Distributor(engine, limits, delays, footprints, claims, tieOrder, sortsEnds),
        );
      }
      policy.processOf.push(policy.processes[process]);
      claims.push(new Claim(stream, tieOrder.length));
      stream.units = Bits.read();
      if (stream.units.next(0) < 0 || stream.units.next(tieOrder.length) >= 0) rejectInput();
      for (let at = 0; at < stream.kernels.length; at++) {
        nextRecord();
        footprints.push(limits.footprintOf(stream.kernels[at]));
      }
    }
    engine.useUnits(tieOrder.length);
    return inputIsValid() ? policy : null;
  }

  onReady(stream: Stream): void {
    const process = this.processOf[stream.index];
    if (process.launches++ === 0) this.busyProcesses++;
    process.enqueue(stream);
  }

  onBlockEnd(stream: Stream, unit: i32): void {
    this.processOf[stream.index].free(stream, unit);
  }

  onLaunchEnd(stream: Stream): void {
    if (--this.processOf[stream.index].launches === 0) this.busyProcesses--;
    this.lastEndUs = this.engine.now;
  }

  onTimer(tag: i32): void {
    if (tag !== TURN_TIMER) this.processOf[tag].onTimer(this.engine.streams[tag]);
  }

  dispatch(): void {
    if (this.current < 0 || this.processes.length > 1) this.takeTurns();
    if (this.current >= 0 && !this.isSwitching) this.processes[this.current].dispatch();
  }

  mayCompete(stream: Stream, other: Stream): bool {
    return this.processOf[stream.index] !== this.processOf[other.index] || super.mayCompete(stream, other);
  }

  competes(stream: Stream, other: Stream): bool {
    if (this.hasGpu(stream)) return this.hasGpu(other) && super.mayCompete(stream, other);
    return this.processOf[stream.index] !== this.processOf[other.index];
  }

  causeOfWait(stream: Stream, rival: Stream | null): Wait {
    return this.hasGpu(stream) ? super.causeOfWait(stream, rival) : Wait.OtherProcess;
  }

  isHeldUp(stream: Stream): bool {
    return stream.unplaced > 0 || !this.hasGpu(stream);
  }

  private hasGpu(stream: Stream): bool {
    return !this.isSwitching && this.processes[this.current] === this.processOf[stream.index];
  }

  /** A process keeps the GPU until its slice ends or it runs out of work, and for ever if no other has any. */
  private takeTurns(): void {
    const now = this.engine.now;
    if (this.current < 0) this.switchTo(this.nextBusy(), 0);
    if (this.isSwitching && now >= this.turnEndsUs) this.resume();
    if (!this.isSwitching) {
      const process = this.processes[this.current];
      const isWanted = this.busyProcesses > <i32>(process.launches > 0);
      // A process that has the GPU to itself starts one slice after another.
      if (now > this.turnEndsUs)
        this.turnEndsUs += ceil((now - this.turnEndsUs) / this.sliceUs) * this.sliceUs;
      if (!isWanted) return;
      // A stream's next launch may be only a gap away, and does not cost the process its turn.
      const yieldsUs =
        process.launches > 0 ? this.turnEndsUs : min(this.turnEndsUs, this.lastEndUs + this.launchGapUs);
      if (now < yieldsUs) {
        this.wakeAt(yieldsUs);
        return;
      }
      this.switchTo(this.nextBusy(), this.switchUs);
    }
    this.wakeAt(this.turnEndsUs);
  }

  private wakeAt(atUs: f64): void {
    if (this.timerUs !== atUs || atUs <= this.engine.now) this.engine.setTimer(atUs, TURN_TIMER);
    this.timerUs = atUs;
  }

  private nextBusy(): i32 {
    let next = (this.current + 1) % this.processes.length;
    while (this.processes[next].launches === 0) next = (next + 1) % this.processes.length;
    return next;
  }

  private switchTo(next: i32, afterUs: f64): void {
    this.engine.residents.setSpeed(0, this.engine.now);
    this.engine.waits.allChanged = true;
    this.current = next;
    this.isSwitching = true;
    this.turnEndsUs = this.engine.now + afterUs;
  }

  private resume(): void {
    const engine = this.engine;
    engine.residents = this.processes[this.current].residents;
    engine.residents.setSpeed(1, engine.now);
    engine.waits.allChanged = true;
    this.isSwitching = false;
    this.turnEndsUs = engine.now + max(this.sliceUs, engine.now * CLOCK_PRECISION);
  }
}

function readPermutation(count: i32): i32[] {
  const seen = new Bits(count);
  const order: i32[] = [];
  while (order.length < count) {
    const item = readInt(0, count - 1);
    if (seen.setRange(item, item)) rejectInput();
    order.push(item);
  }
  return order;
}
