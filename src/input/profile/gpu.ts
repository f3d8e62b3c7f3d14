// The GPU that a trace was recorded on, and how many blocks it holds at once.
import { type Diagnostic, info, warning } from "../../base/diagnostic.ts";
import { InputError, inputError } from "../../base/errors.ts";
import { printable, quote } from "../../base/text.ts";
import { blocksThatFit, type UnitRoom } from "../../driver/simulator.ts";
import type { Device } from "../../model/device.ts";
import type { AmdDevice } from "../../vendors/amd/device.ts";
import type { CudaDevice } from "../../vendors/cuda/device.ts";
import { architectureOf } from "../../vendors/cuda/devices/catalogue.ts";
import { catalogue, checkDevice, lookUpDevice } from "../../vendors/devices.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { type JsonObject, nameOf, wholeNumber } from "./recording.ts";

export interface Gpu {
  readonly device: CudaDevice | AmdDevice;
  readonly room: UnitRoom;
  readonly effectiveUnits: number;
  readonly isInCatalogue: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

// NVIDIA's figures are those of cuda_occupancy.h, CUDA 12.9.
const REGISTERS_PER_QUARTER = 16 * 1024;
const REGISTER_GRAIN = 256;
const EARLIEST_CAPABILITY = 7;
/** Where a trace does not say. */
const ASSUMED_MEMORY_BYTES = 2 ** 34;
const MOST_CUS_PER_ARRAY = 16;

/** How many of `total` things the taker at `index` gets, when they are dealt in turn. */
const shareOf = (total: number, takers: number, index: number) => Math.ceil((total - index) / takers);

export function gpuOf(device: Device, isInCatalogue = true, diagnostics: readonly Diagnostic[] = []): Gpu {
  const vendor = vendorOf(device);
  if (vendor.id !== "cuda" && vendor.id !== "amd") {
    const message = `Traces can be imported from NVIDIA and AMD GPUs, and ${quote(device.name)} is neither.`;
    throw inputError("unsupported-device", message);
  }
  const room = vendor.simulator({}).stepTraits(device).room as UnitRoom;
  const effectiveUnits = vendor.planner({}).capacity(device);
  return { device: device as Gpu["device"], room, effectiveUnits, isInCatalogue, diagnostics };
}

/** What `deviceProperties` say, in the terms of a description. */
interface Reported {
  readonly title: string;
  readonly vendor: "cuda" | "amd";
  readonly units: number;
  /** The compute capability, or the first two parts of a gfx version: "9.0", "9.4". */
  readonly architecture: string;
  readonly memoryBytes: number;
  readonly waveSize: number;
}

function reportedBy(properties: JsonObject): Reported | undefined {
  const figure = (name: string) => wholeNumber(properties[name]) || undefined;
  const [title, processors, waveSize] = [nameOf(properties), figure("numSms"), figure("warpSize") ?? 32];
  if (processors === undefined) return undefined;
  const isAmd =
    waveSize === 64 || "maxSharedMemoryPerMultiProcessor" in properties || /AMD|Radeon/.test(title);
  return {
    title,
    vendor: isAmd ? "amd" : "cuda",
    // On RDNA, HIP counts pairs of CUs.
    units: (isAmd && waveSize === 32 ? 2 : 1) * processors,
    architecture: `${figure("computeMajor") ?? 0}.${figure("computeMinor") ?? 0}`,
    memoryBytes: figure("totalGlobalMem") ?? ASSUMED_MEMORY_BYTES,
    waveSize,
  };
}

/** The catalogue's devices of the same vendor and architecture, the nearest in memory first. */
function relativesOf({ vendor, architecture, memoryBytes }: Reported): Gpu["device"][] {
  const distance = (device: Device) => Math.abs((device.memoryBytes ?? 0) - memoryBytes);
  const architectureOfDevice = (device: Gpu["device"]) =>
    device.vendor === "cuda" ? device.computeCapability : device.gfx?.replace(/^gfx(\d+)(\w)\w$/, "$1.$2");
  return catalogue()
    .map(({ device }) => device as Gpu["device"])
    .filter((device) => device.vendor === vendor && architectureOfDevice(device) === architecture)
    .sort((a, b) => distance(a) - distance(b));
}

/** Descriptions that the card may have, the likeliest first. A trace does not show an AMD card's dies and engines. */
function descriptionsOf(reported: Reported): object[] {
  const { title, vendor, units, architecture, memoryBytes, waveSize } = reported;
  const name =
    title
      .toLowerCase()
      .replace(/[^a-z0-9.]+/g, "-")
      .replace(/^-|-$/g, "")
      .slice(0, 60) || "traced-gpu";
  const common = {
    vendor,
    name: lookUpDevice(name) ? `traced-${name}` : name,
    ...(title.trim() && { title: printable(title).slice(0, 100) }),
    units,
    memoryBytes,
  };
  if (vendor === "cuda") {
    const computeCapability =
      Number(architecture) < EARLIEST_CAPABILITY ? EARLIEST_CAPABILITY.toFixed(1) : architecture;
    const figures = {
      ...common,
      units: units - (units % 2),
      computeCapability,
      ...architectureOf(computeCapability),
    };
    return [figures, { ...figures, minPartition: 2, alignment: 2 }];
  }
  const wgp = waveSize === 32;
  const arraysPerEngine = wgp ? 2 : 1;
  const layouts = (relativesOf(reported) as AmdDevice[])
    .sort((a, b) => Math.abs(a.units - units) - Math.abs(b.units - units))
    .map(({ dies, enginesPerDie }) => ({ dies, enginesPerDie }));
  const plain = [1, 2, 4, 8].map((dies) => ({
    dies,
    enginesPerDie: Math.ceil(units / dies / arraysPerEngine / MOST_CUS_PER_ARRAY),
  }));
  return [...layouts, ...plain].map((layout) => ({ ...common, ...layout, arraysPerEngine, wgp, waveSize }));
}

function describe(reported: Reported): Device | undefined {
  for (const description of descriptionsOf(reported)) {
    try {
      return checkDevice(description);
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
    }
  }
  return undefined;
}

/** ROCm numbers a kernel's GPU by its node, which counts the CPUs too, and its list of devices does not. */
function propertiesOf(devices: readonly JsonObject[], index: number): JsonObject {
  const isRocm = devices.some((properties) => reportedBy(properties)?.vendor === "amd");
  const size = (properties: JsonObject) => reportedBy(properties)?.units ?? 0;
  if (isRocm) return devices.reduce((largest, other) => (size(other) > size(largest) ? other : largest));
  return devices.find(({ id }, position) => (id ?? position) === index) ?? {};
}

/** @param index The GPU's number in the trace. */
export function identifyGpu(devices: readonly JsonObject[], index: number): Gpu {
  const properties = propertiesOf(devices, index);
  const [title, reported] = [nameOf(properties), reportedBy(properties)];
  const named = lookUpDevice(title);
  const needed = (reason: string) =>
    inputError("device-needed", `${reason} Name the GPU that it was recorded on, as in --device h100.`);
  if (reported === undefined) {
    if (named !== undefined) return gpuOf(named);
    throw needed(
      title === ""
        ? `The trace does not describe GPU ${index}.`
        : `The trace's GPU, ${quote(title)}, is not in the catalogue.`,
    );
  }
  const sizes = new Set(devices.map((other) => reportedBy(other)?.units));
  const doubts =
    reported.vendor === "amd" && sizes.size > 1
      ? [
          warning(
            "gpu-assumed",
            `The host had unlike GPUs, and ROCm does not say which one ran. The largest, ${quote(title)}, is taken. --device names another.`,
          ),
        ]
      : [];
  const candidates = relativesOf(reported).filter(({ units }) => units === reported.units);
  if (candidates.some((device) => device === named)) return gpuOf(named as Device, true, doubts);
  const subject = `The trace's GPU, ${quote(title)} with ${reported.units} units,`;
  const [match] = candidates;
  if (match !== undefined) {
    const message = `${subject} is taken as ${match.name}, which has the same architecture and units.`;
    return gpuOf(match, true, [...doubts, info("similar-gpu", message)]);
  }
  const described = describe(reported);
  if (described === undefined)
    throw needed(`${subject} is not in the catalogue, and its figures describe no card.`);
  const guessed =
    reported.vendor === "amd"
      ? "its dies and engines, so check them before you use a mask, nor its bandwidth"
      : "its bandwidth";
  const message = `${subject} is not in the catalogue, so the scenario describes it from the trace. That does not give ${guessed}: add memoryBytesPerSecond.`;
  return gpuOf(described, false, [...doubts, warning("unknown-gpu", message)]);
}

/** The blocks that fit on an SM by their registers, where that is the limit. A ROCm trace has none. */
export function registerLimit(
  { device, room }: Gpu,
  threads: number,
  sharedBytes: number,
  registers: number,
): number | undefined {
  if (device.vendor !== "cuda") return undefined;
  // A warp's registers all lie in one quarter of the SM.
  const warpRegisters = Math.ceil((registers * room.waveThreads) / REGISTER_GRAIN) * REGISTER_GRAIN;
  const blocks = Math.floor(
    (4 * Math.floor(REGISTERS_PER_QUARTER / warpRegisters)) / Math.ceil(threads / room.waveThreads),
  );
  return blocks < blocksThatFit(room, { threads, sharedBytes }) ? Math.max(1, blocks) : undefined;
}

/** AMD deals blocks to dies and engines in turn, whatever their size, so the smallest engine can need a wave more. */
export function wavesOf({ device }: Gpu, blocks: number, blocksPerUnit: number): number {
  if (device.vendor === "cuda") return Math.ceil(blocks / (device.units * blocksPerUnit));
  const { units, dies, enginesPerDie, wgp } = device;
  const granule = wgp ? 2 : 1;
  const waves = Array.from({ length: enginesPerDie }, (_, engine) => {
    const cus = granule * shareOf(units / dies / granule, enginesPerDie, engine);
    return Math.ceil(shareOf(shareOf(blocks, dies, 0), enginesPerDie, engine) / (cus * blocksPerUnit));
  });
  return Math.max(...waves);
}
