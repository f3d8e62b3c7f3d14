// The variables by which the preloaded library keeps a program on a lease's SMs and under its memory cap.
import type { PlacedSlice } from "../../driver/launcher.ts";
import { type Preload, type PreloadedCard, preloadEnvironment } from "../../driver/preload.ts";
import { Mask } from "../../model/mask.ts";
import type { CudaDevice } from "./device.ts";
import { controlsOf } from "./plan/stream-controls.ts";

export const SLICES = "COREMASK_CUDA_SLICES";

type Slice = Pick<PlacedSlice<CudaDevice>, "device" | "mask" | "units" | "memoryBytes">;

const MIB = 2 ** 20;

/** A whole card needs no green context. */
export const hasOwnSms = ({ device, mask, units }: Slice): boolean => mask !== null && units < device.units;

function cardOf(slice: Slice): PreloadedCard {
  const { device, mask, memoryBytes } = slice;
  const { split, groups, remainder } = controlsOf(
    device,
    hasOwnSms(slice) ? Mask.parse(String(mask)) : null,
    false,
  );
  return {
    card: device.uuid,
    ...(split !== null && {
      split: `${split.minCount}:${split.flags}`,
      shape: `${split.groups}:${split.groupSize}:${split.remainder}`,
      groups: [...groups, ...(remainder ? ["remainder"] : [])].join(":"),
    }),
    memory: memoryBytes,
  };
}

/** Under MPS, this holds each process to the cap. It also refuses what a launch would take, which the library can only count. */
export function processLimits(slices: readonly Slice[]): Record<string, string> {
  const limits = slices.flatMap(({ device, memoryBytes }, index) =>
    memoryBytes ? [`${device.uuid ?? index}=${Math.ceil(memoryBytes / MIB)}M`] : [],
  );
  return limits.length > 0 ? { CUDA_MPS_PINNED_DEVICE_MEM_LIMIT: limits.join(",") } : {};
}

/** `slices` must have every card of the lease, since a program that uses any other is stopped. */
export function cudaPreload(slices: readonly Slice[], preload: Preload): Record<string, string> {
  if (!slices.some((slice) => hasOwnSms(slice) || slice.memoryBytes)) return {};
  return {
    ...preloadEnvironment(SLICES, slices.map(cardOf), preload),
    // The driver loads this even if a script drops LD_PRELOAD, and the library then stops the program. Profilers set it too.
    CUDA_INJECTION64_PATH: preload.env?.CUDA_INJECTION64_PATH || preload.library,
    ...processLimits(slices),
  };
}
