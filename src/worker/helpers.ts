import type { Board, Member } from "./board.ts";
import type { Scheduler, Task } from "./scheduler.ts";
import type { Call } from "./thread.ts";

/**
 * Has every spare thread run a job beside its leader, to take parts from its board. The job can do without any of
 * them: one that dies, or leaves for a queued call, gives its part back.
 * @param args A packed list.
 * @returns A function that ends their work.
 */
export function recruitHelpers(scheduler: Scheduler, board: Board, name: string, args: unknown): () => void {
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
