import { Mask } from "../../../model/mask.ts";
import type { Slice } from "../../../model/slice.ts";
import type { AmdDevice } from "../device.ts";
import { type StreamWords, toStreamWords } from "../rules/stream-words.ts";
import { maskInForce } from "../rules/wgp.ts";
import { formatWordArray } from "../rules/word-array.ts";

/** A planned slice's `controls`. It has no members if neither call would take the mask. */
export type AmdStreamControls = Partial<StreamWords>;

export function controlsOf({ device, mask }: Slice<AmdDevice>): AmdStreamControls {
  const cus = maskInForce(device, mask ?? Mask.full(device.units));
  return cus === null || cus.isEmpty() ? {} : toStreamWords(device, cus);
}

export function describeControls({ hip, hsa }: AmdStreamControls): string[] {
  if (hip === undefined || hsa === undefined) return [];
  return [
    `hipExtStreamCreateWithCUMask, ${hip.length} words: {${formatWordArray(hip, ", ")}}`,
    `hsa_amd_queue_cu_set_mask, ${hsa.length * 32} bits: {${formatWordArray(hsa, ", ")}}`,
  ];
}
