// The resources that a queue makes. They belong to its device, and outlive the queue.
import { inputError, invalidArgument } from "../../base/errors.ts";
import { show } from "../../base/text.ts";
import type { DriverBuffer, DriverEvent, DriverKernel, DriverModule, DriverResource } from "./driver.ts";
import { Guard } from "./resource.ts";
import type {
  DeviceBuffer,
  DeviceEvent,
  DeviceKernel,
  Module,
  SyncWaitOptions,
  WaitOptions,
} from "./types.ts";
import { blockUntil, checkWait, waitUntil } from "./waiting.ts";

type Owner = Guard<DriverResource>;

export class CheckedBuffer extends Guard<DriverBuffer> implements DeviceBuffer {
  readonly #bytes: number;

  constructor(raw: DriverBuffer, bytes: number, device: Owner) {
    super("buffer", raw, device);
    this.#bytes = bytes;
  }

  get bytes(): number {
    return this.#bytes;
  }

  get handle(): bigint {
    return this.raw.handle;
  }
}

export class CheckedKernel implements DeviceKernel {
  readonly name: string;
  readonly #raw: DriverKernel;
  readonly #module: CheckedModule;

  constructor(name: string, raw: DriverKernel, module: CheckedModule) {
    this.name = name;
    this.#raw = raw;
    this.#module = module;
  }

  get facts(): DriverKernel["facts"] {
    return this.#raw.facts;
  }

  static rawOf(kernel: unknown, device: Owner): DriverKernel {
    if (!(kernel instanceof CheckedKernel)) {
      throw invalidArgument(`Expected a kernel from a module's kernel(), not ${show(kernel)}.`);
    }
    Guard.rawOf(kernel.#module, "module", device);
    return kernel.#raw;
  }
}

export class CheckedModule extends Guard<DriverModule> implements Module {
  readonly #kernels = new Map<string, CheckedKernel>();

  constructor(raw: DriverModule, device: Owner) {
    super("module", raw, device);
  }

  kernel(name: string): DeviceKernel {
    const { raw } = this;
    if (typeof name !== "string" || !/^[^\0]+$/.test(name)) {
      throw invalidArgument(`A kernel's name must be text, not ${show(name)}.`);
    }
    const kernel = this.#kernels.get(name) ?? new CheckedKernel(name, raw.kernel(name), this);
    this.#kernels.set(name, kernel);
    return kernel;
  }
}

export class CheckedEvent<Raw extends DriverEvent = DriverEvent> extends Guard<Raw> implements DeviceEvent {
  readonly #device: Owner;

  constructor(raw: Raw, device: Owner) {
    super("event", raw, device);
    this.#device = device;
  }

  isDone(): boolean {
    return this.raw.isDone();
  }

  async wait(options: WaitOptions = {}): Promise<void> {
    checkWait(options, ["signal"]);
    await waitUntil(() => this.isDone(), options);
  }

  waitSync(options: SyncWaitOptions = {}): void {
    checkWait(options, []);
    if (options.timeoutMs === undefined) this.raw.wait();
    else blockUntil(() => this.isDone(), options);
  }

  elapsedUs(since: DeviceEvent): number {
    const start = Guard.rawOf<DriverEvent>(since, "event", this.#device);
    if (!start.isDone() || !this.isDone())
      throw inputError("not-done", "Both events must be done. Wait for them first.");
    return this.raw.elapsedUs(start);
  }
}
