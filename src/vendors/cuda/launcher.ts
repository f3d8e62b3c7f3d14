import { error, info } from "../../base/diagnostic.ts";
import type { Launcher } from "../../driver/launcher.ts";
import { Mask } from "../../model/mask.ts";
import { cudaBooks, WHOLE_CARD } from "./books.ts";
import type { CudaDevice } from "./device.ts";
import { isRemainderOnly, remainderOnly } from "./plan/planner.ts";
import { cudaPreload, hasOwnSms, processLimits, SLICES } from "./preload.ts";
import { migFindings } from "./rules/sharing.ts";
import { cudaTiling } from "./tiling.ts";
import { PERCENTAGE, VISIBLE_DEVICES } from "./variables.ts";
import { findVisibleGpus, idsOf } from "./visible-devices.ts";

export const cudaLauncher: Launcher<CudaDevice> = {
  maskKind: "its own",
  visibility: [VISIBLE_DEVICES],
  confinement: [PERCENTAGE, "CUDA_MPS_SM_PARTITION", SLICES],

  inherit({ devices, env }) {
    const { visible, diagnostics } = findVisibleGpus(devices, env[VISIBLE_DEVICES]);
    // A list with a MIG instance that the description lacks cannot be honoured.
    const strict = diagnostics.map((finding) =>
      finding.code === "mig-instance" ? { ...finding, severity: "error" as const } : finding,
    );
    return { visible, diagnostics: strict };
  },

  books: cudaBooks,
  tiling: cudaTiling,

  environment(slices, { devices }) {
    const percentage = Math.min(...slices.map(({ percentage = WHOLE_CARD }) => percentage));
    return {
      ...(devices.length > 1 && { [VISIBLE_DEVICES]: idsOf(slices, devices).join(",") }),
      ...(percentage < WHOLE_CARD && { [PERCENTAGE]: String(percentage) }),
      ...processLimits(slices),
    };
  },

  preload: cudaPreload,

  review(slices) {
    const message =
      "An MPS percentage is a ceiling. It reserves no particular SMs, so there is no mask, and it holds only for clients of the daemon.";
    const isLimited = slices.some(({ percentage = WHOLE_CARD }) => percentage < WHOLE_CARD);
    const mixed =
      "One of these GPUs has MPS percentages on it, and a process cannot have both a percentage and SMs of its own. Ask for a ceiling on all.";
    return [
      ...migFindings(slices.map(({ device }) => device)),
      ...(isLimited && slices.some(hasOwnSms) ? [error("mixed-slices", mixed)] : []),
      ...(slices.some(({ device, mask }) => mask !== null && isRemainderOnly(device, Mask.parse(mask)))
        ? [remainderOnly("this lease")]
        : []),
      ...(isLimited ? [info("ceiling-only", message)] : []),
    ];
  },
};
