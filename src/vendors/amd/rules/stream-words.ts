import { inputError } from "../../../base/errors.ts";
import { idsUpTo, named } from "../../../driver/wording.ts";
import { Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";
import { splitsWgp, unpairedCus, wgpsOfCus } from "./wgp.ts";

/** Unsigned 32-bit words, with bits 0 to 31 in the first, and as many as the GPU needs. */
export interface StreamWords {
  /** For `hipExtStreamCreateWithCUMask`, whose size argument counts words. On RDNA each bit is a WGP. */
  readonly hip: number[];
  /** For `hsa_amd_queue_cu_set_mask`, whose size argument counts bits. Each bit is a CU. */
  readonly hsa: number[];
}

/**
 * A CU mask in HIP's bits, which from ROCm 5.7 on are WGPs where the GPU has them.
 * @throws InputError if the mask is empty, splits a WGP or names a CU that the GPU lacks.
 */
export function toHipBits(device: Pick<AmdDevice, "units" | "wgp">, mask: Mask): Mask {
  const beyond = mask.difference(Mask.full(device.units));
  if (!beyond.isEmpty()) {
    const message = `The mask names ${named("CU", beyond)}, but the GPU has ${idsUpTo("CU", device.units)}.`;
    throw inputError("cu-out-of-range", message);
  }
  if (mask.isEmpty())
    throw inputError("empty-mask", "The mask is empty, and an empty mask restricts nothing.");
  if (!splitsWgp(device, mask)) return device.wgp ? wgpsOfCus(mask) : mask;
  const message = `HIP's bits are pairs of CUs (WGPs) on this GPU, and the mask splits a pair at ${named("CU", unpairedCus(mask))}.`;
  throw inputError("split-wgp", message);
}

export function wordArray(mask: Mask, bits: number): number[] {
  return [...mask.toWords(Math.ceil(bits / 32))];
}

/**
 * A CU mask as the two calls that mask one queue take it.
 * @throws InputError if the mask is empty, splits a WGP or names a CU that the GPU lacks.
 */
export function toStreamWords(device: Pick<AmdDevice, "units" | "wgp">, mask: Mask): StreamWords {
  return {
    hip: wordArray(toHipBits(device, mask), device.wgp ? device.units / 2 : device.units),
    hsa: wordArray(mask, device.units),
  };
}
