import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { inOneStep } from "../../base/steps.ts";
import { remembering } from "../../base/values.ts";
import type { Planner } from "../../driver/planner.ts";
import { Mask, wordsOf } from "../../model/mask.ts";
import type { Slice } from "../../model/slice.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { amdModel } from "./core/layout.ts";
import type { AmdDevice } from "./device.ts";
import { isIntegrated } from "./devices/gfx.ts";
import { checkMask } from "./rules/check-mask.ts";
import { formatHsaCuMask } from "./rules/hsa-format.ts";
import { drawBits, layOutMask } from "./rules/layout.ts";
import { type StreamWords, toStreamWords } from "./rules/stream-words.ts";
import { maskInForce } from "./rules/wgp.ts";
import { formatWordArray } from "./rules/word-array.ts";
import { wslWarning } from "./rules/wsl.ts";
import { HSA_CU_MASK, ROCR_DEVICES } from "./variables.ts";

/** A planned slice's `controls`. It has no members if neither call would take the mask. */
export type AmdStreamControls = Partial<StreamWords>;

function controlsOf({ device, mask }: Slice<AmdDevice>): AmdStreamControls {
  const cus = maskInForce(device, mask ?? Mask.full(device.units));
  return cus === null || cus.isEmpty() ? {} : toStreamWords(device, cus);
}

function describeControls({ hip, hsa }: AmdStreamControls): string[] {
  if (hip === undefined || hsa === undefined) return [];
  return [
    `hipExtStreamCreateWithCUMask, ${hip.length} words: {${formatWordArray(hip, ", ")}}`,
    `hsa_amd_queue_cu_set_mask, ${hsa.length * 32} bits: {${formatWordArray(hsa, ", ")}}`,
  ];
}

function review(devices: readonly AmdDevice[], tenants: readonly PlacedTenant<AmdDevice>[]): Diagnostic[] {
  if (tenants.length === 0) return [];
  const harvest = devices.every(({ cusPerArray }) => cusPerArray)
    ? "this chip's own CU counts"
    : "the worst way the chip may be harvested";
  const hipBits =
    "HIP's word arrays count WGPs, as ROCm does from 5.7 on in its default mode. Otherwise give HIP the HSA words.";
  return [
    ...(tenants.some(({ slices }) => slices.some(({ device, mask }) => device.wsl && mask))
      ? [wslWarning()]
      : []),
    ...(devices.some(({ wgp }) => wgp) ? [info("hip-counts-wgps", hipBits)] : []),
    info(
      "plan-assumptions",
      `Effective CUs are what a large compute-bound kernel gets, on ${harvest}. ` +
        "Masks are cooperative, and divide neither memory nor bandwidth.",
    ),
  ];
}

const capacities = /* @__PURE__ */ remembering<number>();

export const amdPlanner: Planner<AmdDevice, AmdStreamControls> = {
  isDivisible: true,

  model: (device, taken) => amdModel(device, wordsOf(taken)),

  capacity: (device) => capacities(device, "", () => layOutMask(device, null).unmaskedUnits),

  isIntegrated: ({ gfx }) => isIntegrated(gfx),

  masks: {
    weigh: (device, mask) => ({
      effectiveUnits: layOutMask(device, maskInForce(device, mask)).effectiveUnits,
      diagnostics: checkMask(device, mask),
    }),
    draw: drawBits,
  },

  environment(slices, devices) {
    // The mask counts GPUs after ROCR_VISIBLE_DEVICES has renumbered them.
    const masks = new Map(
      slices.flatMap(({ mask }, index) => (mask === null ? [] : [[index, mask] as const])),
    );
    return {
      ...(devices.length > 1 && { [ROCR_DEVICES]: slices.map(({ gpu }) => gpu).join(",") }),
      ...(masks.size > 0 && { [HSA_CU_MASK]: formatHsaCuMask(masks) }),
    };
  },

  streamControls: (slice) => inOneStep(controlsOf(slice)),
  describeControls,
  review: (devices, tenants) => inOneStep(review(devices, tenants)),
};
