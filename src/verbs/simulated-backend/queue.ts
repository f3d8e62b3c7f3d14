// Data moves and kernels compute at once, in the order of the calls. Only time is left to the timeline.

import { CoremaskError, type DriverError } from "../../base/errors.ts";
import { checkInteger } from "../../base/limits.ts";
import { product } from "../../base/numbers.ts";
import { didYouMean } from "../../base/suggest.ts";
import { printable, quote } from "../../base/text.ts";
import type * as driver from "../../driver/backend/driver.ts";
import type { Granted, ModuleSource, QueueControls } from "../../driver/backend/types.ts";
import type { DeviceModel, QueueModel, RuntimeModel } from "../../driver/runtime-model.ts";
import type { Device } from "../../model/device.ts";
import { vendorOf } from "../../vendors/registry.ts";
import type { Failures } from "./failures.ts";
import { checkBlockUs, type LoadedKernel, readModule } from "./module.ts";
import type { Job, Lane, Timeline, Workload } from "./timeline.ts";

/** Every JavaScript engine in use can make an array of this size. */
const MOST_BUFFER_BYTES = 2 ** 31 - 1;
/** The most that the simulator takes for a block. Most devices take less. */
const MOST_THREADS = 2 ** 16;
const MOST_SHARED_BYTES = 2 ** 24;

/** What the queues of one GPU share, however often it is opened. */
export interface Gpu {
  readonly device: Device;
  readonly runtime: RuntimeModel;
  readonly model: DeviceModel;
  readonly failures: Failures;
  readonly timeline: Timeline;
  /** Counts up, for handles and names. */
  nextNumber(kind: "queue" | "handle"): number;
}

interface Memory extends driver.DriverBuffer {
  readonly bytes: Uint8Array;
}

interface Marker extends driver.DriverEvent {
  /** Waits for it, in virtual time. */
  reachedUs(): number;
}

const bytesOf = (buffer: driver.DriverBuffer): Uint8Array => (buffer as Memory).bytes;

export class SimulatedQueue implements driver.DriverQueue {
  readonly #gpu: Gpu;
  readonly #model: QueueModel;
  readonly #handles: Readonly<Record<string, bigint>>;
  #lane: Lane;
  #last: Job | undefined;
  #launches = 0;
  /** Of the launch that was last found fit for the device, since that check costs more than the rest of a launch. */
  #checkedShape = "";
  /** Those that no wait has reported yet, by the number of their launch. */
  readonly #unreported = new Map<number, DriverError>();

  constructor(gpu: Gpu, context: bigint, controls: QueueControls, refuse: driver.Refuse) {
    gpu.failures.check("createQueue", gpu.model);
    this.#gpu = gpu;
    this.#model = gpu.model.createQueue(controls, refuse);
    this.#handles = { context, stream: BigInt(gpu.nextNumber("handle")) };
    this.#lane = { name: `queue ${gpu.nextNumber("queue")}`, ...this.#model.placement() };
  }

  granted(): Granted {
    return this.#model.granted();
  }

  update(controls: QueueControls, refuse: driver.Refuse): void {
    const { failures, model, timeline } = this.#gpu;
    failures.check("update", model);
    this.#model.update?.(controls, refuse);
    // A simulated stream has one set of controls, so the work under the old ones ends first.
    if (this.#last) timeline.finish(this.#last);
    this.#lane = { ...this.#lane, ...this.#model.placement() };
    this.#checkedShape = "";
  }

  handles(): Readonly<Record<string, bigint>> {
    return this.#handles;
  }

  createBuffer(length: number): Memory {
    const { failures, runtime, nextNumber } = this.#gpu;
    failures.check("createBuffer");
    try {
      if (length <= MOST_BUFFER_BYTES) {
        return { bytes: new Uint8Array(length), handle: BigInt(nextNumber("handle")), dispose() {} };
      }
    } catch (failure) {
      if (!(failure instanceof RangeError)) throw failure;
    }
    throw failures.error(
      "createBuffer",
      runtime.raises.noMemory,
      `The host has no room for ${length} bytes.`,
    );
  }

  /** Options are for compilers, so they are passed over. */
  loadModule(source: ModuleSource): driver.DriverModule {
    const { device, failures, runtime } = this.#gpu;
    const kernels = readModule(source, vendorOf(device));
    failures.check("loadModule");
    return {
      kernel(name) {
        failures.check("kernel");
        const kernel = kernels.get(name);
        if (kernel !== undefined) return kernel;
        const detail = `The module has no kernel ${quote(name)}.${didYouMean(name, [...kernels.keys()])}`;
        throw failures.error("kernel", runtime.raises.noKernel, detail);
      },
      dispose() {},
    };
  }

  write(buffer: driver.DriverBuffer, offset: number, bytes: Uint8Array): void {
    this.#gpu.failures.check("write");
    bytesOf(buffer).set(bytes, offset);
  }

  read(buffer: driver.DriverBuffer, offset: number, length: number): driver.DriverRead {
    this.#gpu.failures.check("read");
    const bytes = bytesOf(buffer).slice(offset, offset + length);
    return { ...this.#marker(), take: (target) => target.set(bytes) };
  }

  copy(
    from: driver.DriverBuffer,
    fromOffset: number,
    to: driver.DriverBuffer,
    toOffset: number,
    length: number,
  ): void {
    this.#gpu.failures.check("copy");
    bytesOf(to).set(bytesOf(from).subarray(fromOffset, fromOffset + length), toOffset);
  }

  launch(kernel: driver.DriverKernel, launch: driver.DriverLaunch): void {
    const { device, failures, runtime, timeline } = this.#gpu;
    const { name, definition } = kernel as LoadedKernel;
    const { blockUs, blockJitter = 0, blocksPerUnit = 0 } = definition;
    const shape = this.#shape(kernel as LoadedKernel, launch);
    const { args: given, ...asked } = launch;
    const geometry =
      shape.blocks === product(asked.blocks) ? asked : { ...asked, blocks: [shape.blocks, 1, 1] as const };
    // A Node Buffer's `slice` would not copy.
    const args = given.map((argument) =>
      argument instanceof Uint8Array ? new Uint8Array(argument) : bytesOf(argument),
    );
    const timeUs = checkBlockUs(name, typeof blockUs === "function" ? blockUs(args, geometry) : blockUs);
    const workload = { ...shape, blockUs: timeUs, blockJitter, blocksPerUnit };
    failures.check("launch");

    const number = ++this.#launches;
    this.#last = timeline.submit(this.#lane, workload, ({ isEndless, reason }) => {
      const status = runtime.stoppedStatus?.(device, workload, isEndless) ?? runtime.raises.fault;
      if (!this.#unreported.has(number)) this.#unreported.set(number, failures.error("wait", status, reason));
    });
    try {
      definition.run?.(args, geometry);
    } catch (cause) {
      const detail = `The kernel ${quote(name)} threw ${printable(String(cause))}`;
      this.#unreported.set(
        number,
        Object.assign(failures.error("wait", runtime.raises.fault, detail), { cause }),
      );
    }
  }

  record(): driver.DriverEvent {
    this.#gpu.failures.check("record");
    return this.#marker();
  }

  isIdle(): boolean {
    return this.#marker().isDone();
  }

  wait(): void {
    this.#marker().wait();
  }

  dispose(): void {
    this.#model.dispose?.();
  }

  /** @throws InputError if the device could never run the launch. */
  #shape({ facts }: LoadedKernel, launch: driver.DriverLaunch): Omit<Workload, "blockUs"> {
    const [attribute] = Object.keys(launch.attrs ?? {});
    if (attribute !== undefined && this.#model.shape === undefined) {
      throw new CoremaskError(
        "unsupported-control",
        `This device has no launch attribute ${quote(attribute)}.`,
      );
    }
    const shape = {
      ...(this.#model.shape?.(launch, facts) ?? { blocks: product(launch.blocks), controls: facts }),
      threads: checkInteger("The number of threads in a block", product(launch.threads), 1, MOST_THREADS),
      sharedBytes: checkInteger("sharedBytes", launch.sharedBytes, 0, MOST_SHARED_BYTES),
    };
    const key = JSON.stringify(shape);
    if (key !== this.#checkedShape) this.#gpu.timeline.check(this.#lane, { ...shape, blockUs: 0 });
    this.#checkedShape = key;
    return shape;
  }

  /** A failure is reported by the first wait that covers it, and ever after by that wait's event. */
  #marker(): Marker {
    const { failures, timeline } = this.#gpu;
    const [last, launches, recordedUs] = [this.#last, this.#launches, timeline.nowUs];
    let failure: DriverError | undefined;
    let isReached = false;
    const reachedUs = (): number => {
      if (!isReached) failures.check("wait");
      const atUs = Math.max(recordedUs, last ? timeline.finish(last) : 0);
      if (!isReached) failure = this.#takeFailure(launches);
      isReached = true;
      if (failure !== undefined) throw failure;
      return atUs;
    };
    return {
      reachedUs,
      isDone: () => reachedUs() >= 0,
      wait: reachedUs,
      elapsedUs: (since) => reachedUs() - (since as Marker).reachedUs(),
      dispose() {},
    };
  }

  /** The earliest among the first so many launches. Later ones of those are dropped, as a driver has one status. */
  #takeFailure(launches: number): DriverError | undefined {
    const numbers = [...this.#unreported.keys()].filter((number) => number <= launches).sort((a, b) => a - b);
    const first = this.#unreported.get(numbers[0] ?? 0);
    for (const number of numbers) this.#unreported.delete(number);
    return first;
  }
}
