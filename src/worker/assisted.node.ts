// For the command, whose own thread has nothing else to do: it leads a job, and starts helpers only if that turns out long.
import { join } from "node:path";
import { packageFolder } from "../base/package.node.ts";
import type { Steps } from "../base/steps.ts";
import { Board, type Member } from "./board.ts";
import { nodePlatform } from "./platform.node.ts";
import { defaultThreads } from "./platform.ts";
import { Runner, type RunnerOptions } from "./runner.ts";
import { recruitHelpers, Scheduler } from "./scheduler.ts";
import { pack } from "./wire.ts";

/** About twice what a worker takes to start. */
const ALONE_MS = 250;

/** The call that takes a worker through the same parts as the leader's steps. */
export interface SharedJob {
  readonly name: "plan" | "compare" | "sweep";
  readonly args: readonly unknown[];
  /** With the leader's own. */
  readonly threads: number | undefined;
}

export async function runAssisted<Result>(
  steps: Steps<Result>,
  job: SharedJob,
  { signal, onProgress }: Pick<RunnerOptions, "signal" | "onProgress">,
): Promise<Result> {
  const platform = nodePlatform(() => join(packageFolder(), "dist", "worker-thread.node.js"));
  const helpFromMs = performance.now() + ALONE_MS;
  const board = new Board();
  const leader: Member = { drop: (round) => runner.drop(round) };
  let hasParts = false;
  let scheduler: Scheduler | undefined;
  const runner: Runner = new Runner({
    signal,
    pause: platform.pause,
    onProgress(fraction) {
      onProgress?.(fraction);
      if (scheduler !== undefined || !hasParts || performance.now() < helpFromMs) return;
      scheduler = new Scheduler(
        () => platform.spawn(undefined),
        (job.threads ?? defaultThreads(platform)) - 1,
      );
      recruitHelpers(scheduler, board, job.name, pack(job.args).content);
    },
    async turn(request) {
      const turn = await board.turn(leader, request);
      hasParts = turn.next !== "done";
      return turn;
    },
  });
  try {
    return await runner.run(steps);
  } finally {
    await scheduler?.close();
  }
}
