import { MAX_MASK_BITS } from "../abi/limits";
import { inputIsValid, readInt, rejectInput } from "../job";
import { blocksThatFit } from "../occupancy";
import { Circle } from "../simulate/circle";
import { Engine } from "../simulate/engine";
import { EventHeap } from "../simulate/heap";
import { Kernel } from "../simulate/kernel";
import { Policy } from "../simulate/policy";
import { MOST_PRIORITY, Stream } from "../simulate/stream";
import { Clock, EVALUATION_TIMER } from "./clock";
import { Context } from "./context";

/** An Adreno. One kernel has the whole GPU until it ends, and the next is chosen by priority, then by arrival. */
export class AdrenoPolicy extends Policy {
  /** By stream. */
  private readonly contexts: Context[] = [];
  /** By kernel. */
  private readonly blocksPerCu: i32[] = [];
  /** By falling priority, then by arrival, which is in the payload above the stream. */
  private readonly waiting: EventHeap = new EventHeap();
  private readonly everyone: Circle;
  private running: Stream | null = null;
  /** The context whose launch ended at this instant. */
  private retired: Context | null = null;
  /** A CU for each block that ended at this instant. */
  private readonly freed: i32[] = [];

  /**
   * Input: CUs; threads in a wave; waves and shared bytes on a CU; what `Clock.read` reads;
   * then for each stream what `Context.read` reads.
   */
  static read(engine: Engine): AdrenoPolicy | null {
    engine.useUnits(readInt(1, MAX_MASK_BITS));
    const waveThreads = readInt(1, 1 << 10);
    const wavesPerCu = readInt(1, 1 << 10);
    const sharedBytesPerCu = readInt(0, 1 << 24);
    const policy = new AdrenoPolicy(engine, waveThreads, wavesPerCu, sharedBytesPerCu, Clock.read(engine));
    return inputIsValid() ? policy : null;
  }

  constructor(
    private readonly engine: Engine,
    private readonly waveThreads: i32,
    private readonly wavesPerCu: i32,
    private readonly sharedBytesPerCu: i32,
    private readonly clock: Clock,
  ) {
    super();
    this.everyone = new Circle(engine.streams.length);
  }

  readStream(stream: Stream): void {
    stream.circles.push(this.everyone);
    this.contexts.push(Context.read(this.engine, stream));
  }

  readKernel(kernel: Kernel): void {
    const blocks = blocksThatFit(
      kernel.threads,
      kernel.sharedBytes,
      kernel.blocksPerUnit,
      this.wavesPerCu * this.waveThreads,
      this.waveThreads,
      this.wavesPerCu,
      this.sharedBytesPerCu,
      0,
      1,
    );
    if (blocks === 0) rejectInput();
    this.blocksPerCu.push(blocks);
  }

  onReady(stream: Stream): void {
    const context = this.contexts[stream.index];
    context.makeDueChanges(this.engine, this.clock);
    this.clock.onSubmit(stream.index, context.constraint);
    this.waiting.push(MOST_PRIORITY - stream.priority, ((<u64>stream.arrival) << 32) | <u64>stream.index);
  }

  onBlockEnd(stream: Stream, unit: i32): void {
    if (stream.unplaced > this.freed.length) this.freed.push(unit);
  }

  onLaunchEnd(stream: Stream): void {
    const context = this.contexts[stream.index];
    context.launchesLeft--;
    this.retired = context;
    this.running = null;
    this.clock.onRetire(stream.index);
  }

  onTimer(tag: i32): void {
    if (tag === EVALUATION_TIMER) this.clock.evaluate();
    else this.contexts[tag].makeDueChanges(this.engine, this.clock);
  }

  dispatch(): void {
    const engine = this.engine;
    // Only now is the stream's next submission known, and so whether a finish has returned.
    if (this.retired !== null) (this.retired as Context).makeDueChanges(engine, this.clock);
    this.retired = null;
    this.clock.settle(engine.active > 0);
    const running = this.running;
    if (running !== null) {
      while (this.freed.length > 0) engine.startBlock(running, this.freed.pop());
    } else if (this.waiting.size > 0) this.startKernel(engine.streams[<i32>this.waiting.firstPayload]);
  }

  rivalsOf(_stream: Stream): Circle {
    return this.everyone;
  }

  writeSummary(): void {
    this.clock.write();
  }

  private startKernel(stream: Stream): void {
    const engine = this.engine;
    this.waiting.pop();
    this.running = stream;
    const blocks = min(stream.unplaced, engine.units * this.blocksPerCu[stream.kernel.id]);
    for (let block = 0; block < blocks; block++) engine.startBlock(stream, block % engine.units);
  }
}
