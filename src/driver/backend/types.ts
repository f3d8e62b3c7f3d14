/// <reference lib="esnext.disposable" preserve="true" />
// What a program sees of a backend. To write one, implement the smaller `Driver` and call `defineBackend`.
import type { Diagnostic } from "../../base/diagnostic.ts";
import type { Device } from "../../model/device.ts";

/** The controls of a backend whose vendor is not known, such as a planned tenant's. `BackendControls` has each vendor's. */
export type QueueControls = Readonly<Record<string, unknown>>;

/** Each control may be left out, or be null as in a plan, which leaves it to the driver. */
export type Optional<Controls> = { readonly [Name in keyof Controls]?: Controls[Name] | null | undefined };

export interface DeviceInfo {
  /** The backend's name. */
  readonly backend: string;
  /** Its number within that backend. */
  readonly index: number;
  readonly name: string;
  /** CUs, SMs or AI cores. */
  readonly units: number;
  /** What `plan` and `simulate` take as `device`. Null if the runtime says too little. */
  readonly description: Device | null;
  /** True where no driver is involved. */
  readonly isSimulated: boolean;
  /** The members of `QueueControls` that it supports. */
  readonly controls: readonly string[];
  /** Those that `Queue.update` can change. */
  readonly changeableControls: readonly string[];
  /** What `Queue.loadModule` takes, such as `ptx`. Empty if the backend only makes queues. */
  readonly moduleFormats: readonly string[];
}

/** A missing addon, library or device is an ordinary answer. */
export type Availability =
  | { readonly available: true; readonly reason: null }
  | { readonly available: false; readonly reason: string };

export interface Backend<Controls = QueueControls> {
  readonly name: string;
  /** Never throws. */
  availability(): Availability;
  /** Empty if it is not available. */
  devices(): readonly DeviceInfo[];
  /** @throws CoremaskError with the code `backend-unavailable`, and the reason. */
  open(index?: number): OpenDevice<Controls>;
}

/** Disposing twice is harmless. Any other use afterwards throws the code `disposed`. */
export interface Resource extends Disposable {
  /** Work that is still queued keeps what it uses until it has ended. */
  dispose(): void;
}

export interface ControlOptions {
  /** Leaves out what the device does not support, and reports it in `downgrades`, where otherwise it would throw. */
  readonly bestEffort?: boolean;
}

/** Disposing of it disposes of all that was made through it. */
export interface OpenDevice<Controls = QueueControls> extends Resource {
  readonly info: DeviceInfo;
  /** @throws CoremaskError with the code `unsupported-control`. */
  createQueue(controls?: Controls, options?: ControlOptions): Queue<Controls>;
}

export interface SyncWaitOptions {
  /** Past it, the wait throws the code `timeout`. The work goes on. */
  readonly timeoutMs?: number;
}

export interface WaitOptions extends SyncWaitOptions {
  /** Makes the wait throw the code `cancelled`. The work goes on. */
  readonly signal?: AbortSignal;
}

/** A range of a buffer in bytes. By default, all from `offset` on. */
export interface ByteRange {
  readonly offset?: number;
  readonly length?: number;
}

export interface CopyRange {
  readonly fromOffset?: number;
  readonly toOffset?: number;
  /** By default, all of the source from its offset on. */
  readonly length?: number;
}

/** An in-order stream of work under one set of controls. Only waits and reads wait for the device. */
export interface Queue<Controls = QueueControls> extends Resource {
  readonly device: OpenDevice<Controls>;
  /** What `bestEffort` left out, at creation and in updates. */
  readonly downgrades: readonly Diagnostic[];
  /** What the runtime really gave, read back where it can be. It has at least `units`. */
  granted(): Granted;
  /** Changes some of the `changeableControls`, for work queued from now on. */
  update(controls: Controls, options?: ControlOptions): void;
  /** The raw stream, queue and context, for other native libraries. They are valid until this is disposed of. */
  handles(): Readonly<Record<string, bigint>>;

  /** Its content is undefined. It lasts until it or the device is disposed of. */
  createBuffer(bytes: number): DeviceBuffer;
  loadModule(source: ModuleSource, options?: Readonly<Record<string, unknown>>): Module;

  /** `data` is copied at once, so the caller may reuse it. */
  write(buffer: DeviceBuffer, data: ArrayBufferView, offset?: number): void;
  copy(from: DeviceBuffer, to: DeviceBuffer, range?: CopyRange): void;
  /** The bytes as they are after all that was queued before this call. */
  read(buffer: DeviceBuffer, options?: ByteRange & WaitOptions): Promise<Uint8Array<ArrayBuffer>>;
  readSync(buffer: DeviceBuffer, options?: ByteRange & SyncWaitOptions): Uint8Array<ArrayBuffer>;
  launch(kernel: DeviceKernel, launch: Launch): void;
  /** Marks the end of all that is queued so far. */
  record(): DeviceEvent;
  /** Waits for all that was queued before this call. */
  synchronize(options?: WaitOptions): Promise<void>;
  /** Blocks the thread, so it is meant for workers. */
  synchronizeSync(options?: SyncWaitOptions): void;
}

export interface Granted {
  /** Units that the queue's work is to run on. */
  readonly units: number;
  readonly [control: string]: unknown;
}

export interface DeviceBuffer extends Resource {
  readonly bytes: number;
  /** The device's address or memory object, for other native libraries. */
  readonly handle: bigint;
}

/** Source text or a binary, in one of the device's `moduleFormats`. The simulated backend takes an object of kernels. */
export type ModuleSource = string | Uint8Array | Readonly<Record<string, unknown>>;

export interface Module extends Resource {
  /** The kernel lasts as long as the module. */
  kernel(name: string): DeviceKernel;
}

export interface DeviceKernel {
  readonly name: string;
  /** What the runtime says about it, such as an Ascend kernel's type. */
  readonly facts: Readonly<Record<string, unknown>>;
}

/** A number needs its C type, since a wrong size would corrupt the arguments after it. */
export type Scalar =
  | { readonly i8: number }
  | { readonly u8: number }
  | { readonly i16: number }
  | { readonly u16: number }
  | { readonly i32: number }
  | { readonly u32: number }
  | { readonly i64: bigint | number }
  | { readonly u64: bigint | number }
  | { readonly f32: number }
  | { readonly f64: number };

/** A typed array or view is passed by value as its raw bytes, as for a struct. */
export type KernelArgument = DeviceBuffer | Scalar | ArrayBufferView;

/** A count, or counts in up to three dimensions. */
export type Extent = number | readonly [number, number?, number?];

export interface Launch {
  readonly blocks: Extent;
  /** In each block. Defaults to 1. */
  readonly threads?: Extent;
  readonly sharedBytes?: number;
  readonly args?: readonly KernelArgument[];
  /** The vendor's own, such as Ascend's launch attributes. A backend refuses those that it does not know. */
  readonly attrs?: Readonly<Record<string, unknown>>;
}

export interface DeviceEvent extends Resource {
  isDone(): boolean;
  wait(options?: WaitOptions): Promise<void>;
  waitSync(options?: SyncWaitOptions): void;
  /** By the device's clock. Both events must be done. */
  elapsedUs(since: DeviceEvent): number;
}
