import type { Slice } from "../../../model/slice.ts";
import { leastPercentage } from "../core.ts";
import type { CudaDevice } from "../device.ts";
import { smallestSplit, wholeParts } from "../rules/split.ts";
import { PERCENTAGE, VISIBLE_DEVICES } from "../variables.ts";
import { idsOf } from "../visible-devices.ts";

type Slices = readonly Slice<CudaDevice>[];

export function smsOf({ device, mask }: Slice<CudaDevice>, fine: boolean): number {
  return mask === null ? device.units : wholeParts(smallestSplit(device, fine), mask).count();
}

/** A process has one percentage for all its GPUs, so its largest slice decides. Undefined if it needs no limit. */
export function percentageOf(slices: Slices, fine: boolean): number | undefined {
  if (slices.some(({ mask }) => mask === null)) return undefined;
  const percentages = slices.flatMap((slice) => {
    const sms = smsOf(slice, fine);
    return sms > 0 ? [leastPercentage(slice.device.units, sms)] : [];
  });
  return percentages.length > 0 ? Math.max(...percentages) : undefined;
}

export function environmentOf(
  slices: Slices,
  devices: readonly CudaDevice[],
  fine: boolean,
): Record<string, string> {
  const percentage = percentageOf(slices, fine);
  return {
    ...(devices.length > 1 && { [VISIBLE_DEVICES]: idsOf(slices, devices).join(",") }),
    ...(percentage !== undefined && { [PERCENTAGE]: String(percentage) }),
  };
}
