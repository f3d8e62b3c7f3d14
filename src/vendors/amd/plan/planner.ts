import type { Planner } from "../../../driver/planner.ts";
import { wordsOf } from "../../../model/mask.ts";
import { amdModel } from "../core/layout.ts";
import type { AmdDevice } from "../device.ts";
import { checkMask } from "../rules/check-mask.ts";
import { formatHsaCuMask } from "../rules/hsa-format.ts";
import { drawBits, layOutMask } from "../rules/layout.ts";
import { maskInForce } from "../rules/wgp.ts";
import { HSA_CU_MASK, ROCR_DEVICES } from "../variables.ts";
import { review } from "./review.ts";
import { type AmdStreamControls, controlsOf, describeControls } from "./stream-controls.ts";

export const amdPlanner: Planner<AmdDevice, AmdStreamControls> = {
  isDivisible: true,

  model: (device, taken) => amdModel(device, wordsOf(taken)),

  capacity: (device) => layOutMask(device, null).unmaskedUnits,

  masks: {
    weigh: (device, mask) => ({
      effectiveUnits: layOutMask(device, maskInForce(device, mask)).effectiveUnits,
      diagnostics: checkMask(device, mask),
    }),
    draw: drawBits,
  },

  environment(slices, gpuCount) {
    // The mask counts GPUs after ROCR_VISIBLE_DEVICES has renumbered them.
    const masks = new Map(
      slices.flatMap(({ mask }, index) => (mask === null ? [] : [[index, mask] as const])),
    );
    return {
      ...(gpuCount > 1 && { [ROCR_DEVICES]: slices.map(({ gpu }) => gpu).join(",") }),
      ...(masks.size > 0 && { [HSA_CU_MASK]: formatHsaCuMask(masks) }),
    };
  },

  streamControls: controlsOf,
  describeControls,
  review,
};
