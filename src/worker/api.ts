// The types of `coremask/worker`, derived from the library's own.

import type * as library from "../index.ts";
import type { AnyVendorControls } from "../vendors/registry.ts";
import type { FUNCTIONS, NAMESPACES } from "./protocol.ts";

/** Those members of `Source`, with each giving a promise. */
type Asynchronous<Source, Names extends keyof Source> = {
  readonly [Name in Names]: Source[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

type Library = typeof library;
type Namespaces = {
  readonly [Space in keyof typeof NAMESPACES]: Asynchronous<
    Library[Space],
    (typeof NAMESPACES)[Space][number] & keyof Library[Space]
  >;
};
type LongJob = "plan" | "simulate" | "compare" | "sweep" | "importProfile";

/** The library's functions, run in one worker or in a pool of them. */
export interface CoremaskWorker
  extends Asynchronous<Library, (typeof FUNCTIONS)[number] | LongJob>,
    Namespaces,
    AsyncDisposable {
  /** The most calls that run at once. */
  readonly size: number;
  /** The methods of a `MaskBatch` that give counts, with the batch as their first argument. */
  readonly batch: {
    counts(batch: library.MaskBatch): Promise<Uint16Array>;
    overlapCounts(batch: library.MaskBatch, other: library.Mask): Promise<Uint16Array>;
    overlapMatrix(batch: library.MaskBatch): Promise<Uint16Array>;
  };
  /** Makes a simulated backend in a worker. Its kernels can have no functions, since those cannot be sent. */
  backend(name: "simulated", options: library.SimulatedOptions): Promise<RemoteSimulatedBackend>;
  /** Makes a native backend in a worker. It needs Node. */
  backend<Name extends NativeBackendName>(
    name: Name,
    options?: { readonly library?: string; readonly addon?: string },
  ): Promise<RemoteBackend<library.BackendControls[Name]>>;
  /** Ends the workers. Calls that are pending, and any later ones, reject with the code `worker-closed`. */
  close(): Promise<void>;
}

export type NativeBackendName = keyof library.BackendControls;

/** As much of a browser's `Worker` as is used. */
export interface WebWorker {
  postMessage(message: unknown, transfers: never): void;
  addEventListener(
    type: "message" | "messageerror" | "error",
    listener: (event: { readonly message?: string; preventDefault(): void }) => void,
  ): void;
  terminate(): unknown;
  ref?(): void;
  unref?(): void;
}

/** As much of the `Worker` of `node:worker_threads` as is used. */
export interface NodeWorker extends Omit<WebWorker, "addEventListener"> {
  on(type: "message" | "messageerror" | "error" | "exit", listener: (value: unknown) => void): unknown;
}

export interface WorkerOptions {
  /** Where the worker's script is, for an app that has moved it. In Node it may be a path. */
  readonly url?: string | URL;
  /** Starts one worker that runs the script. It is called again for each further worker, and for each replacement. */
  readonly spawn?: () => WebWorker | NodeWorker;
}

export interface PoolOptions extends WorkerOptions {
  /** By default the number of cores, up to 8. */
  readonly size?: number;
}

interface RemoteResource extends AsyncDisposable {
  dispose(): Promise<void>;
}

/** A `Backend` in a worker. Calls on it and on its objects take effect in order, whether they are awaited or not. */
export interface RemoteBackend<Controls = library.QueueControls>
  extends Asynchronous<library.Backend, "availability" | "devices"> {
  readonly name: string;
  open(index?: number): Promise<RemoteDevice<Controls>>;
}

export interface RemoteSimulatedBackend
  extends RemoteBackend<AnyVendorControls>,
    Pick<library.SimulatedBackend, "statuses">,
    Asynchronous<library.SimulatedBackend, "failNext"> {}

export interface RemoteDevice<Controls = library.QueueControls>
  extends RemoteResource,
    Pick<library.OpenDevice, "info"> {
  createQueue(controls?: Controls, options?: library.ControlOptions): Promise<RemoteQueue<Controls>>;
}

export interface RemoteQueue<Controls = library.QueueControls>
  extends RemoteResource,
    Pick<library.Queue, "downgrades">,
    Asynchronous<library.Queue<Controls>, "granted" | "update" | "handles" | "synchronize"> {
  readonly device: RemoteDevice<Controls>;
  createBuffer(bytes: number): Promise<RemoteBuffer>;
  loadModule(...args: Parameters<library.Queue["loadModule"]>): Promise<RemoteModule>;
  /** `data` is copied at once, so the caller may reuse it. */
  write(buffer: RemoteBuffer, data: ArrayBufferView, offset?: number): Promise<void>;
  copy(from: RemoteBuffer, to: RemoteBuffer, range?: library.CopyRange): Promise<void>;
  read(
    buffer: RemoteBuffer,
    options?: library.ByteRange & library.WaitOptions,
  ): Promise<Uint8Array<ArrayBuffer>>;
  launch(kernel: library.DeviceKernel, launch: RemoteLaunch): Promise<void>;
  record(): Promise<RemoteEvent>;
}

export interface RemoteLaunch extends Omit<library.Launch, "args"> {
  readonly args?: readonly (RemoteBuffer | library.Scalar | ArrayBufferView)[];
}

export interface RemoteBuffer extends RemoteResource, Pick<library.DeviceBuffer, "bytes" | "handle"> {}

export interface RemoteModule extends RemoteResource, Asynchronous<library.Module, "kernel"> {}

export interface RemoteEvent extends RemoteResource, Asynchronous<library.DeviceEvent, "isDone" | "wait"> {
  elapsedUs(since: RemoteEvent): Promise<number>;
}
