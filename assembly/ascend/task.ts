import { MAX_BLOCK_DIM } from "../abi/ascend";
import { CorePool } from "../abi/ascend-simulate";
import { Wait } from "../abi/simulate";
import { readFlag, readFloat, readInt, rejectInput } from "../job";
import { Stream } from "../simulate/stream";
import { Cores } from "./cores";

/** What `timeoutUs` can hold. Sums of far longer ones would overflow the clock. */
const LONGEST_TIMEOUT_US = <f64>u64.MAX_VALUE;

/** How a kernel is launched. */
export class Settings {
  pool: CorePool = CorePool.Ai;
  /** The rest go to the vector cores, with this as their offset. */
  mainBlocks: i32 = 1;
  /** Vector cores that each block takes beside its AI core. */
  partners: i32 = 0;
  isBatch: bool = false;
  hasBarrier: bool = false;
  timeoutUs: f64 = Infinity;

  /**
   * Input: a `CorePool`; the blocks that run there; partners; flags for batch mode and a barrier;
   * and the timeout as a float, infinite for none.
   */
  static read(blocks: i32, cores: Cores): Settings {
    const settings = new Settings();
    const vectorCores = cores.sizes[CorePool.Vector];
    settings.pool = readInt(CorePool.Ai, CorePool.Cpu);
    settings.mainBlocks = readInt(1, blocks);
    settings.partners = readInt(
      0,
      settings.pool === CorePool.Ai ? vectorCores / cores.sizes[CorePool.Ai] : 0,
    );
    settings.isBatch = readFlag();
    settings.hasBarrier = readFlag();
    settings.timeoutUs = readFloat(0, Infinity);
    if (settings.timeoutUs > LONGEST_TIMEOUT_US && settings.timeoutUs !== Infinity) rejectInput();
    const maySplit =
      settings.pool === CorePool.Ai && vectorCores > 0 && settings.partners === 0 && !settings.hasBarrier;
    if (settings.mainBlocks < blocks && !maySplit) rejectInput();
    if (blocks > MAX_BLOCK_DIM || cores.sizes[settings.pool] === 0) rejectInput();
    return settings;
  }
}

/** The blocks of a launch that run on one pool. */
export class Task {
  pool: CorePool = CorePool.Ai;
  partners: i32 = 0;
  nextIndex: i32 = 0;
  unplaced: i32 = 0;
  resident: i32 = 0;
  /** The most of its blocks that are on cores at once. */
  width: i32 = 0;
  /** In batch mode, until it starts. */
  needsAllCores: bool = false;
  /** Of the tasks that can be served, the one with the lowest is. */
  turn: f64 = 0;
  /** Its neighbours in its line. */
  ahead: Task | null = null;
  behind: Task | null = null;
  /** As of the last dispatch. */
  wait: Wait = Wait.None;

  constructor(readonly launch: Launch) {}

  /** A bit for each `CorePool`. */
  get poolsInUse(): i32 {
    return select(
      0,
      (1 << this.pool) | (i32(this.partners > 0) << CorePool.Vector),
      this.unplaced + this.resident === 0,
    );
  }
}

/** A stream's current launch. Each stream has one, which is reused, because the core frees nothing. */
export class Launch {
  settings: Settings = new Settings();
  /** The second is the vector cores' part of a split kernel. */
  readonly tasks: Task[] = [];
  /** By `CorePool`: the stream's advisory core limits. */
  readonly limits: i32[] = [];
  /** The cores of the blocks that wait at the barrier, by block index, and since when. */
  readonly heldCores: i32[] = [];
  readonly heldSinceUs: f64[] = [];
  isDeadlocked: bool = false;
  expiresUs: f64 = Infinity;
  /** When `Timeouts` next looks at it. */
  checkedUs: f64 = Infinity;
  hasTimer: bool = false;

  constructor(readonly stream: Stream) {
    this.tasks.push(new Task(this));
    this.tasks.push(new Task(this));
  }

  begin(settings: Settings, cores: Cores): void {
    this.settings = settings;
    this.isDeadlocked = false;
    this.expiresUs = Infinity;
    this.hasTimer = false;
    const offset = settings.mainBlocks;
    this.beginTask(this.tasks[0], settings.pool, 0, offset, cores);
    this.beginTask(this.tasks[1], CorePool.Vector, offset, this.stream.kernel.blocks - offset, cores);
  }

  get poolsInUse(): i32 {
    return this.tasks[0].poolsInUse | this.tasks[1].poolsInUse;
  }

  uses(pool: CorePool): bool {
    return ((this.poolsInUse >> pool) & 1) !== 0;
  }

  /** Cores of a pool that so many of its blocks take, if it is not split. */
  coresFor(blocks: i32, pool: CorePool): i32 {
    if (pool === this.settings.pool) return blocks;
    return pool === CorePool.Vector ? blocks * this.settings.partners : 0;
  }

  private beginTask(task: Task, pool: CorePool, offset: i32, blocks: i32, cores: Cores): void {
    task.pool = pool;
    task.partners = this.settings.partners;
    task.nextIndex = offset;
    task.unplaced = blocks;
    // Blocks that wait for each other cannot take turns, so no limit holds them.
    task.width = min(blocks, this.settings.hasBarrier ? cores.sizes[pool] : this.limits[pool]);
    task.needsAllCores = this.settings.isBatch;
    task.wait = Wait.None;
  }
}
