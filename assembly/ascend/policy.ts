import { AscendNote, CorePool } from "../abi/ascend-simulate";
import { Wait } from "../abi/simulate";
import { inputIsValid, nextRecord, readInt } from "../job";
import { Circle } from "../simulate/circle";
import { Engine } from "../simulate/engine";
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
  private readonly tasks: Task[];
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
    const tasks: Task[] = [];
    this.launches = launches;
    this.tasks = tasks;
    this.batches = new Lines(cores, tasks);
    this.singles = new Lines(cores, tasks);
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
    const policy = new AscendPolicy(engine, cores);
    for (let index = 0; index < engine.streams.length && inputIsValid(); index++) {
      const stream = engine.streams[index];
      nextRecord();
      const launch = new Launch(stream);
      for (let pool = 0; pool <= CorePool.Cpu; pool++) {
        launch.limits.push(readInt(min(1, cores.sizes[pool]), cores.sizes[pool]));
      }
      policy.launches.push(launch);
      policy.tasks.push(launch.tasks[0]);
      policy.tasks.push(launch.tasks[1]);
      for (let at = 0; at < stream.kernels.length; at++) {
        nextRecord();
        policy.settings.push(Settings.read(stream.kernels[at].blocks, cores));
      }
    }
    engine.useUnits(cores.count);
    return inputIsValid() ? policy : null;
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
      this.singles.add(task, 1);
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
    if (task.needsAllCores) this.batches.add(task, task.width);
    else this.singles.add(task, 1);
    this.touched.push(task);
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
      if (task.resident < task.width) this.singles.add(task, 1);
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
    for (let launch = timeouts.takeExpired(engine.now); launch !== null; launch = timeouts.takeExpired(engine.now)) {
      const stream = launch.stream;
      const pool = launch.uses(launch.settings.pool) ? launch.settings.pool : CorePool.Vector;
      engine.note(AscendNote.Timeout, stream.index, stream.kernel.index, pool);
      launch.tasks[0].unplaced = 0;
      launch.tasks[1].unplaced = 0;
      launch.tasks[0].needsAllCores = false;
      launch.tasks[1].needsAllCores = false;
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
