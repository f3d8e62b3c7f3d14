import { inputError } from "../../../base/errors.ts";
import { checkInteger, limits } from "../../../base/limits.ts";
import { show } from "../../../base/text.ts";
import { Mask } from "../../../model/mask.ts";

/**
 * The canonical value of `HSA_CU_MASK`: ranges, in order of GPUs, with one set for all GPUs whose masks are equal.
 * @param masks CU masks by GPU index, as numbered after `ROCR_VISIBLE_DEVICES`.
 * @throws InputError for an empty mask, which the variable cannot express.
 */
export function formatHsaCuMask(masks: ReadonlyMap<number, Mask>): string {
  if (typeof masks?.get !== "function") {
    throw inputError("invalid-argument", `Expected a Map from GPU index to Mask, not ${show(masks)}.`);
  }
  const gpusByCus = new Map<string, number[]>();
  for (const [gpu, given] of [...masks].sort(([a], [b]) => a - b)) {
    checkInteger("A GPU index", gpu, 0, limits.devices - 1);
    const mask = Mask.from(given);
    if (mask.isEmpty()) {
      const message = `GPU ${gpu} has an empty mask, which HSA_CU_MASK cannot express. To hide a GPU, use ROCR_VISIBLE_DEVICES.`;
      throw inputError("empty-mask", message, { gpu });
    }
    const cus = mask.toRanges();
    gpusByCus.set(cus, [...(gpusByCus.get(cus) ?? []), gpu]);
  }
  return Array.from(gpusByCus, ([cus, gpus]) => `${Mask.fromIndexes(gpus).toRanges()}:${cus}`).join(";");
}
