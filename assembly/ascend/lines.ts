// The tasks that could use more cores, the longest unserved first.
import { CorePool } from "../abi/ascend-simulate";
import { Cores } from "./cores";
import { Task } from "./task";

/** Tasks that need the same cores, so that either all can be served or none. */
class Line {
  first: Task | null = null;
  last: Task | null = null;

  constructor(
    readonly pool: CorePool,
    readonly partners: i32,
    readonly blocks: i32,
  ) {}
}

/** Each task is in one line at most. */
export class Lines {
  /** Those that have tasks come first. */
  private readonly lines: Line[] = [];
  private inUse: i32 = 0;

  constructor(private readonly cores: Cores) {}

  /** A task that comes back with an old turn passes only those that were served while its block ran. */
  @inline
  add(task: Task): void {
    const at = this.indexFor(task);
    const line = this.lines[at];
    let ahead = line.last;
    let behind: Task | null = null;
    while (ahead !== null && ahead.turn > task.turn) {
      behind = ahead;
      ahead = ahead.ahead;
    }
    link(line, ahead, task);
    link(line, task, behind);
    if (at >= this.inUse) this.swap(at, this.inUse++);
  }

  remove(task: Task): void {
    this.removeFrom(this.indexFor(task), task);
  }

  /** Takes out the first task for which there is room. */
  @inline
  take(): Task | null {
    let first: Task | null = null;
    let firstAt = 0;
    for (let at = 0; at < this.inUse; at++) {
      const line = this.lines[at];
      if (!this.cores.haveRoom(line.pool, line.partners, line.blocks)) continue;
      if (first !== null && first.turn < (line.first as Task).turn) continue;
      first = line.first;
      firstAt = at;
    }
    if (first !== null) this.removeFrom(firstAt, first);
    return first;
  }

  @inline
  private removeFrom(at: i32, task: Task): void {
    const line = this.lines[at];
    link(line, task.ahead, task.behind);
    if (line.first === null) this.swap(at, --this.inUse);
  }

  @inline
  private indexFor(task: Task): i32 {
    const lines = this.lines;
    const blocks = task.needsAllCores ? task.width : 1;
    let at = 0;
    for (; at < lines.length; at++) {
      const line = lines[at];
      if (line.pool === task.pool && line.partners === task.partners && line.blocks === blocks) break;
    }
    if (at === lines.length) lines.push(new Line(task.pool, task.partners, blocks));
    return at;
  }

  private swap(a: i32, b: i32): void {
    if (a === b) return;
    const line = this.lines[a];
    this.lines[a] = this.lines[b];
    this.lines[b] = line;
  }
}

function link(line: Line, ahead: Task | null, behind: Task | null): void {
  if (ahead === null) line.first = behind;
  else ahead.behind = behind;
  if (behind === null) line.last = ahead;
  else behind.ahead = ahead;
}
