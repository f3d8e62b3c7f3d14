import { Mask, maskOf, wordsOf } from "../../../model/mask.ts";
import { findFastestSubset } from "../core/layout.ts";
import type { AmdDevice } from "../device.ts";
import { unpairedCus } from "./wgp.ts";

/**
 * The best that dropping bits can make of a mask with whole WGPs: the fastest subset, and of those the smallest.
 * Undefined if a die has no bit. A full mask stays whole, since it is the same as none.
 */
export function fastestSubset(device: AmdDevice, mask: Mask): Mask | undefined {
  if (mask.count() === device.units) return mask;
  const subset = maskOf(findFastestSubset(device, wordsOf(mask)));
  return subset.isEmpty() ? undefined : subset;
}

/** The lowest bits, about `count` of them, that work as they read. */
export function cleanMaskOfCount(device: AmdDevice, count: number): Mask {
  const step = device.dies * (device.wgp ? 2 : 1);
  const width = Math.min(device.units, Math.max(1, Math.round(count / step)) * step);
  return fastestSubset(device, Mask.full(width)) ?? Mask.full(device.units);
}

/**
 * The nearest mask that has no finding. A subset comes first, because it cannot collide with a neighbour's
 * mask. Where no subset will do, the result has about as many CUs.
 */
export function repairMask(device: AmdDevice, mask: Mask): Mask {
  const present = mask.and(Mask.full(device.units));
  const usable = device.wgp ? present.difference(unpairedCus(present)) : present;
  return fastestSubset(device, usable) ?? cleanMaskOfCount(device, present.count() || mask.count());
}
