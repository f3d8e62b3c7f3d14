import { inputError } from "../../../base/errors.ts";
import { quote } from "../../../base/text.ts";
import type { GroupSplit } from "../../../core/plan.ts";
import type { DriverModule } from "../../../driver/backend/driver.ts";
import type { Backend, Granted, ModuleSource } from "../../../driver/backend/types.ts";
import { NativeQueue } from "../../../driver/native/queue.node.ts";
import { type Link, type NativeOptions, nativeBackend } from "../../../driver/native/runtime.node.ts";
import { SMS_PER_PAIR } from "../core.ts";
import type { CudaStreamControls } from "../plan/stream-controls.ts";
import {
  type CudaQueueControls,
  type Gpu,
  logicalMask,
  type PriorityRange,
  resolveControls,
} from "./controls.ts";
import { type CudaFacts, describeDevice, descriptionOf } from "./facts.node.ts";

function gpuOf({ facts, attempt }: Link<CudaFacts>): Gpu {
  return {
    whyUndivided: facts.whyUndivided,
    description: () => descriptionOf(facts),
    priorities: () => attempt((session) => session.ask(null, "priorities", {}) as PriorityRange),
    split(asked, flags) {
      // All counts below the least give one split, so they are made one request.
      const least = flags === 0 ? (facts.partitioning?.minPartition ?? 0) : SMS_PER_PAIR;
      const request = { minCount: Math.max(asked, least), flags };
      return { ...request, ...attempt((session) => session.ask(null, "split", request) as GroupSplit) };
    },
  };
}

class CudaQueue extends NativeQueue<CudaFacts> {
  readonly #controls: CudaStreamControls;

  constructor(link: Link<CudaFacts>, controls: CudaStreamControls) {
    const { split, groups, remainder, priority } = controls;
    super(link, { partition: split && [split, { groups, remainder }], priority });
    this.#controls = controls;
  }

  granted(): Granted {
    const { units, priority } = this.ask<{ units: number | null; priority: number }>("granted");
    const { facts } = this.link;
    const mask = logicalMask(this.#controls)?.toHex() ?? null;
    return { units: units ?? facts.units, ...this.#controls, priority, mask, mps: facts.mps };
  }

  override loadModule(source: ModuleSource, options: Readonly<Record<string, unknown>>): DriverModule {
    const [name] = Object.keys(options);
    if (name !== undefined)
      throw inputError("unknown-member", `A CUDA module takes no options, so not ${quote(name)}.`);
    return super.loadModule(source, options);
  }
}

/** NVIDIA GPUs, through the driver alone. A queue is a stream, in a green context if it has a part of the SMs. */
export function cudaBackend(options?: NativeOptions): Backend<CudaQueueControls> {
  return nativeBackend<CudaFacts>(
    {
      name: "cuda",
      // Never the bare libcuda.so, which on a machine with the toolkit can be a stub for linking.
      libraries: () => (process.platform === "win32" ? ["nvcuda.dll"] : ["libcuda.so.1"]),
      describe: describeDevice,
      createQueue: (link, controls, refuse) =>
        new CudaQueue(link, resolveControls(gpuOf(link), controls, refuse)),
    },
    options,
  );
}
