import { checkMembers, checkObject } from "../../base/arguments.ts";
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { CoremaskError, inputError } from "../../base/errors.ts";
import { checkInteger } from "../../base/limits.ts";
import { didYouMean } from "../../base/suggest.ts";
import { listed, quote, show } from "../../base/text.ts";
import { deepFreeze } from "../../base/values.ts";
import type { DriverBuffer, DriverDevice, DriverQueue, DriverRead, Refuse } from "./driver.ts";
import { CheckedBuffer, CheckedEvent, CheckedKernel, CheckedModule } from "./held.ts";
import { bytesOf, checkLaunch } from "./launch.ts";
import { Guard } from "./resource.ts";
import type * as api from "./types.ts";
import type { ControlOptions, DeviceInfo, QueueControls } from "./types.ts";
import { blockUntil, checkWait, waitUntil } from "./waiting.ts";

/** Hands `apply` the controls that are among `allowed`. Any other is an error, or under best effort a downgrade. */
export function applyControls<Result>(
  info: DeviceInfo,
  allowed: readonly string[],
  controls: QueueControls,
  options: ControlOptions,
  apply: (controls: QueueControls, refuse: Refuse) => Result,
): { readonly result: Result; readonly downgrades: readonly Diagnostic[] } {
  checkMembers("The options", options, ["bestEffort"]);
  const downgrades: Diagnostic[] = [];
  const refuse: Refuse = (control, reason) => {
    const message = `${quote(info.name)} cannot apply ${quote(control)} through ${info.backend}. ${reason}`;
    if (options.bestEffort !== true) throw new CoremaskError("unsupported-control", message);
    downgrades.push(Object.freeze(warning("unsupported-control", message, { path: control })));
  };
  // A plan writes null for a control that it leaves to the driver.
  const given = Object.entries(checkObject("The controls", controls)).filter(
    ([, value]) => value !== undefined && value !== null,
  );
  for (const [name] of given.filter(([control]) => !allowed.includes(control))) {
    const supported = `It supports ${listed(info.controls) || "no control"}.${didYouMean(name, info.controls)}`;
    refuse(name, info.controls.includes(name) ? "It can be set only when a queue is made." : supported);
  }
  return {
    result: apply(Object.fromEntries(given.filter(([name]) => allowed.includes(name))), refuse),
    downgrades,
  };
}

type Device = Guard<DriverDevice> & api.OpenDevice;

/** The length of a range, which must lie inside the buffer. */
function lengthIn({ bytes }: api.DeviceBuffer, offset: number, length?: number): number {
  checkInteger("The offset", offset, 0, bytes);
  const checked = checkInteger("The length", length ?? bytes - offset, 0, Number.MAX_SAFE_INTEGER);
  if (offset + checked <= bytes) return checked;
  throw inputError(
    "out-of-range",
    `${checked} bytes at offset ${offset} do not fit in a buffer of ${bytes}.`,
  );
}

/** A read that has been queued. */
interface Reading {
  readonly event: CheckedEvent;
  take(): Uint8Array<ArrayBuffer>;
}

export class CheckedQueue extends Guard<DriverQueue> implements api.Queue {
  readonly #device: Device;
  #downgrades: readonly Diagnostic[];

  constructor(raw: DriverQueue, downgrades: readonly Diagnostic[], device: Device) {
    super("queue", raw, device);
    this.#device = device;
    this.#downgrades = Object.freeze(downgrades);
  }

  get device(): api.OpenDevice {
    return this.#device;
  }

  get downgrades(): readonly Diagnostic[] {
    return this.#downgrades;
  }

  granted(): api.Granted {
    return deepFreeze(structuredClone(this.raw.granted()));
  }

  update(controls: api.QueueControls, options: api.ControlOptions = {}): void {
    const { raw } = this;
    const { info } = this.#device;
    // At creation null leaves a control to the driver. Here it would look like a reset, and do nothing.
    const blank = info.changeableControls.find(
      (name) => checkObject("The controls", controls)[name] === null,
    );
    if (blank !== undefined)
      throw inputError(
        "invalid-argument",
        `A null does not reset ${show(blank)}. Give the value that it is to have.`,
      );
    const { downgrades } = applyControls(
      info,
      info.changeableControls,
      controls,
      options,
      (allowed, refuse) => {
        if (Object.keys(allowed).length > 0) raw.update(allowed, refuse);
      },
    );
    this.#downgrades = Object.freeze([...this.#downgrades, ...downgrades]);
  }

  handles(): Readonly<Record<string, bigint>> {
    return Object.freeze({ ...this.raw.handles() });
  }

  createBuffer(bytes: number): api.DeviceBuffer {
    checkInteger("A buffer's size", bytes, 1, Number.MAX_SAFE_INTEGER);
    return new CheckedBuffer(this.#working.createBuffer(bytes), bytes, this.#device);
  }

  loadModule(source: api.ModuleSource, options: Readonly<Record<string, unknown>> = {}): api.Module {
    return new CheckedModule(
      this.#working.loadModule(source, checkObject("The options", options)),
      this.#device,
    );
  }

  write(buffer: api.DeviceBuffer, data: ArrayBufferView, offset = 0): void {
    const [queue, target] = [this.raw, this.#buffer(buffer)];
    if (!ArrayBuffer.isView(data))
      throw inputError("invalid-argument", `The data must be a typed array, not ${show(data)}.`);
    if (lengthIn(buffer, offset, data.byteLength) > 0) queue.write(target, offset, bytesOf(data));
  }

  copy(from: api.DeviceBuffer, to: api.DeviceBuffer, range: api.CopyRange = {}): void {
    const [queue, source, target] = [this.raw, this.#buffer(from), this.#buffer(to)];
    checkMembers("The range", range, ["fromOffset", "toOffset", "length"]);
    const { fromOffset = 0, toOffset = 0 } = range;
    const length = lengthIn(to, toOffset, lengthIn(from, fromOffset, range.length));
    if (from === to && Math.abs(fromOffset - toOffset) < length) {
      throw inputError("out-of-range", "The two ranges of a copy within one buffer overlap.");
    }
    if (length > 0) queue.copy(source, fromOffset, target, toOffset, length);
  }

  async read(
    buffer: api.DeviceBuffer,
    options: api.ByteRange & api.WaitOptions = {},
  ): Promise<Uint8Array<ArrayBuffer>> {
    checkWait(options, ["signal", "offset", "length"]);
    const { event, take } = this.#startRead(buffer, options);
    try {
      await waitUntil(() => event.isDone(), options);
      return take();
    } finally {
      event.dispose();
    }
  }

  readSync(
    buffer: api.DeviceBuffer,
    options: api.ByteRange & api.SyncWaitOptions = {},
  ): Uint8Array<ArrayBuffer> {
    checkWait(options, ["offset", "length"]);
    const { event, take } = this.#startRead(buffer, options);
    try {
      event.waitSync({ timeoutMs: options.timeoutMs });
      return take();
    } finally {
      event.dispose();
    }
  }

  launch(kernel: api.DeviceKernel, launch: api.Launch): void {
    this.raw.launch(CheckedKernel.rawOf(kernel, this.#device), checkLaunch(launch, this.#device));
  }

  record(): api.DeviceEvent {
    return new CheckedEvent(this.#working.record(), this.#device);
  }

  async synchronize(options: api.WaitOptions = {}): Promise<void> {
    checkWait(options, ["signal"]);
    const { raw } = this;
    if (!options.signal?.aborted && raw.isIdle()) return;
    // An event, so that work queued after this call cannot prolong the wait.
    const event = new CheckedEvent(raw.record(), this.#device);
    try {
      await waitUntil(() => event.isDone(), options);
    } finally {
      event.dispose();
    }
  }

  synchronizeSync(options?: api.SyncWaitOptions): void {
    if (options !== undefined) checkWait(options, []);
    if (options?.timeoutMs === undefined) this.raw.wait();
    else blockUntil(() => this.raw.isIdle(), options);
  }

  /** The driver's queue, if it can take work at all. */
  get #working(): DriverQueue {
    const { raw } = this;
    const { backend, moduleFormats } = this.#device.info;
    if (moduleFormats.length > 0) return raw;
    throw new CoremaskError(
      "unsupported",
      `The ${backend} backend only makes queues, for other libraries to use through handles().`,
    );
  }

  #buffer(buffer: api.DeviceBuffer): DriverBuffer {
    return Guard.rawOf<DriverBuffer>(buffer, "buffer", this.#device);
  }

  #startRead(buffer: api.DeviceBuffer, { offset = 0, length }: api.ByteRange): Reading {
    const [queue, source] = [this.raw, this.#buffer(buffer)];
    const bytes = new Uint8Array(lengthIn(buffer, offset, length));
    if (bytes.length === 0)
      return { event: new CheckedEvent(queue.record(), this.#device), take: () => bytes };
    const event = new CheckedEvent<DriverRead>(queue.read(source, offset, bytes.length), this.#device);
    return {
      event,
      take() {
        event.raw.take(bytes);
        return bytes;
      },
    };
  }
}
