// The worker's side.
import { type Endpoint, expose, transfer, wrap } from "comlink";
import { CoremaskError } from "../base/errors.ts";
import { quote } from "../base/text.ts";
import type { Turn } from "./board.ts";
import { type BackendFactories, hostedBackends } from "./hosted-backends.ts";
import { type CallContext, libraryFunctions } from "./library.ts";
import type { Callbacks, Host, Reply, Request, Service } from "./protocol.ts";
import { Runner, unlessAborted } from "./runner.ts";
import { type Packed, pack, unpack } from "./wire.ts";

export interface ServiceOptions {
  /** Lets the event loop run. */
  pause(): Promise<unknown>;
  readonly backends?: BackendFactories;
}

type CallBack = (name: keyof Callbacks, argument?: unknown) => Promise<unknown>;

interface Call {
  readonly controller: AbortController;
  readonly runner: Runner;
  readonly context: CallContext;
}

async function* pulled(callBack: CallBack, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  for (;;) {
    const next = (await unlessAborted(callBack("pull"), signal)) as { readonly chunk: Packed } | undefined;
    if (next === undefined) return;
    yield unpack(next.chunk) as Uint8Array;
  }
}

function beginCall({ callbacks }: Request, callBack: CallBack, pause: ServiceOptions["pause"]): Call {
  const controller = new AbortController();
  const { signal } = controller;
  const ifOffered = <Value>(name: keyof Callbacks, value: Value) =>
    callbacks.includes(name) ? value : undefined;
  let traceTaken: Promise<unknown> | undefined;
  const runner = new Runner({
    signal,
    // Waiting for the caller keeps a long trace from piling up between the threads.
    pause: () => Promise.all([pause(), traceTaken]),
    onProgress: ifOffered("progress", (fraction: number) => void callBack("progress", fraction)),
    turn: ifOffered("turn", (request: unknown) => callBack("turn", request) as Promise<Turn>),
  });
  const context: CallContext = {
    signal,
    run: (steps) => runner.run(steps),
    chunks: ifOffered("pull", pulled(callBack, signal)),
    trace: ifOffered("trace", (text: string) => {
      traceTaken = callBack("trace", text);
    }),
  };
  return { controller, runner, context };
}

export function serve(endpoint: Endpoint, { pause, backends = {} }: ServiceOptions): void {
  const host = wrap<Host>(endpoint);
  const hosted = hostedBackends(backends);
  const functions = new Map([...libraryFunctions(), ...hosted.functions]);
  const calls = new Map<number, Call>();

  const service: Service = {
    async run(id, request): Promise<Reply> {
      const call = beginCall(request, (name, argument) => host.callBack(id, name, argument), pause);
      calls.set(id, call);
      try {
        const served = functions.get(request.name);
        if (served === undefined) {
          const message = `The worker has no function ${quote(request.name)}. Its script is from another release.`;
          throw new CoremaskError("worker-unavailable", message);
        }
        const args = unpack(request.args, hosted.resolve) as never[];
        const result = await served(call.context, ...args);
        const { content, buffers } = pack(result, { isResult: true, refer: hosted.refer });
        return transfer({ result: content }, buffers);
      } catch (failure) {
        return { failure: pack(failure).content };
      } finally {
        calls.delete(id);
      }
    },
    cancel: (id) => calls.get(id)?.controller.abort(),
    drop: (id, round) => calls.get(id)?.runner.drop(round),
  };
  expose(service, endpoint);
  void host.ready();
}
