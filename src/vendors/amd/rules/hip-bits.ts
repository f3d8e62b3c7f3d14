// The bits of HIP's masks, which on some GPUs are CUs and on others WGPs.
import type { Diagnostic } from "../../../base/diagnostic.ts";
import type { Mask } from "../../../model/mask.ts";
import { surplusFindings } from "./check-mask.ts";
import { cusOfWgps, wgpsOfCus } from "./wgp.ts";

/** One GPU as HIP sees it. */
export interface HipGpu {
  /** Real CUs, also in WGP mode. */
  readonly cus: number;
  readonly wgpMode: boolean;
  /** In WGP mode, from ROCm 5.7 on. */
  readonly bitsAreWgps: boolean;
}

export const hipBitCount = ({ cus, bitsAreWgps }: HipGpu): number => (bitsAreWgps ? cus >> 1 : cus);

export const cusOfHipBits = (bits: Mask, { bitsAreWgps }: HipGpu): Mask =>
  bitsAreWgps ? cusOfWgps(bits) : bits;

export const hipBitsOfCus = (cus: Mask, { bitsAreWgps }: HipGpu): Mask =>
  bitsAreWgps ? wgpsOfCus(cus) : cus;

export function hipSurplusFindings(bits: Mask, gpu: HipGpu): Diagnostic[] {
  return surplusFindings(bits, hipBitCount(gpu), gpu.bitsAreWgps ? "WGP" : "CU");
}
