import { info } from "../../base/diagnostic.ts";
import type { Launcher } from "../../driver/launcher.ts";
import { ceilingBooks, WHOLE_CARD } from "./ceilings.ts";
import type { CudaDevice } from "./device.ts";
import { migFindings } from "./rules/sharing.ts";
import { PERCENTAGE, VISIBLE_DEVICES } from "./variables.ts";
import { findVisibleGpus, idsOf } from "./visible-devices.ts";

export const cudaLauncher: Launcher<CudaDevice> = {
  visibility: [VISIBLE_DEVICES],
  confinement: [PERCENTAGE, "CUDA_MPS_SM_PARTITION"],

  inherit({ devices, env }) {
    const { visible, diagnostics } = findVisibleGpus(devices, env[VISIBLE_DEVICES]);
    // A list with a MIG instance that the description lacks cannot be honoured.
    const strict = diagnostics.map((finding) =>
      finding.code === "mig-instance" ? { ...finding, severity: "error" as const } : finding,
    );
    return { visible, diagnostics: strict };
  },

  books: () => ceilingBooks,

  environment(slices, { devices }) {
    const percentage = Math.min(...slices.map(({ percentage = WHOLE_CARD }) => percentage));
    return {
      ...(devices.length > 1 && { [VISIBLE_DEVICES]: idsOf(slices).join(",") }),
      ...(percentage < WHOLE_CARD && { [PERCENTAGE]: String(percentage) }),
    };
  },

  review(slices) {
    const message =
      "An MPS percentage is a ceiling. It reserves no particular SMs, so there is no mask, and it holds only for clients of the daemon.";
    const isLimited = slices.some(({ percentage }) => percentage !== WHOLE_CARD);
    return [
      ...migFindings(slices.map(({ device }) => device)),
      ...(isLimited ? [info("ceiling-only", message)] : []),
    ];
  },
};
