// The GPU that a trace was recorded on, and how many blocks it holds at once.
import { type Diagnostic, info, warning } from "../base/diagnostic.ts";
import { inputError } from "../base/errors.ts";
import { quote } from "../base/text.ts";
import type { Device } from "../device/device.ts";
import { catalogue, lookUpDevice } from "../vendors/devices.ts";
import { type JsonObject, nameOf, wholeNumber } from "./recording.ts";

export interface Gpu {
  readonly vendor: "cuda" | "amd";
  readonly units: number;
  readonly dies: number;
  /** The units of each shader engine of a die, the larger first. One entry where blocks go to any unit. */
  readonly engines: readonly number[];
  /** The compute capability, or the first two parts of a gfx version: "9.0", "9.4". */
  readonly architecture: string;
  readonly threadsPerUnit: number;
  readonly warpThreads: number;
  readonly sharedBytesPerUnit: number;
}

export interface IdentifiedGpu {
  readonly gpu: Gpu;
  readonly device: string | null;
  readonly diagnostics: readonly Diagnostic[];
}

/** The members of a description that occupancy depends on. */
interface Described extends Device {
  readonly computeCapability?: string;
  readonly threadsPerSm?: number;
  readonly sharedBytesPerSm?: number;
  readonly gfx?: string;
  readonly dies?: number;
  readonly enginesPerDie?: number;
  readonly wgp?: boolean;
  readonly waveSize?: number;
  readonly wavesPerCu?: number;
  readonly ldsBytes?: number;
}

const MOST_THREADS = 2048;
const DEFAULT_SHARED_BYTES = 64 * 1024;
// NVIDIA's figures are those of cuda_occupancy.h, CUDA 12.9.
const REGISTERS_PER_QUARTER = 16 * 1024;
const REGISTER_GRAIN = 256;
const BLOCKS_PER_SM: Readonly<Record<string, number>> = {
  "7.5": 16,
  "8.6": 16,
  "8.7": 16,
  "8.9": 24,
  "10.1": 24,
  "12.0": 24,
  "12.1": 24,
};

const roundUp = (value: number, grain: number) => Math.ceil(value / grain) * grain;
/** How many of `total` things the taker at `index` gets, when they are dealt in turn. */
const shareOf = (total: number, takers: number, index: number) => Math.ceil((total - index) / takers);

function describedGpu(device: Described): Gpu | undefined {
  const { vendor, units, dies = 1, enginesPerDie = 1, waveSize = 32, wavesPerCu = 32 } = device;
  const granule = device.wgp ? 2 : 1;
  if (vendor !== "cuda" && vendor !== "amd") return undefined;
  return {
    vendor,
    units,
    dies,
    engines: Array.from(
      { length: enginesPerDie },
      (_, engine) => granule * shareOf(units / dies / granule, enginesPerDie, engine),
    ),
    architecture: device.computeCapability ?? device.gfx?.replace(/^gfx(\d+)(\w)\w$/, "$1.$2") ?? "",
    threadsPerUnit: device.threadsPerSm ?? Math.min(MOST_THREADS, waveSize * wavesPerCu),
    warpThreads: waveSize,
    sharedBytesPerUnit: device.sharedBytesPerSm ?? device.ldsBytes ?? DEFAULT_SHARED_BYTES,
  };
}

function tracedGpu(properties: JsonObject): Gpu | undefined {
  const figure = (name: string) => wholeNumber(properties[name]) || undefined;
  const processors = figure("numSms");
  if (processors === undefined) return undefined;
  const warpThreads = figure("warpSize") ?? 32;
  const isAmd =
    warpThreads === 64 ||
    "maxSharedMemoryPerMultiProcessor" in properties ||
    /AMD|Radeon/.test(nameOf(properties));
  // On RDNA, HIP counts pairs of CUs.
  const granule = isAmd && warpThreads === 32 ? 2 : 1;
  return {
    vendor: isAmd ? "amd" : "cuda",
    units: granule * processors,
    dies: 1,
    engines: [granule * processors],
    architecture: `${figure("computeMajor") ?? 0}.${figure("computeMinor") ?? 0}`,
    threadsPerUnit: Math.min(MOST_THREADS, (figure("maxThreadsPerMultiprocessor") ?? MOST_THREADS) / granule),
    warpThreads,
    // On AMD one block may take all of a CU's LDS.
    sharedBytesPerUnit:
      figure(isAmd ? "sharedMemPerBlock" : "sharedMemPerMultiprocessor") ?? DEFAULT_SHARED_BYTES,
  };
}

/** The catalogue's devices with the same architecture and units, the nearest in memory first. */
function lookalikes(gpu: Gpu, memoryBytes: number): Device[] {
  const distance = (device: Device) => Math.abs((device.memoryBytes ?? 0) - memoryBytes);
  return catalogue()
    .map(({ device }) => device)
    .filter(({ vendor, units }) => vendor === gpu.vendor && units === gpu.units)
    .filter((device) => describedGpu(device)?.architecture === gpu.architecture)
    .sort((a, b) => distance(a) - distance(b));
}

export function namedGpu(device: Device): IdentifiedGpu {
  const gpu = describedGpu(device);
  if (gpu !== undefined) return { gpu, device: device.name, diagnostics: [] };
  const message = `Traces can be imported from NVIDIA and AMD GPUs, and ${quote(device.name)} is neither.`;
  throw inputError("unsupported-device", message);
}

/** @param index The GPU's number in the trace. */
export function identifyGpu(devices: readonly JsonObject[], index: number): IdentifiedGpu {
  const properties = devices.find(({ id }, position) => (id ?? position) === index) ?? {};
  const traced = tracedGpu(properties);
  if (traced === undefined) {
    throw inputError(
      "device-needed",
      `The trace has no deviceProperties for GPU ${index}. Name the GPU that it was recorded on, as in --device h100.`,
    );
  }
  const title = nameOf(properties);
  const candidates = lookalikes(traced, wholeNumber(properties.totalGlobalMem) ?? 0);
  const named = lookUpDevice(title);
  const match = candidates.find((device) => device === named) ?? candidates[0];
  const subject = `The trace's GPU, ${quote(title)} with ${traced.units} units,`;
  if (match === undefined) {
    const message = `${subject} is not in the catalogue. Block times come from its own figures; give the scenario a device.`;
    return { gpu: traced, device: null, diagnostics: [warning("unknown-gpu", message)] };
  }
  const message = `${subject} is taken as ${match.name}, which has the same architecture and units.`;
  return { ...namedGpu(match), diagnostics: match === named ? [] : [info("similar-gpu", message)] };
}

export interface Occupancy {
  /** Blocks that fit on one unit. 0 if none does. */
  readonly blocks: number;
  readonly isLimitedByRegisters: boolean;
}

export function occupancyOf(gpu: Gpu, threads: number, sharedBytes: number, registers: number): Occupancy {
  const warps = Math.ceil(threads / gpu.warpThreads);
  const byThreads = Math.floor(gpu.threadsPerUnit / gpu.warpThreads / warps);
  if (gpu.vendor === "amd") {
    const blocks = Math.min(byThreads, Math.floor(gpu.sharedBytesPerUnit / sharedBytes));
    return { blocks, isLimitedByRegisters: false };
  }
  // From Ampere on, the system takes 1 KiB of shared memory in each block.
  const takenBytes =
    Number(gpu.architecture) >= 8 ? roundUp(sharedBytes + 1024, 128) : roundUp(sharedBytes, 256);
  const byShared = Math.floor(gpu.sharedBytesPerUnit / takenBytes);
  const others = Math.min(byThreads, byShared, BLOCKS_PER_SM[gpu.architecture] ?? 32);
  // A warp's registers all lie in one quarter of the SM.
  const warpsPerQuarter = Math.floor(
    REGISTERS_PER_QUARTER / roundUp(registers * gpu.warpThreads, REGISTER_GRAIN),
  );
  const byRegisters = Math.floor((4 * warpsPerQuarter) / warps);
  return { blocks: Math.min(others, byRegisters), isLimitedByRegisters: byRegisters < others };
}

/** AMD deals blocks to dies and engines in turn, whatever their size, so the smallest engine can need a wave more. */
export function wavesOf({ dies, engines }: Gpu, blocks: number, blocksPerUnit: number): number {
  const onDie = shareOf(blocks, dies, 0);
  return Math.max(
    ...engines.map((units, engine) =>
      Math.ceil(shareOf(onDie, engines.length, engine) / (units * blocksPerUnit)),
    ),
  );
}
