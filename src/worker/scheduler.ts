import type { CoremaskError } from "../base/errors.ts";
import type { Board, Member } from "./board.ts";
import { type Call, closedError, type Spawn, Thread } from "./thread.ts";
import type { Packed } from "./wire.ts";

export interface Task {
  /**
   * Has the thread to itself until it resolves. It never rejects.
   * @param wanted Tells a standing task that a queued one needs its thread.
   */
  run(thread: Thread, wanted: AbortSignal): Promise<void>;
  /** The pool was closed before its turn came. */
  refuse?(error: CoremaskError): void;
}

/** Hands tasks to threads, which start when they are first needed. A dead one's place goes to a new one. */
export class Scheduler {
  readonly size: number;
  readonly #spawn: Spawn;
  readonly #queued = new Set<Task>();
  readonly #standing = new Set<Task>();
  readonly #busy = new Set<Thread>();
  /** One for each thread that runs a standing task, oldest first. */
  readonly #loans = new Set<AbortController>();
  #idle: Thread[] = [];
  #isClosed = false;

  constructor(spawn: Spawn, size: number) {
    this.#spawn = spawn;
    this.size = size;
  }

  /** Runs a task once, in its turn. */
  enqueue(task: Task): void {
    if (this.#isClosed) task.refuse?.(closedError());
    else this.#queued.add(task);
    this.#dispatch();
    for (const loan of [...this.#loans].slice(0, this.#queued.size)) loan.abort();
  }

  /** Runs a task on every thread that has nothing else to do, until it is withdrawn. */
  offer(task: Task): void {
    this.#standing.add(task);
    this.#dispatch();
  }

  withdraw(task: Task): void {
    this.#queued.delete(task);
    this.#standing.delete(task);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const task of this.#queued) task.refuse?.(closedError());
    this.#queued.clear();
    await Promise.all([...this.#idle, ...this.#busy].map((thread) => thread.close()));
  }

  #dispatch(): void {
    this.#idle = this.#idle.filter(({ isAlive }) => isAlive);
    while (!this.#isClosed && this.#busy.size < this.size) {
      const [task] = this.#queued.size > 0 ? this.#queued : this.#standing;
      if (task === undefined) return;
      const loan = new AbortController();
      if (!this.#queued.delete(task)) this.#loans.add(loan);
      const thread = this.#idle.pop() ?? new Thread(this.#spawn);
      this.#busy.add(thread);
      void task.run(thread, loan.signal).then(() => {
        this.#loans.delete(loan);
        this.#busy.delete(thread);
        this.#idle.push(thread);
        this.#dispatch();
      });
    }
  }
}

/**
 * Has every spare thread run a job beside its leader, to take parts from its board. The job can do without any of
 * them: one that dies, or leaves for a queued call, gives its part back.
 * @returns A function that ends their work.
 */
export function recruitHelpers(scheduler: Scheduler, board: Board, name: string, args: Packed): () => void {
  const calls = new Set<Call>();
  const task: Task = {
    async run(thread, wanted) {
      const member: Member = { drop: (round) => call.drop(round) };
      const call = thread.call(
        name,
        { content: args, buffers: [] },
        { turn: (request) => board.turn(member, request) },
      );
      calls.add(call);
      wanted.addEventListener("abort", call.cancel);
      await call.reply.catch(() => {});
      calls.delete(call);
      board.remove(member);
      // Any other end would be the next helper's too.
      if (!wanted.aborted) scheduler.withdraw(task);
    },
  };
  scheduler.offer(task);
  return () => {
    scheduler.withdraw(task);
    for (const call of calls) call.cancel();
  };
}
