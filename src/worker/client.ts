// Builds the object that `createWorker` and `createPool` give.

import { transfer } from "comlink";
import { checkMembers } from "../base/arguments.ts";
import { inputError } from "../base/errors.ts";
import { checkInteger } from "../base/limits.ts";
import type { ProgressOptions } from "../base/steps.ts";
import { show } from "../base/text.ts";
import { type Chunks, isChunks, pieces } from "../input/profile/bytes.ts";
import type { SimulateOptions } from "../verbs/simulate/simulate.ts";
import type { CoremaskWorker, PoolOptions, WorkerOptions } from "./api.ts";
import { Board, type Member } from "./board.ts";
import { Pending, splitOptions } from "./pending.ts";
import { ASYNC_DISPOSE, defaultThreads, MOST_THREADS, type Platform } from "./platform.ts";
import { BATCH_JOBS, type Callbacks, FUNCTIONS, NAMESPACES } from "./protocol.ts";
import { remoteBackends } from "./remote-backends.ts";
import { recruitHelpers, Scheduler, type Task } from "./scheduler.ts";
import type { Call, Spawn } from "./thread.ts";
import { type Parcel, pack } from "./wire.ts";

/** Bounds each copy, however large the caller's chunks are. */
const PIECE_BYTES = 1024 * 1024;

async function* piecesOf(chunks: Chunks): AsyncGenerator<unknown> {
  for await (const chunk of chunks) yield* chunk instanceof Uint8Array ? pieces(chunk, PIECE_BYTES) : [chunk];
}

/** Lets the worker read a stream at its own pace. The stream is closed when the call ends, and its failure is the call's. */
function pullFrom(chunks: Chunks, pending: Pending): Callbacks["pull"] {
  const source = piecesOf(chunks);
  pending.onEnd(() => void source.return(undefined).catch(() => {}));
  async function read() {
    try {
      const next = await source.next();
      if (next.done) return undefined;
      const { content, buffers } = pack(next.value);
      return transfer({ chunk: content }, buffers);
    } catch (failure) {
      pending.fail(failure);
      return undefined;
    }
  }
  // Reading starts before the call's turn, since a Node stream that fails with no reader ends the process.
  const ahead = [read()];
  return () => ahead.pop() ?? read();
}

type LongJob = "plan" | "simulate" | "compare" | "sweep";

function spawnerOf(platform: Platform, { url, spawn }: WorkerOptions): Spawn {
  if (url !== undefined && spawn !== undefined)
    throw inputError("invalid-argument", "Give url or spawn, not both.");
  if (url !== undefined && typeof url !== "string" && !(url instanceof URL))
    throw inputError("invalid-argument", `url must be text or a URL, not ${show(url)}.`);
  if (spawn !== undefined && typeof spawn !== "function")
    throw inputError(
      "invalid-argument",
      `spawn must be a function that starts a worker, not ${show(spawn)}.`,
    );
  return spawn ?? (() => platform.spawn(url));
}

function open(platform: Platform, options: WorkerOptions, size: number): CoremaskWorker {
  const spawn = spawnerOf(platform, options);
  const scheduler = new Scheduler(spawn, size);
  const backends = remoteBackends(spawn, platform);

  async function callPlain(name: string, args: readonly unknown[]): Promise<unknown> {
    return submit(new Pending(undefined), name, pack(args), {});
  }

  async function importProfile(chunks: unknown, options: unknown): Promise<unknown> {
    if (!isChunks(chunks)) return callPlain("importProfile", [chunks, options]);
    const args = pack([undefined, options]);
    const pending = new Pending(undefined);
    return submit(pending, "importProfile", args, { pull: pullFrom(chunks, pending) });
  }

  async function runLong(name: LongJob, leading: readonly unknown[], options: unknown): Promise<unknown> {
    const [{ signal, onProgress, trace }, sent] = splitOptions<ProgressOptions & SimulateOptions>(
      options,
      name === "simulate" || name === "compare"
        ? ["signal", "onProgress", "trace"]
        : ["signal", "onProgress"],
    );
    // Helpers need the arguments too, so nothing is transferred.
    const args = { content: pack([...leading, sent]).content, buffers: [] };
    const pending = new Pending(signal);
    const callbacks = { progress: pending.guard(onProgress), trace: pending.guard(trace) };
    // A helper's run would be missing from a trace.
    if (size === 1 || (name === "compare" && trace)) return submit(pending, name, args, callbacks);

    const board = new Board();
    let call: Call | undefined;
    const leader: Member = { drop: (round) => call?.drop(round) };
    let isRecruiting = false;
    const recruit = (): void => {
      if (isRecruiting || pending.hasEnded) return;
      isRecruiting = true;
      const job = name === "simulate" ? "simulate.plan" : name;
      pending.onEnd(recruitHelpers(scheduler, board, job, args.content));
    };
    const turn: Callbacks["turn"] = (request) => {
      const answer = board.turn(leader, request);
      recruit();
      return answer;
    };
    return submit(pending, name, args, { ...callbacks, turn }, (started) => {
      call = started;
      // These always have parts, so their helpers can get ready while the leader does.
      if (name === "sweep" || name === "compare") queueMicrotask(recruit);
    });
  }

  function submit(
    pending: Pending,
    name: string,
    args: Parcel,
    callbacks: Callbacks,
    onStart?: (call: Call) => void,
  ): Promise<unknown> {
    const task: Task = {
      refuse: (error) => pending.fail(error),
      run: async (thread) => {
        const call = thread.call(name, args, callbacks);
        let isRunning = true;
        pending.onEnd(() => isRunning && call.cancel());
        onStart?.(call);
        const answered = call.reply.finally(() => {
          isRunning = false;
        });
        void pending.settle(answered, platform.pause);
        await answered.catch(() => {});
      },
    };
    if (!pending.hasEnded) scheduler.enqueue(task);
    pending.onEnd(() => scheduler.withdraw(task));
    return pending.promise;
  }

  const methods = (prefix: string, names: readonly string[]) =>
    Object.freeze(
      Object.fromEntries(names.map((name) => [name, (...args: unknown[]) => callPlain(prefix + name, args)])),
    );
  const close = async (): Promise<void> => {
    await Promise.all([scheduler.close(), backends.close()]);
  };
  return Object.freeze({
    ...methods("", FUNCTIONS),
    ...Object.fromEntries(
      Object.entries(NAMESPACES).map(([space, names]) => [space, methods(`${space}.`, names)]),
    ),
    batch: methods("batch.", BATCH_JOBS),
    plan: (scenario: unknown, given: unknown) => runLong("plan", [scenario], given),
    simulate: (scenario: unknown, given: unknown) => runLong("simulate", [scenario], given),
    compare: (scenario: unknown, given: unknown) => runLong("compare", [scenario], given),
    sweep: (scenario: unknown, tenant: unknown, given: unknown) =>
      runLong("sweep", [scenario, tenant], given),
    importProfile,
    backend: backends.create,
    size,
    close,
    [ASYNC_DISPOSE]: close,
  }) as unknown as CoremaskWorker;
}

export function openWorker(platform: Platform, options: WorkerOptions): CoremaskWorker {
  checkMembers("The options", options, ["url", "spawn"], (member) =>
    member === "size" ? " For several workers, call createPool." : "",
  );
  return open(platform, options, 1);
}

export function openPool(platform: Platform, options: PoolOptions): CoremaskWorker {
  checkMembers("The options", options, ["size", "url", "spawn"]);
  const size = checkInteger("size", options.size ?? defaultThreads(platform), 1, MOST_THREADS);
  return open(platform, options, size);
}
