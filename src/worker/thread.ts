// The caller's side of one worker.
import { type Endpoint, expose, type Remote, transfer, wrap } from "comlink";
import { CoremaskError, inputError } from "../base/errors.ts";
import { show } from "../base/text.ts";
import type { NodeWorker, WebWorker } from "./api.ts";
import type { Callbacks, Host, Reply, Service } from "./protocol.ts";
import type { Parcel } from "./wire.ts";

/** A script that loads but is not ours would never answer. */
const START_TIMEOUT_S = 30;

export type Spawn = () => WebWorker | NodeWorker;

export interface Call {
  /** Rejects only if the worker is lost. */
  readonly reply: Promise<Reply>;
  cancel(): void;
  drop(round: number): void;
}

export const closedError = (): CoremaskError => new CoremaskError("worker-closed", "The worker was closed.");

/** Node's ports are emitters, where comlink expects the web's events. */
export function endpointOf(port: Pick<NodeWorker, "on" | "postMessage">): Endpoint {
  return {
    postMessage: (message, transfers) => port.postMessage(message, transfers as never),
    addEventListener: (_, listener) =>
      port.on("message", (data) => (listener as (event: object) => void)({ data })),
    removeEventListener() {},
  };
}

function connect(
  worker: WebWorker | NodeWorker,
  onLoss: (reason: string, cause?: unknown) => void,
): Endpoint {
  const unreadable = "A message from it could not be read.";
  if ("on" in worker) {
    worker.on("error", (cause) => onLoss(cause instanceof Error ? cause.message : String(cause), cause));
    worker.on("messageerror", (cause) => onLoss(unreadable, cause));
    worker.on("exit", (status) => onLoss(`It exited with status ${status}.`));
    return endpointOf(worker);
  }
  worker.addEventListener("error", (event) => {
    // Otherwise Deno ends the whole program.
    event.preventDefault();
    onLoss(event.message || "Its script did not load. Check its URL, and the page's worker-src policy.");
  });
  worker.addEventListener("messageerror", () => onLoss(unreadable));
  return worker as unknown as Endpoint;
}

export class Thread {
  readonly #calls = new Map<number, { readonly callbacks: Callbacks; reject(error: Error): void }>();
  #worker: WebWorker | NodeWorker | undefined;
  #service: Remote<Service> | undefined;
  /** Until the worker is ready, what is to be sent waits here in order. */
  #unsent: ((service: Remote<Service>) => void)[] | undefined = [];
  #startTimer: ReturnType<typeof setInterval> | undefined;
  #lastCall = 0;
  #loss: CoremaskError | undefined;
  #ended: unknown;

  constructor(spawn: Spawn) {
    try {
      const worker = spawn();
      if (typeof worker?.postMessage !== "function")
        throw inputError("invalid-argument", `spawn must return a worker, not ${show(worker)}.`);
      this.#worker = worker;
      const endpoint = connect(this.#worker, (reason, cause) => this.#lose(reason, cause));
      const host: Host = {
        ready: () => this.#flush(),
        callBack: (call, name, argument) => this.#calls.get(call)?.callbacks[name]?.(argument as never),
      };
      expose(host, endpoint);
      this.#service = wrap<Service>(endpoint);
      const silence = `It did not answer within ${START_TIMEOUT_S} s. Its script must be coremask's worker thread.`;
      // Counted in ticks: after this thread was blocked or suspended, one long timer would fire before the answer is read.
      let seconds = 0;
      this.#startTimer = setInterval(() => ++seconds === START_TIMEOUT_S && this.#lose(silence), 1000);
    } catch (cause) {
      this.#lose(cause instanceof Error ? cause.message : String(cause), cause);
    }
  }

  get isAlive(): boolean {
    return this.#loss === undefined;
  }

  /** @param args Its buffers are transferred. */
  call(name: string, args: Parcel, callbacks: Callbacks = {}): Call {
    const id = ++this.#lastCall;
    const offered = (Object.keys(callbacks) as (keyof Callbacks)[]).filter((key) => callbacks[key]);
    const request = transfer({ name, args: args.content, callbacks: offered }, args.buffers);
    const reply = new Promise<Reply>((resolve, reject) => {
      if (this.#loss !== undefined) throw this.#loss;
      this.#calls.set(id, { callbacks, reject });
      this.#holdProcess();
      this.#send((service) => service.run(id, request).then(resolve, reject));
    }).finally(() => {
      this.#calls.delete(id);
      this.#holdProcess();
    });
    return {
      reply,
      cancel: () => this.#send((service) => service.cancel(id)),
      drop: (round) => this.#send((service) => service.drop(id, round)),
    };
  }

  async close(): Promise<void> {
    this.#end(closedError());
    await this.#ended;
  }

  #send(message: (service: Remote<Service>) => void): void {
    if (this.#unsent !== undefined) this.#unsent.push(message);
    else if (this.#service !== undefined && this.isAlive) message(this.#service);
  }

  #flush(): void {
    clearInterval(this.#startTimer);
    const unsent = this.#unsent ?? [];
    this.#unsent = undefined;
    for (const message of unsent) this.#send(message);
  }

  /** Only a worker with calls to answer keeps the process alive. */
  #holdProcess(): void {
    if (!this.isAlive) return;
    if (this.#calls.size > 0) this.#worker?.ref?.();
    else this.#worker?.unref?.();
  }

  #lose(reason: string, cause?: unknown): void {
    const options = cause === undefined ? undefined : { cause };
    this.#end(
      this.#unsent === undefined
        ? new CoremaskError("worker-died", `The worker died. ${reason}`, options)
        : new CoremaskError("worker-unavailable", `The worker could not start. ${reason}`, options),
    );
  }

  #end(loss: CoremaskError): void {
    if (this.#loss !== undefined) return;
    this.#loss = loss;
    clearInterval(this.#startTimer);
    for (const { reject } of this.#calls.values()) reject(loss);
    this.#worker?.ref?.();
    this.#ended = this.#worker?.terminate();
  }
}
