import { info } from "../../../base/diagnostic.ts";
import { amdModel } from "../../../core/plan.ts";
import { Mask, wordsOf } from "../../../mask/mask.ts";
import type { Planner } from "../../planner.ts";
import type { AmdDevice } from "../device.ts";
import { checkMask } from "../rules/check-mask.ts";
import { formatHsaCuMask } from "../rules/hsa-format.ts";
import { drawBits, layOutMask } from "../rules/layout.ts";
import { toStreamWords } from "../rules/stream-words.ts";
import { splitsWgp } from "../rules/wgp.ts";

const asArray = (words: readonly number[]): string =>
  `{${words.map((word) => `0x${word.toString(16).padStart(8, "0")}`).join(", ")}}`;

const onDevice = ({ units }: AmdDevice, mask: Mask | null): Mask =>
  mask?.and(Mask.full(units)) ?? Mask.full(units);

export const amdPlanner: Planner<AmdDevice> = {
  isDivisible: true,

  model: (device, taken) => amdModel(device, wordsOf(taken)),

  capacity: (device) => layOutMask(device, null).unmaskedUnits,

  masks: {
    weigh: (device, mask) => ({
      effectiveUnits: layOutMask(device, splitsWgp(device, onDevice(device, mask)) ? null : mask)
        .effectiveUnits,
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
      ...(gpuCount > 1 && { ROCR_VISIBLE_DEVICES: slices.map(({ gpu }) => gpu).join(",") }),
      ...(masks.size > 0 && { HSA_CU_MASK: formatHsaCuMask(masks) }),
    };
  },

  streamControls({ device, mask }) {
    const present = onDevice(device, mask);
    return present.isEmpty() || splitsWgp(device, present) ? {} : { ...toStreamWords(device, present) };
  },

  describeControls(controls) {
    const { hip, hsa } = controls as { hip?: readonly number[]; hsa?: readonly number[] };
    if (hip === undefined || hsa === undefined) return [];
    return [
      `hipExtStreamCreateWithCUMask, ${hip.length} words: ${asArray(hip)}`,
      `hsa_amd_queue_cu_set_mask, ${hsa.length * 32} bits: ${asArray(hsa)}`,
    ];
  },

  review(devices, tenants) {
    if (tenants.length === 0) return [];
    const harvest = devices.every(({ cusPerArray }) => cusPerArray)
      ? "this chip's own CU counts"
      : "the worst way the chip may be harvested";
    const hipBits =
      "HIP's word arrays count WGPs, as ROCm does from 5.7 on in its default mode. Otherwise give HIP the HSA words.";
    return [
      ...(devices.some(({ wgp }) => wgp) ? [info("hip-counts-wgps", hipBits)] : []),
      info(
        "plan-assumptions",
        `Effective CUs are what a large compute-bound kernel gets, on ${harvest}. ` +
          "Masks are cooperative, and divide neither memory nor bandwidth.",
      ),
    ];
  },
};
