// The runtime's launch path never reads a core limit, so only a small enough blockDim keeps a kernel within one.
import { CoremaskError, InputError } from "../../../base/errors.ts";
import { counted, listed } from "../../../base/text.ts";
import { MAX_BLOCK_DIM } from "../core.ts";
import type { Cores, Family, KernelType } from "../device.ts";
import {
  CORE_NOUNS,
  coresOf,
  type Engine,
  engineOf,
  takesBothEngines,
  usesEngines,
} from "../rules/families.ts";
import { blockDimError } from "../rules/findings.ts";
import type { LaunchSettings } from "./controls.ts";

export type KernelFacts = {
  readonly kernelType: KernelType;
  /** The cores of each kind that one block of a mix kernel takes, where the runtime says. */
  readonly coresPerBlock: { readonly aic: number; readonly aiv: number } | null;
};

/** The engines that a kernel runs on, and how many of its blocks `cores` hold at once. */
function roomIn(
  cores: Cores,
  { kernelType, coresPerBlock }: KernelFacts,
  barrier: boolean,
): { engines: Engine[]; blocks: number } {
  if (usesEngines(cores.family, kernelType) && !barrier) {
    return { engines: ["aic", "aiv"], blocks: cores.units + cores.vectorCores };
  }
  if (coresPerBlock !== null) {
    const engines = (["aic", "aiv"] as const).filter((engine) => coresPerBlock[engine] > 0);
    const blocks = Math.min(
      ...engines.map((engine) => Math.floor(coresOf(cores, engine) / coresPerBlock[engine])),
    );
    return { engines, blocks };
  }
  const engine = engineOf(cores.family, kernelType);
  return { engines: [engine], blocks: coresOf(cores, engine) };
}

/** The runtime's ratio has the AI cores in bits 16 to 31, and the vector cores below them. */
export function coresPerBlock(
  family: Family,
  kernelType: KernelType,
  ratio: number | null,
): KernelFacts["coresPerBlock"] {
  if (!ratio || !takesBothEngines(family, kernelType)) return null;
  return Object.freeze({ aic: ratio >>> 16, aiv: ratio & 0xffff });
}

/**
 * The blockDim to launch. A queue that has all the cores that the kernel can use confines nothing, so its blocks may
 * run in waves, unless they wait for each other.
 */
export function admitBlocks(
  blocks: number,
  kernel: KernelFacts,
  { barrier, clamp }: LaunchSettings,
  limit: Cores,
  device: Cores,
): number {
  const room = roomIn(limit, kernel, barrier);
  const isConfined = room.blocks < roomIn(device, kernel, barrier).blocks;
  const most = Math.min(isConfined || barrier ? room.blocks : MAX_BLOCK_DIM, MAX_BLOCK_DIM);
  if (blocks <= most) return blocks;
  if (clamp && most > 0) return most;
  if (most === MAX_BLOCK_DIM) throw new InputError([blockDimError(BigInt(blocks))]);
  const cores = listed(room.engines.map((engine) => counted(coresOf(limit, engine), CORE_NOUNS[engine])));
  const fate = isConfined
    ? `would spread past the queue's limit of ${cores}`
    : `with a barrier would hang on ${cores}`;
  const cure =
    most === 0
      ? "Raise the limit."
      : `Launch at most ${most}, or set clamp: true if the kernel divides its work by the number of blocks.`;
  throw new CoremaskError(
    isConfined ? "blocks-over-limit" : "barrier-hang",
    `A launch of ${counted(blocks, "block")} ${fate}. ${cure}`,
  );
}
