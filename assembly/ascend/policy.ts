import { AscendNote, CorePool } from "../abi/ascend-simulate";
import { Wait } from "../abi/simulate";
import { inputIsValid, readInt } from "../job";
import { Circle } from "../simulate/circle";
import { Engine } from "../simulate/engine";
import { Kernel } from "../simulate/kernel";
import { Policy } from "../simulate/policy";
import { Stream } from "../simulate/stream";
import { Cores } from "./cores";
import { DeadlockFinder } from "./deadlock";
import { Lines } from "./lines";
import { Launch, Settings, Task } from "./task";
import { Timeouts } from "./timeouts";

/** A set of pools has a bit for each `CorePool`. */
const POOL_SETS = 2 << CorePool.Cpu;

/**
 * Ascend's scheduling, as its manual describes it. A core runs one block at a time. A task in batch mode starts when
 * all its cores are idle at once, and has first pick. The other idle cores are dealt one by one, in rotation.
 */
export class AscendPolicy extends Policy {
  /** By stream. */
  private readonly launches: Launch[];
  /** By kernel. */
  private readonly settings: Settings[] = [];
  /** Tasks that wait for all their cores at once, and those that take them one by one. */
  private readonly batches: Lines;
  private readonly singles: Lines;
  private turns: f64 = 0;
  /** Tasks whose wait may have changed at this instant. */
  private readonly touched: Task[] = [];
  /** By a set of pools: the launches that use any of them, and the circles of one that uses just those. */
  private readonly users: Circle[] = [];
  private readonly circles: Circle[][] = [];
  private readonly deadlocks: DeadlockFinder;
  private mayBeDeadlocked: bool = false;
  private readonly timeouts: Timeouts;

  constructor(
    private readonly engine: Engine,
    private readonly cores: Cores,
  ) {
    super();
    const launches: Launch[] = [];
    this.launches = launches;
    this.batches = new Lines(cores);
    this.singles = new Lines(cores);
    this.deadlocks = new DeadlockFinder(engine, cores);
    this.timeouts = new Timeouts(launches);
    for (let pools = 0; pools < POOL_SETS; pools++) this.users.push(new Circle(engine.streams.length));
    for (let pools = 0; pools < POOL_SETS; pools++) {
      this.circles.push([]);
      for (let others = 0; others < POOL_SETS; others++)
        if (pools & others) this.circles[pools].push(this.users[others]);
    }
  }

  /**
   * Input: what `Cores.read` reads; then for each stream its limit in each `CorePool`, which is 0 only for an empty
   * pool, and for each of its kernels what `Settings.read` reads.
   */
  static read(engine: Engine): AscendPolicy | null {
    const cores = Cores.read();
    engine.useUnits(cores.count);
    return inputIsValid() ? new AscendPolicy(engine, cores) : null;
  }

  readStream(stream: Stream): void {
    const launch = new Launch(stream);
    const sizes = this.cores.sizes;
    for (let pool = 0; pool <= CorePool.Cpu; pool++)
      launch.limits.push(readInt(min(1, sizes[pool]), sizes[pool]));
    this.launches.push(launch);
  }

  readKernel(kernel: Kernel): void {
    this.settings.push(Settings.read(kernel.blocks, this.cores));
  }

  onReady(stream: Stream): void {
    const launch = this.launches[stream.index];
    launch.begin(this.settings[stream.kernel.id], this.cores);
    this.enqueue(launch.tasks[0]);
    if (launch.tasks[1].unplaced > 0) this.enqueue(launch.tasks[1]);
  }

  onBlockEnd(stream: Stream, unit: i32): void {
    const launch = this.launches[stream.index];
    const task = launch.tasks[<i32>(this.cores.poolOf(unit) !== launch.settings.pool)];
    if (task.resident-- === task.width && task.unplaced > 0) {
      this.singles.add(task);
      this.touched.push(task);
    }
    // A split launch leaves one pool while it goes on in the other.
    if (task.resident + task.unplaced === 0) this.engine.waits.includeInNextUpdate(stream);
    this.engine.residents.busyUnits -= task.partners;
    this.cores.release(unit);
  }

  dispatch(): void {
    if (this.engine.now >= this.timeouts.safeUntilUs) this.expireLaunches();
    this.startBatches();
    this.dealIdleCores();
    while (this.touched.length > 0) this.updateWait(this.touched.pop());
    if (this.mayBeDeadlocked) this.deadlocks.check();
    this.mayBeDeadlocked = false;
    if (this.timeouts.safeUntilUs < this.engine.residents.nextEndUs) this.wakeForFirstTimeout();
  }

  rivalsOf(stream: Stream): Circle {
    return this.users[this.launches[stream.index].poolsInUse];
  }

  circlesOf(stream: Stream): Circle[] {
    return this.circles[this.launches[stream.index].poolsInUse];
  }

  causeOfWait(stream: Stream, _hasRival: bool): Wait {
    const tasks = this.launches[stream.index].tasks;
    const isSideToBlame =
      tasks[0].unplaced === 0 || (tasks[0].wait === Wait.OwnBlocks && tasks[1].unplaced > 0);
    return tasks[<i32>isSideToBlame].wait;
  }

  private enqueue(task: Task): void {
    task.turn = ++this.turns;
    this.linesOf(task).add(task);
    this.touched.push(task);
  }

  private linesOf(task: Task): Lines {
    return task.needsAllCores ? this.batches : this.singles;
  }

  private withdraw(task: Task): void {
    if (task.unplaced > 0 && task.resident < task.width) this.linesOf(task).remove(task);
    task.unplaced = 0;
  }

  private startBatches(): void {
    for (let task = this.batches.take(); task !== null; task = this.batches.take()) {
      task.needsAllCores = false;
      while (task.resident < task.width) this.place(task);
      this.touched.push(task);
    }
  }

  /** A task that is served goes to the back. One that has all the cores it may have keeps its turn until a block ends. */
  private dealIdleCores(): void {
    for (let task = this.singles.take(); task !== null; task = this.singles.take()) {
      this.place(task);
      task.turn = ++this.turns;
      if (task.unplaced === 0) continue;
      if (task.resident < task.width) this.singles.add(task);
      else this.touched.push(task);
    }
  }

  private updateWait(task: Task): void {
    if (task.unplaced === 0) return;
    const wait = task.needsAllCores
      ? Wait.AllUnits
      : task.resident === task.width
        ? Wait.OwnBlocks
        : Wait.OtherTenant;
    if (wait !== task.wait) this.engine.waits.noteChange(task.launch.stream);
    task.wait = wait;
  }

  private place(task: Task): void {
    const engine = this.engine;
    const launch = task.launch;
    const stream = launch.stream;
    const core = this.cores.take(task.pool, task.partners);
    if (stream.startUs === Infinity) {
      launch.expiresUs = engine.now + launch.settings.timeoutUs;
      this.timeouts.watch(launch);
    }
    task.resident++;
    if (--task.unplaced === 0) engine.waits.noteChange(stream);
    engine.occupy(stream, core);
    engine.residents.busyUnits += task.partners;
    if (!launch.settings.hasBarrier) {
      engine.scheduleEnd(stream, core, task.nextIndex++, engine.now, stream.drawBlockUs(stream.random));
      return;
    }
    if (launch.heldCores.push(core) === 1) this.deadlocks.add(launch);
    launch.heldSinceUs.push(engine.now);
    if (task.unplaced === 0) this.leaveBarrier(launch);
    else this.mayBeDeadlocked = true;
  }

  private leaveBarrier(launch: Launch): void {
    const stream = launch.stream;
    for (let block = 0; block < launch.heldCores.length; block++) {
      const core = launch.heldCores[block];
      this.engine.scheduleEnd(
        stream,
        core,
        block,
        launch.heldSinceUs[block],
        stream.drawBlockUs(stream.random),
      );
    }
    if (launch.heldCores.length > 0) this.deadlocks.remove(launch);
    launch.heldCores.length = 0;
    launch.heldSinceUs.length = 0;
  }

  private expireLaunches(): void {
    const engine = this.engine;
    const timeouts = this.timeouts;
    for (
      let launch = timeouts.takeExpired(engine.now);
      launch !== null;
      launch = timeouts.takeExpired(engine.now)
    ) {
      const stream = launch.stream;
      const pool = launch.uses(launch.settings.pool) ? launch.settings.pool : CorePool.Vector;
      engine.note(AscendNote.Timeout, stream.index, stream.kernel.index, pool);
      this.withdraw(launch.tasks[0]);
      this.withdraw(launch.tasks[1]);
      this.leaveBarrier(launch);
      engine.abort(stream);
    }
  }

  /**
   * A timer cannot be cancelled, and nearly every launch ends long before its timeout. So one is set only when no
   * block's end will bring a dispatch sooner.
   */
  private wakeForFirstTimeout(): void {
    const engine = this.engine;
    const first = this.timeouts.first();
    if (first === null || first.hasTimer || first.expiresUs >= engine.residents.nextEndUs) return;
    first.hasTimer = true;
    engine.setTimer(first.expiresUs, first.stream.index);
  }
}
