import assert from "node:assert/strict";
import type * as api from "../../../src/driver/backend/types.ts";

export interface Kernels {
  /**
   * Defines `saxpy(float *y, const float *x, float a, int n)`, `store(unsigned char *out, struct { unsigned char
   * bytes[16]; } value)` and `spin(unsigned *out, unsigned milliseconds)`, which ends with `out[0] = 1`.
   */
  readonly source: api.ModuleSource;
  readonly options?: Readonly<Record<string, unknown>>;
}

export interface Subject {
  readonly backend: api.Backend;
  /** Of the device; 0 by default. */
  readonly index?: number;
  /** Some that the device supports. */
  readonly controls: api.QueueControls;
  /** A change that it supports, and that shows in `granted()`. */
  readonly update?: api.QueueControls;
  readonly kernels?: Kernels;
  /** If false, only calls are checked, and no computed result. */
  readonly runsKernels: boolean;
  /** Whether writes, copies and reads carry their bytes. By default as `runsKernels`. */
  readonly movesData?: boolean;
  /** Whether `spin` stays in flight for its time by the wall clock. By default, if kernels run in real time. */
  readonly spins?: boolean;
  /** False where each queue has a context of its own, so that no other can use its buffers. */
  readonly sharesBuffers?: boolean;
  /** Events tell simulated time, which no wait sleeps for. */
  readonly virtualTime?: boolean;
  /** Queues to make in the check for leaks, where 10,000 would take too long. */
  readonly cycles?: number;
  /** All that the driver has made and not yet destroyed. */
  liveHandles?(): number;
}

export interface Check {
  readonly name: string;
  run(): Promise<void>;
}

export interface Definition {
  readonly name: string;
  readonly needs?: "onlyQueues" | "work" | "data" | "sharing" | "kernels" | "results" | "flight" | "update";
  run(rig: Rig): void | Promise<void>;
}

/** Long enough to outlast a few short waits on a busy host. */
export const SPIN_MS = 400;

/** What one check works with. Each part is made on first use. */
export class Rig {
  readonly subject: Subject;
  readonly #opened: api.OpenDevice[] = [];
  #device: api.OpenDevice | undefined;
  #queue: api.Queue | undefined;
  #module: api.Module | undefined;

  constructor(subject: Subject) {
    this.subject = subject;
  }

  get device(): api.OpenDevice {
    this.#device ??= this.open();
    return this.#device;
  }

  get queue(): api.Queue {
    this.#queue ??= this.device.createQueue(this.subject.controls);
    return this.#queue;
  }

  get module(): api.Module {
    this.#module ??= this.load(this.queue);
    return this.#module;
  }

  open(): api.OpenDevice {
    const device = this.subject.backend.open(this.subject.index);
    this.#opened.push(device);
    return device;
  }

  load(queue: api.Queue): api.Module {
    const { source, options } = this.subject.kernels as Kernels;
    return queue.loadModule(source, options);
  }

  bufferOf(data: ArrayBufferView): api.DeviceBuffer {
    const buffer = this.queue.createBuffer(data.byteLength);
    this.queue.write(buffer, data);
    return buffer;
  }

  /** Launches `spin`, and returns the buffer that it ends by setting. */
  spin(milliseconds = SPIN_MS, out = this.bufferOf(new Uint32Array(1))): api.DeviceBuffer {
    this.queue.launch(this.module.kernel("spin"), { blocks: 1, args: [out, { u32: milliseconds }] });
    return out;
  }

  close(): void {
    for (const device of this.#opened) device.dispose();
  }
}

/** Bytes that repeat at no power of two, so that a wrong offset shows. */
export const pattern = (length: number, start = 1) =>
  Uint8Array.from({ length }, (_, index) => (start + index) % 251);

export function assertBytes(actual: Uint8Array, expected: Uint8Array): void {
  assert.equal(actual.length, expected.length);
  const at = actual.findIndex((byte, index) => byte !== expected[index]);
  assert.equal(at, -1, `Byte ${at} is ${actual[at]}, not ${expected[at]}.`);
}

/** Matches an error of the library's own, with one of the codes, or with any if none is given. */
export const coded =
  (...codes: string[]) =>
  (error: { name?: string; code?: unknown }): boolean =>
    typeof error.code === "string" &&
    /^(Coremask|Input|Driver|OpenCl)\w*Error$/i.test(error.name ?? "") &&
    (codes.length === 0 || codes.includes(error.code));

export function assertAllThrow(calls: readonly (() => unknown)[], ...codes: string[]): void {
  for (const call of calls) assert.throws(call, coded(...codes), `${call} must throw ${codes.join(" or ")}`);
}
