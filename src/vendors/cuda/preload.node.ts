// The variables by which the preloaded library keeps a program on a lease's SMs and under its memory cap.
import { invalidArgument } from "../../base/errors.ts";
import { type Preload, type PreloadedCard, preloadEnvironment } from "../../driver/native/preload.node.ts";
import type { Mask } from "../../model/mask.ts";
import type { CudaDevice } from "./device.ts";
import { controlsOf } from "./plan/stream-controls.ts";

export interface CudaPreloadSlice {
  readonly device: CudaDevice;
  /** Whole parts of the split. Null leaves the SMs alone, as for a whole card or an MPS percentage. */
  readonly mask: Mask | null;
  readonly memoryBytes?: number | null | undefined;
}

const MIB = 2 ** 20;

function cardOf({ device, mask, memoryBytes }: CudaPreloadSlice, fine: boolean): PreloadedCard {
  if (device.uuid === undefined)
    throw invalidArgument(`The preloaded library knows cards by UUID, and this ${device.name} has none.`);
  const { split, groups, remainder } = controlsOf(device, mask, fine);
  return {
    card: device.uuid,
    ...(split !== null && {
      split: `${split.minCount}:${split.flags}`,
      shape: `${split.groups}:${split.groupSize}:${split.remainder}`,
      groups: [...groups, ...(remainder ? ["remainder"] : [])].join(":"),
    }),
    memory: memoryBytes ?? undefined,
  };
}

/** `slices` must have every card of the lease, since a program that uses any other is stopped. */
export function cudaPreloadEnvironment(
  slices: readonly CudaPreloadSlice[],
  preload: Preload,
  fine = false,
): Record<string, string> {
  const cards = slices.map((slice) => cardOf(slice, fine));
  const limits = cards.flatMap(({ card, memory }) => (memory ? [`${card}=${Math.ceil(memory / MIB)}M`] : []));
  return {
    ...preloadEnvironment("COREMASK_CUDA_SLICES", cards, preload),
    // The driver loads this even if a script drops LD_PRELOAD, and the library then stops the program. Profilers set it too.
    CUDA_INJECTION64_PATH: preload.env?.CUDA_INJECTION64_PATH || preload.library,
    // Under MPS, this also refuses what a launch would take, which the library can only count.
    ...(limits.length > 0 && { CUDA_MPS_PINNED_DEVICE_MEM_LIMIT: limits.join(",") }),
  };
}
