import type { VisibleGpu } from "../visible-devices.ts";

export interface Misnumbering {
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
