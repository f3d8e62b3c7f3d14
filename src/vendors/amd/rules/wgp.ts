// From gfx10 on, CUs 2k and 2k+1 make up work-group processor (WGP) k.

import { limits } from "../../../base/limits.ts";
import { Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";

const LAST_WGP = limits.maskBits / 2 - 1;

/** The CUs of a mask whose partners it lacks. */
export function unpairedCus(cus: Mask): Mask {
  return Mask.fromIndexes([...cus].filter((cu) => !cus.has(cu ^ 1)));
}

/** Whether the runtime would refuse the mask whole. */
export function splitsWgp(device: { readonly wgp: boolean }, cus: Mask): boolean {
  return device.wgp && !unpairedCus(cus).isEmpty();
}

/** The mask's CUs that the GPU has. Null for no mask, and for one that the runtime drops. */
export function maskInForce(device: Pick<AmdDevice, "units" | "wgp">, mask: Mask | null): Mask | null {
  const present = mask?.and(Mask.full(device.units));
  return present === undefined || splitsWgp(device, present) ? null : present;
}

/** Each WGP of which the mask has a CU. */
export function wgpsOfCus(cus: Mask): Mask {
  return Mask.fromIndexes(Array.from(cus, (cu) => cu >> 1));
}

/** WGPs too high for a mask of CUs count as the highest that fits, which is beyond every GPU too. */
export function cusOfWgps(wgps: Mask): Mask {
  const firsts = Array.from(wgps, (wgp) => 2 * Math.min(wgp, LAST_WGP));
  return Mask.fromIndexes(firsts.flatMap((cu) => [cu, cu + 1]));
}
