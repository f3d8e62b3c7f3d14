import { is } from "valibot";
import { inputError } from "../../../base/errors.ts";
import { quote } from "../../../base/text.ts";
import type { GroupSplit } from "../../../core/plan.ts";
import type { DriverDeviceInfo, DriverModule } from "../../../driver/backend/driver.ts";
import type { Backend, Granted, ModuleSource } from "../../../driver/backend/types.ts";
import { NativeQueue } from "../../../driver/native/queue.node.ts";
import { type Link, type NativeOptions, nativeBackend } from "../../../driver/native/runtime.node.ts";
import { SMS_PER_PAIR } from "../core.ts";
import type { CudaDevice } from "../device.ts";
import { describeCard } from "../devices/reported-card.ts";
import { cudaDeviceSchema } from "../devices/schema.ts";
import type { CudaStreamControls } from "../plan/stream-controls.ts";
import {
  type CudaQueueControls,
  type Gpu,
  logicalMask,
  type PriorityRange,
  resolveControls,
} from "./controls.ts";

type Figures =
  "units" | "computeCapability" | "threadsPerSm" | "blocksPerSm" | "sharedBytesPerSm" | "memoryBytes";

/** As `native/src/cuda/facts.rs` lists a device. */
export interface CudaFacts extends Pick<CudaDevice, Figures> {
  readonly name: string;
  /** 32 hexadecimal digits. */
  readonly uuid: string;
  /** That of the MIG instance, or else the card's again. Null before CUDA 11.4. */
  readonly instanceUuid: string | null;
  /** The driver's CUDA, such as 13010 for 13.1. */
  readonly version: number;
  readonly pci: string;
  /** Whether this process is a client of an MPS daemon. Null if the driver cannot tell. */
  readonly mps: boolean | null;
  /** Null where there are no green contexts, and then `whyUndivided` is the reason. */
  readonly partitioning: Required<Pick<CudaDevice, "minPartition" | "alignment" | "smallestGroups">> | null;
  readonly whyUndivided: string | null;
}

const dashed = (prefix: string, digits: string): string =>
  digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, `${prefix}-$1-$2-$3-$4-`);

/** A card without green contexts is described too, since MPS percentages divide it. */
export function descriptionOf(facts: CudaFacts): CudaDevice | null {
  const {
    name,
    uuid,
    instanceUuid,
    pci,
    version,
    mps: _mps,
    whyUndivided: _why,
    partitioning,
    ...figures
  } = facts;
  const own = instanceUuid ?? uuid;
  // The instances of a card share its address, so that must not identify one.
  const identity =
    own !== uuid || name.includes(" MIG ")
      ? { uuid: instanceUuid ? dashed("MIG", own) : undefined, migOf: dashed("GPU", uuid) }
      : { uuid: dashed("GPU", uuid), pci };
  const cudaVersion = Math.floor(version / 1000) + (version % 1000) / 100;
  const device = describeCard({
    title: name,
    ...figures,
    ...(partitioning ?? { greenContexts: false }),
    ...identity,
    cudaVersion,
  });
  return is(cudaDeviceSchema(), device) ? device : null;
}

export function describeDevice(facts: CudaFacts): DriverDeviceInfo {
  // A plan names these four even for a stream on the whole GPU, which every driver can make.
  const planned = ["split", "groups", "remainder", "priority"];
  return {
    name: facts.name,
    units: facts.units,
    description: descriptionOf(facts),
    isSimulated: false,
    controls: facts.partitioning === null ? planned : [...planned, "mask", "granularity"],
    changeableControls: [],
    moduleFormats: ["ptx", "cubin", "fatbin"],
  };
}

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
