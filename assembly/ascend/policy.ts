import { AscendNote, CorePool } from "../abi/ascend-simulate";
import { Wait } from "../abi/simulate";
import { inputIsValid, nextRecord, readInt } from "../job";
import { Engine } from "../simulate/engine";
import { Policy } from "../simulate/policy";
import { Stream } from "../simulate/stream";
import { Cores } from "./cores";
import { DeadlockFinder } from "./deadlock";
import { Launch, Settings, Task } from "./task";

/**
 * Ascend's scheduling, as its manual describes it. A core runs one block at a time. A task in batch mode starts when
 * all its cores are idle at once, and has first pick. The other idle cores are dealt one by one, in rotation.
 */
export class AscendPolicy extends Policy {
  /** By stream. */
  private readonly launches: Launch[] = [];
  /** By kernel. */
  private readonly settings: Settings[] = [];
  /** Tasks with blocks to place, the longest unserved first. */
  private readonly queue: Task[] = [];
  private deadlocks: DeadlockFinder | null = null;
  private mayBeDeadlocked: bool = false;
  /** No launch times out before this. */
  private safeUntilUs: f64 = Infinity;

  constructor(
    private readonly engine: Engine,
    private readonly cores: Cores,
  ) {
    super();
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
      for (let at = 0; at < stream.kernels.length; at++) {
        nextRecord();
        const settings = Settings.read(stream.kernels[at].blocks, cores);
        // A split launch leaves one pool while it goes on in the other.
        if (settings.mainBlocks < stream.kernels[at].blocks) policy.hasSteadyRivals = false;
        policy.settings.push(settings);
      }
    }
    policy.deadlocks = new DeadlockFinder(engine, cores, policy.launches);
    engine.useUnits(cores.count);
    return inputIsValid() ? policy : null;
  }

  onReady(stream: Stream): void {
    const launch = this.launches[stream.index];
    launch.begin(this.settings[stream.kernel.id], this.cores);
    this.queue.push(launch.tasks[0]);
    if (launch.tasks[1].unplaced > 0) this.queue.push(launch.tasks[1]);
  }

  onBlockEnd(stream: Stream, unit: i32): void {
    const launch = this.launches[stream.index];
    const task = launch.tasks[<i32>(this.cores.poolOf(unit) !== launch.settings.pool)];
    task.resident--;
    this.engine.residents.busyUnits -= task.partners;
    this.cores.release(unit);
  }

  dispatch(): void {
    if (this.engine.now >= this.safeUntilUs) this.expireLaunches();
    this.startBatches();
    this.dealIdleCores();
    if (this.mayBeDeadlocked) (this.deadlocks as DeadlockFinder).check();
    this.mayBeDeadlocked = false;
    if (this.safeUntilUs < this.engine.residents.nextEndUs) this.wakeForFirstTimeout();
  }

  mayCompete(_stream: Stream, _other: Stream): bool {
    return true;
  }

  competes(stream: Stream, other: Stream): bool {
    return (this.launches[stream.index].poolsInUse & this.launches[other.index].poolsInUse) !== 0;
  }

  causeOfWait(stream: Stream, _rival: Stream | null): Wait {
    const tasks = this.launches[stream.index].tasks;
    const isSideToBlame =
      tasks[0].unplaced === 0 || (tasks[0].wait === Wait.OwnBlocks && tasks[1].unplaced > 0);
    return tasks[<i32>isSideToBlame].wait;
  }

  private startBatches(): void {
    for (let index = 0; index < this.queue.length; index++) {
      const task = this.queue[index];
      if (!task.needsAllCores || !this.cores.haveRoom(task.pool, task.partners, task.width)) continue;
      task.needsAllCores = false;
      while (task.resident < task.width) this.place(task);
    }
  }

  /** Cores only get fewer meanwhile, so a task that was passed over needs no second look. One that is served goes to the back. */
  private dealIdleCores(): void {
    const queue = this.queue;
    let kept = 0;
    for (let index = 0; index < queue.length; index++) {
      const task = queue[index];
      const wait = this.waitOf(task);
      if (wait !== Wait.None) {
        if (wait !== task.wait) this.engine.waits.noteChange(task.launch.stream);
        task.wait = wait;
        queue[kept++] = task;
        continue;
      }
      if (task.unplaced > 0) this.place(task);
      if (task.unplaced > 0) queue.push(task);
    }
    queue.length = kept;
  }

  @inline
  private waitOf(task: Task): Wait {
    if (task.unplaced === 0) return Wait.None;
    if (task.needsAllCores) return Wait.AllUnits;
    if (task.resident === task.width) return Wait.OwnBlocks;
    return this.cores.haveRoom(task.pool, task.partners, 1) ? Wait.None : Wait.OtherTenant;
  }

  private place(task: Task): void {
    const engine = this.engine;
    const launch = task.launch;
    const stream = launch.stream;
    const core = this.cores.take(task.pool, task.partners);
    if (stream.startUs === Infinity) {
      launch.expiresUs = engine.now + launch.settings.timeoutUs;
      this.safeUntilUs = min(this.safeUntilUs, launch.expiresUs);
    }
    task.resident++;
    if (--task.unplaced === 0) engine.waits.noteChange(stream);
    engine.occupy(stream, core);
    engine.residents.busyUnits += task.partners;
    if (!launch.settings.hasBarrier) {
      engine.scheduleEnd(stream, core, task.nextIndex++, engine.now, stream.drawBlockUs(stream.random));
      return;
    }
    launch.heldCores.push(core);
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
    launch.heldCores.length = 0;
    launch.heldSinceUs.length = 0;
  }

  private expireLaunches(): void {
    const engine = this.engine;
    this.safeUntilUs = Infinity;
    for (let index = 0; index < engine.active.length; ) {
      const stream = engine.active[index];
      const launch = this.launches[stream.index];
      if (launch.expiresUs > engine.now) {
        this.safeUntilUs = min(this.safeUntilUs, launch.expiresUs);
        index++;
        continue;
      }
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
    let first: Launch | null = null;
    this.safeUntilUs = Infinity;
    for (let index = 0; index < engine.active.length; index++) {
      const launch = this.launches[engine.active[index].index];
      if (launch.expiresUs >= this.safeUntilUs) continue;
      first = launch;
      this.safeUntilUs = launch.expiresUs;
    }
    if (first === null || first.hasTimer || first.expiresUs >= engine.residents.nextEndUs) return;
    first.hasTimer = true;
    engine.setTimer(first.expiresUs, first.stream.index);
  }
}
