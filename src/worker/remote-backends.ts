// The caller's twins of the objects of a backend that lives in a worker.
import { inputError } from "../base/errors.ts";
import type { ProgressOptions } from "../base/steps.ts";
import { Pending, splitOptions } from "./pending.ts";
import { ASYNC_DISPOSE, type Platform } from "./platform.ts";
import { BACKEND_CALL, BACKEND_CREATE, RESOURCES, type Reference, WAITS } from "./protocol.ts";
import { closedError, type Spawn, Thread } from "./thread.ts";
import { pack } from "./wire.ts";

type Twin = Record<string | symbol, unknown>;

interface Origin extends Reference {
  readonly thread: Thread;
}

const origins = new WeakMap<object, Origin>();

/** Backends have a thread of their own, so that no launch waits behind a simulation. */
export function remoteBackends(spawn: Spawn, platform: Platform) {
  let current: Thread | undefined;
  let isClosed = false;

  async function create(name: unknown, options: unknown): Promise<unknown> {
    if (isClosed) throw closedError();
    // A thread holds the process until its first call ends, so arguments that cannot be sent must not start one.
    pack([name, options]);
    if (!current?.isAlive) current = new Thread(spawn);
    return send(current, BACKEND_CREATE, [name, options]);
  }

  async function close(): Promise<void> {
    isClosed = true;
    await current?.close();
  }

  function send(
    thread: Thread,
    name: string,
    args: readonly unknown[],
    signal?: AbortSignal,
    maker?: Twin,
  ): Promise<unknown> {
    const parcel = pack(args, { refer: (value) => referenceTo(value, thread) });
    const pending = new Pending(signal);
    if (pending.hasEnded) return pending.promise;
    const call = thread.call(name, parcel);
    pending.onEnd(() => signal?.aborted && call.cancel());
    const resolve = (reference: unknown) => twinOf({ ...(reference as Reference), thread }, maker);
    void pending.settle(call.reply, platform.pause, resolve);
    return pending.promise;
  }

  async function invoke(twin: Twin, origin: Origin, method: string, args: unknown[]): Promise<unknown> {
    const { thread, id, kind } = origin;
    // Its resources ended with the worker.
    if (method === "dispose" && !thread.isAlive) return undefined;
    const optionsAt = WAITS[method];
    let kept: ProgressOptions = {};
    if (optionsAt !== undefined)
      [kept, args[optionsAt]] = splitOptions<ProgressOptions>(args[optionsAt], ["signal"]);
    const result = await send(thread, BACKEND_CALL, [id, kind, method, args], kept.signal, twin);
    if (method !== "update") return result;
    twin.downgrades = result;
    return undefined;
  }

  function twinOf(origin: Origin, maker: Twin | undefined): Twin {
    const { methods, makes = {} } = RESOURCES[origin.kind];
    const twin: Twin = { ...origin.members };
    const simulatedOnly = "statuses" in twin ? ["failNext"] : [];
    for (const method of [...methods, ...Object.keys(makes), ...simulatedOnly])
      twin[method] = (...args: unknown[]) => invoke(twin, origin, method, args);
    if ("dispose" in twin) twin[ASYNC_DISPOSE] = twin.dispose;
    if (origin.kind === "queue") twin.device = maker;
    origins.set(twin, origin);
    return twin;
  }

  return { create, close };
}

function referenceTo(value: object, thread: Thread): Reference | undefined {
  const origin = origins.get(value);
  if (origin === undefined) return undefined;
  if (origin.thread === thread) return { id: origin.id, kind: origin.kind };
  throw inputError("invalid-argument", `The ${origin.kind} belongs to another worker.`);
}
