import type { Device } from "../../model/device.ts";
import type { DeviceBuffer, DeviceKernel, Queue, WaitOptions } from "./types.ts";

/** Unit ids are below this. */
export const PROBE_BYTES = 4096;

/**
 * A kernel `spin(unsigned char *reached, unsigned long long nanoseconds)`, whose every block is busy for that long
 * by the device's clock, and then sets `reached[id]` for the unit that it ran on. Only a backend with one can prove a plan.
 */
export interface Probe {
  readonly source: string;
  /** How many of its largest blocks a unit holds. Without this, slices of separate processes cannot be timed. */
  fullUnit?(device: Device): { readonly blocks: number; readonly threads: number };
}

/** The probe, loaded for one queue. */
export class LoadedProbe {
  readonly #queue: Queue;
  readonly #kernel: DeviceKernel;
  readonly #reached: DeviceBuffer;

  constructor(queue: Queue, { source }: Probe) {
    this.#queue = queue;
    this.#kernel = queue.loadModule(source).kernel("spin");
    this.#reached = queue.createBuffer(PROBE_BYTES);
  }

  launch(kernel: {
    blocks: number;
    threads?: number | undefined;
    sharedBytes?: number;
    blockUs: number;
  }): void {
    const { blocks, threads, sharedBytes, blockUs } = kernel;
    this.#queue.launch(this.#kernel, {
      blocks,
      threads,
      sharedBytes,
      args: [this.#reached, { u64: Math.round(blockUs * 1000) }],
    });
  }

  /** Ids of the units that the queue's work runs on. */
  async unitsReached(wait: WaitOptions): Promise<number[]> {
    this.#queue.write(this.#reached, new Uint8Array(PROBE_BYTES));
    // More blocks than the whole device holds at once, so that every unit that may take one does.
    this.launch({ blocks: 8 * this.#queue.device.info.units, threads: 512, blockUs: 100 });
    const reached = await this.#queue.read(this.#reached, wait);
    return [...reached.keys()].filter((unit) => reached[unit] !== 0);
  }
}
