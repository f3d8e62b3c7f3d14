import { AscendNote, CorePool } from "../abi/ascend-simulate";
import { Engine } from "../simulate/engine";
import { Cores } from "./cores";
import { Launch } from "./task";

/**
 * Finds the launches that can never pass their barrier, by the banker's algorithm. Every core that is not held
 * at a barrier comes free in the end, and a launch for which those suffice then frees its own.
 */
export class DeadlockFinder {
  /** The launches with blocks at a barrier, in order of arrival. */
  private readonly holders: Launch[] = [];
  private readonly waiters: Launch[] = [];
  /** By `CorePool`. */
  private readonly obtainable: i32[] = [0, 0, 0];

  constructor(
    private readonly engine: Engine,
    private readonly cores: Cores,
  ) {}

  /** The launch's first block has reached its barrier. */
  add(launch: Launch): void {
    const holders = this.holders;
    let at = holders.push(launch) - 1;
    for (; at > 0 && holders[at - 1].stream.arrival > launch.stream.arrival; at--)
      holders[at] = holders[at - 1];
    holders[at] = launch;
  }

  remove(launch: Launch): void {
    const holders = this.holders;
    for (let at = holders.indexOf(launch) + 1; at < holders.length; at++) holders[at - 1] = holders[at];
    holders.pop();
  }

  /** Notes each such launch once. */
  check(): void {
    const waiters = this.waiters;
    waiters.length = 0;
    for (let pool = 0; pool <= CorePool.Cpu; pool++) this.obtainable[pool] = this.cores.sizes[pool];
    for (let index = 0; index < this.holders.length; index++) {
      const launch = this.holders[index];
      waiters.push(launch);
      this.countHeld(launch, -1);
    }
    while (this.dropPassable()) {}
    for (let index = 0; index < waiters.length; index++) {
      const launch = waiters[index];
      const stream = launch.stream;
      if (launch.isDeadlocked) continue;
      launch.isDeadlocked = true;
      this.engine.note(AscendNote.Deadlock, stream.index, stream.kernel.index, launch.heldCores.length);
    }
  }

  /** Tells whether it dropped any. */
  private dropPassable(): bool {
    const waiters = this.waiters;
    const before = waiters.length;
    let kept = 0;
    for (let index = 0; index < before; index++) {
      const launch = waiters[index];
      if (this.canPass(launch)) this.countHeld(launch, 1);
      else waiters[kept++] = launch;
    }
    waiters.length = kept;
    return kept < before;
  }

  private canPass(launch: Launch): bool {
    for (let pool = 0; pool <= CorePool.Cpu; pool++) {
      if (launch.coresFor(launch.stream.unplaced, pool) > this.obtainable[pool]) return false;
    }
    return true;
  }

  private countHeld(launch: Launch, sign: i32): void {
    for (let pool = 0; pool <= CorePool.Cpu; pool++) {
      this.obtainable[pool] += sign * launch.coresFor(launch.heldCores.length, pool);
    }
  }
}
