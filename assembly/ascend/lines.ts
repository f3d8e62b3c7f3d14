// The tasks that could use more cores, the longest unserved first.
import { CorePool } from "../abi/ascend-simulate";
import { EventHeap } from "../simulate/heap";
import { Cores } from "./cores";
import { Task } from "./task";

/** Tasks that need the same cores, so that either all can be served or none. */
class Line {
  /** Each task's turn, and its index. */
  readonly tasks: EventHeap = new EventHeap();

  constructor(
    readonly pool: CorePool,
    readonly partners: i32,
    readonly blocks: i32,
  ) {}
}

export class Lines {
  /** Those that have tasks come first. */
  private readonly lines: Line[] = [];
  private inUse: i32 = 0;

  constructor(
    private readonly cores: Cores,
    private readonly tasks: Task[],
  ) {}

  /** @param blocks How many must start at once. */
  add(task: Task, blocks: i32): void {
    const lines = this.lines;
    let at = 0;
    for (; at < lines.length; at++) {
      const line = lines[at];
      if (line.pool === task.pool && line.partners === task.partners && line.blocks === blocks) break;
    }
    if (at === lines.length) lines.push(new Line(task.pool, task.partners, blocks));
    lines[at].tasks.push(task.turn, task.index);
    if (at >= this.inUse) this.swap(at, this.inUse++);
  }

  /** Takes out the first task for which there is room. */
  take(): Task | null {
    while (this.inUse > 0) {
      let first = -1;
      let turn = Infinity;
      for (let at = 0; at < this.inUse; at++) {
        const line = this.lines[at];
        if (line.tasks.firstTime > turn || !this.cores.haveRoom(line.pool, line.partners, line.blocks))
          continue;
        first = at;
        turn = line.tasks.firstTime;
      }
      if (first < 0) break;
      const tasks = this.lines[first].tasks;
      const task = this.tasks[<i32>tasks.firstPayload];
      tasks.pop();
      if (tasks.size === 0) this.swap(first, --this.inUse);
      // A launch that timed out leaves its tasks behind.
      if (task.turn === turn && task.unplaced > 0) return task;
    }
    return null;
  }

  private swap(a: i32, b: i32): void {
    const line = this.lines[a];
    this.lines[a] = this.lines[b];
    this.lines[b] = line;
  }
}
