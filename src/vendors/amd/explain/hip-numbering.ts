import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { named } from "../../../driver/wording.ts";
import { Mask } from "../../../model/mask.ts";
import type { HsaInspection } from "../rules/hsa-cu-mask.ts";
import { HSA_CU_MASK, type Settings } from "../variables.ts";
import { hipListVariable, type VisibleGpu } from "../visible-devices.ts";

interface Misnumbering {
  /** True if the ids make sense as HIP's device numbers. Otherwise they only all name hidden GPUs. */
  readonly isByHipIndex: boolean;
  /** For each id in the mask, the GPU that was probably meant. */
  readonly meant: ReadonlyMap<number, number>;
}

/** Notices masks that miss the GPUs that HIP uses. `masked` is in rising order. */
export function findMisnumbering(
  masked: readonly number[],
  gpus: readonly VisibleGpu[],
): Misnumbering | undefined {
  const hipGpus: number[] = [];
  for (const { index, hipIndex } of gpus) if (hipIndex !== null) hipGpus[hipIndex] = index;
  const isHidden = (gpu: number) => !hipGpus.includes(gpu);
  const asHipIndexes = masked.filter((id) => id < hipGpus.length);
  const isByHipIndex =
    asHipIndexes.some(isHidden) &&
    asHipIndexes.some((id) => !masked.includes(hipGpus[id] as number)) &&
    masked.every((id) => id < hipGpus.length || isHidden(id));
  if (isByHipIndex)
    return { isByHipIndex, meant: new Map(asHipIndexes.map((id) => [id, hipGpus[id] as number])) };
  if (masked.length === 0 || hipGpus.length === 0 || !masked.every(isHidden)) return undefined;
  const inOrder = masked.slice(0, hipGpus.length).map((id, rank) => [id, hipGpus[rank] as number] as const);
  return { isByHipIndex, meant: new Map(inOrder) };
}

export function numberingFindings(
  hsa: HsaInspection,
  settings: Settings,
  gpus: readonly VisibleGpu[],
): Diagnostic[] {
  const masked = Mask.fromIndexes(hsa.sets.flatMap((set) => set.gpus));
  const misnumbering = findMisnumbering([...masked], gpus);
  if (misnumbering === undefined) return [];
  const list = hipListVariable(settings);
  const hidden = Mask.fromIndexes([...masked].filter((gpu) => gpus[gpu]?.hipIndex === null));
  const unmasked = Mask.fromIndexes(misnumbering.meant.values()).difference(masked);
  const effect = `The mask is for ${named("GPU", hidden)}, which ${list} hides, and misses ${named("GPU", unmasked)}, which HIP uses.`;
  const details = {
    variable: HSA_CU_MASK,
    span: hsa.sets.find((set) => set.gpus.some((gpu) => hidden.has(gpu)))?.gpuSpan,
  };
  return misnumbering.isByHipIndex
    ? [
        error(
          "numbered-by-hip-index",
          `${effect} Only ROCR_VISIBLE_DEVICES renumbers GPUs for ${HSA_CU_MASK}.`,
          details,
        ),
      ]
    : [warning("mask-on-hidden-gpu", effect, details)];
}
