// What the author of a backend implements. `defineBackend` adds the rest: it checks every argument and range, refuses
// use after disposal, disposes of each thing once, and builds waits with signals and deadlines from `isDone`.
import type { DeviceInfo, Granted, ModuleSource, QueueControls } from "./types.ts";

export type DriverDeviceInfo = Omit<DeviceInfo, "backend" | "index">;

export interface Driver {
  readonly name: string;
  /** Throws any `CoremaskError` to say why there are none. */
  devices(): readonly DriverDeviceInfo[];
  open(index: number): DriverDevice;
}

/** Reports a value that the device cannot honour. It returns only if the caller asked for best effort. */
export type Refuse = (control: string, reason: string) => void;

export interface DriverResource {
  /** Must not wait for queued work, nor free what that work still uses. */
  dispose(): void;
}

export interface DriverDevice extends DriverResource {
  /** Gets only members of the device's `controls`, with unchecked values. */
  createQueue(controls: QueueControls, refuse: Refuse): DriverQueue;
}

export interface DriverBuffer extends DriverResource {
  readonly handle: bigint;
}

export interface DriverKernel {
  readonly facts: Readonly<Record<string, unknown>>;
}

export interface DriverModule extends DriverResource {
  /** Called once for each name. */
  kernel(name: string): DriverKernel;
}

export interface DriverEvent extends DriverResource {
  /** Never blocks. Throws if the work before the event failed. */
  isDone(): boolean;
  wait(): void;
  elapsedUs(since: DriverEvent): number;
}

export interface DriverRead extends DriverEvent {
  /** Called once, when it is done. */
  take(target: Uint8Array): void;
}

export interface DriverLaunch {
  readonly blocks: readonly [number, number, number];
  readonly threads: readonly [number, number, number];
  readonly sharedBytes: number;
  /** Scalars come as little-endian bytes. All bytes are valid only during the call. */
  readonly args: readonly (DriverBuffer | Uint8Array)[];
  readonly attrs: Readonly<Record<string, unknown>> | undefined;
}

/** Every range is inside its buffer and not empty, and every resource is of this device. */
export interface DriverQueue extends DriverResource {
  granted(): Granted;
  /** Gets only members of the device's `changeableControls`. */
  update(controls: QueueControls, refuse: Refuse): void;
  handles(): Readonly<Record<string, bigint>>;
  createBuffer(bytes: number): DriverBuffer;
  loadModule(source: ModuleSource, options: Readonly<Record<string, unknown>>): DriverModule;
  /** `bytes` are valid only during the call. */
  write(buffer: DriverBuffer, offset: number, bytes: Uint8Array): void;
  read(buffer: DriverBuffer, offset: number, length: number): DriverRead;
  copy(from: DriverBuffer, fromOffset: number, to: DriverBuffer, toOffset: number, length: number): void;
  launch(kernel: DriverKernel, launch: DriverLaunch): void;
  record(): DriverEvent;
  /** Never blocks. Throws if queued work failed. */
  isIdle(): boolean;
  wait(): void;
}
