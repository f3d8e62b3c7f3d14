import { MAX_MASK_BITS, MAX_TENANTS } from "../abi/limits";
import { MAX_TIME_US, Recording, Wait } from "../abi/simulate";
import { inputIsValid, readFloat, readInt, rejectInput } from "../job";
import { Bits } from "../mask/bits";
import { Circle } from "../simulate/circle";
import { Engine } from "../simulate/engine";
import { Kernel } from "../simulate/kernel";
import { Policy } from "../simulate/policy";
import { Stream } from "../simulate/stream";
import { Delays } from "./delays";
import { Distributor } from "./distributor";
import { SmLimits } from "./occupancy";
import { Client, linkProcesses, Process } from "./process";
import { Claim } from "./queue";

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
  private readonly processes: Process[] = [];
  /** By stream. */
  private readonly clients: Client[] = [];
  private readonly claims: Claim[] = [];
  /** A bit for each process with launches under way. */
  private readonly busy: Bits = new Bits(MAX_TENANTS);
  /** The distributor of the process that has the GPU; null during a switch. */
  private running: Distributor | null = null;
  private sliceUs: f64 = 0;
  private switchUs: f64 = 0;

  /** The process that has the GPU, or is being switched to; -1 before the first launch. */
  private current: i32 = -1;
  /** When the switch, or the process's slice, ends. */
  private turnEndsUs: f64 = 0;
  private timerUs: f64 = -1;
  private lastEndUs: f64 = 0;
  private busyProcesses: i32 = 0;

  constructor(
    private readonly engine: Engine,
    private readonly tieOrder: i32[],
    private readonly limits: SmLimits,
    private readonly delays: Delays,
  ) {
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
    const policy = new CudaPolicy(engine, tieOrder, limits, delays);
    policy.launchGapUs = readFloat(0, MAX_TIME_US);
    policy.sliceUs = readFloat(SHORTEST_SLICE_US, MAX_TIME_US);
    policy.switchUs = readFloat(0, MAX_TIME_US);
    engine.useUnits(tieOrder.length);
    return inputIsValid() ? policy : null;
  }

  readStream(stream: Stream): void {
    const engine = this.engine;
    const count = this.tieOrder.length;
    const process = readInt(0, min(MAX_TENANTS, this.processes.length));
    const sms = Bits.read();
    if (sms.next(0) < 0 || sms.next(count) >= 0) rejectInput();
    if (<i64>(process + 1) * count * max(SM_WEIGHT, this.limits.blocks) > MOST_RESIDENT_BLOCKS) rejectInput();
    if (!inputIsValid()) return;
    if (process === this.processes.length) {
      const sortsEnds = process < SORTING_PROCESSES;
      const distributor = new Distributor(
        engine,
        this.limits,
        this.delays,
        this.claims,
        this.tieOrder,
        sortsEnds,
      );
      this.processes.push(new Process(process, distributor, engine.streams.length));
    }
    const client = this.processes[process].admit(stream, sms);
    const lane = client.process.distributor.queue.laneFor(client.territory.units, stream.priority);
    this.clients.push(client);
    this.claims.push(new Claim(stream, lane, count));
  }

  readKernel(kernel: Kernel): void {
    if (this.limits.occupancyOf(kernel) === 0) rejectInput();
  }

  onStart(): void {
    linkProcesses(this.processes, this.engine.streams.length);
    this.runsAhead = this.processes.length === 1 && !(this.engine.recording & Recording.Blocks);
  }

  onReady(stream: Stream): void {
    const client = this.clients[stream.index];
    const process = client.process;
    client.begin();
    if (process.active.length === 1) this.countBusy(process, 1);
    process.distributor.enqueue(stream);
  }

  /** Only the blocks of the process that has the GPU can end. */
  onBlockEnd(stream: Stream, unit: i32): void {
    (this.running as Distributor).free(stream, unit);
  }

  onLaunchEnd(stream: Stream): void {
    const client = this.clients[stream.index];
    client.end();
    if (client.process.active.length === 0) this.countBusy(client.process, -1);
    this.lastEndUs = this.engine.now;
  }

  onTimer(tag: i32): void {
    if (tag !== TURN_TIMER) this.clients[tag].process.distributor.onTimer(this.engine.streams[tag]);
  }

  dispatch(): void {
    if (this.current < 0 || this.processes.length > 1) this.takeTurns();
    if (this.running !== null) (this.running as Distributor).dispatch();
  }

  runAhead(budget: i32): i32 {
    return (this.running as Distributor).runAhead(budget);
  }

  rivalsOf(stream: Stream): Circle {
    const client = this.clients[stream.index];
    return this.hasGpu(stream) ? client.territory.rivals : client.process.othersFor(stream);
  }

  causeOfWait(stream: Stream, hasRival: bool): Wait {
    return this.hasGpu(stream) ? super.causeOfWait(stream, hasRival) : Wait.OtherProcess;
  }

  isHeldUp(stream: Stream): bool {
    return stream.unplaced > 0 || !this.hasGpu(stream);
  }

  private hasGpu(stream: Stream): bool {
    return this.running === this.clients[stream.index].process.distributor;
  }

  private countBusy(process: Process, change: i32): void {
    this.busyProcesses += change;
    this.busy.toggle(process.index);
  }

  /** A process keeps the GPU until its slice ends or it runs out of work, and for ever if no other has any. */
  private takeTurns(): void {
    const now = this.engine.now;
    if (this.current < 0) this.switchTo(this.nextBusy(), 0);
    if (this.running === null && now >= this.turnEndsUs) this.resume();
    if (this.running !== null) {
      const isBusy = this.busy.has(this.current);
      const isWanted = this.busyProcesses > <i32>isBusy;
      // A process that has the GPU to itself starts one slice after another.
      if (now > this.turnEndsUs)
        this.turnEndsUs += ceil((now - this.turnEndsUs) / this.sliceUs) * this.sliceUs;
      if (!isWanted) return;
      // A stream's next launch may be only a gap away, and does not cost the process its turn.
      const yieldsUs = isBusy ? this.turnEndsUs : min(this.turnEndsUs, this.lastEndUs + this.launchGapUs);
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
    const next = this.busy.next(this.current + 1);
    return next < 0 ? this.busy.next(0) : next;
  }

  private switchTo(next: i32, afterUs: f64): void {
    this.engine.residents.setSpeed(0, this.engine.now);
    if (this.current >= 0) this.noteTurn();
    this.current = next;
    this.running = null;
    this.turnEndsUs = this.engine.now + afterUs;
  }

  private resume(): void {
    const engine = this.engine;
    const distributor = this.processes[this.current].distributor;
    this.running = distributor;
    engine.residents = distributor.residents;
    engine.residents.setSpeed(1, engine.now);
    this.noteTurn();
    this.turnEndsUs = engine.now + max(this.sliceUs, engine.now * CLOCK_PRECISION);
  }

  /** The current process gets the GPU, or loses it. */
  private noteTurn(): void {
    const waits = this.engine.waits;
    const active = this.processes[this.current].active;
    waits.areStale = true;
    for (let index = 0; index < active.length; index++) waits.noteChange(active[index].stream);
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
