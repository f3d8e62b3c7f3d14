import type { Endpoint } from "comlink";
import type { NodeWorker, WebWorker } from "./api.ts";

/** What differs between Node and the web. */
export interface Platform {
  /** Without a URL, starts the script that ships beside the entry. */
  spawn(url: string | URL | undefined): WebWorker | NodeWorker;
  /** Lets the event loop run. */
  pause(): Promise<unknown>;
  cores(): number;
}

export const MOST_THREADS = 256;
/** Each worker costs memory and a start, and few jobs have parts enough for more. */
const MOST_DEFAULT_THREADS = 8;

export const defaultThreads = ({ cores }: Platform): number => Math.min(cores(), MOST_DEFAULT_THREADS);

/** Where the runtime has no such symbol, compilers that support `await using` agree on this one. */
export const ASYNC_DISPOSE: typeof Symbol.asyncDispose =
  Symbol.asyncDispose ?? (Symbol.for("Symbol.asyncDispose") as typeof Symbol.asyncDispose);

/** The global scope of a web worker, if this is one. Bun has no `WorkerGlobalScope` to tell by. */
export function webWorkerScope(): Endpoint | undefined {
  return "postMessage" in globalThis && !("document" in globalThis) ? (globalThis as Endpoint) : undefined;
}

/** A browser delays nested timers by 4 ms, and by far more in a hidden tab, but not messages. */
export function pauseByMessage(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(undefined);
  });
}
