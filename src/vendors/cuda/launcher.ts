import { info } from "../../base/diagnostic.ts";
import { NOISE } from "../../base/numbers.ts";
import type { Launcher, LeaseAsk, LeasedSlice } from "../../driver/launcher.ts";
import { leastPercentage } from "./core.ts";
import type { CudaDevice } from "./device.ts";
import { percentageFor, percentageOn } from "./rules/percentage.ts";
import { PERCENTAGE, VISIBLE_DEVICES } from "./variables.ts";
import { findVisibleGpus, idsOf } from "./visible-devices.ts";

export const WHOLE_CARD = 100;

const freePercentage = (held: readonly LeasedSlice[]): number =>
  held.reduce((free, { percentage = WHOLE_CARD }) => free - percentage, WHOLE_CARD);

/** Two decimals, which is as fine as `percentageFor` gets. */
const roundDown = (percentage: number): number => Math.floor(percentage * 100 + NOISE) / 100;

function percentageOf(device: CudaDevice, ask: LeaseAsk, equalPart: number): number {
  if (ask.kind === "rest") return roundDown(equalPart);
  if (ask.kind === "share") return roundDown(ask.fraction * WHOLE_CARD);
  return ask.units > device.units ? Infinity : percentageFor(device, ask.units);
}

/** The books are kept in percentages. The driver rounds each down, so the SMs fit whenever those do. */
export const cudaLauncher: Launcher<CudaDevice> = {
  visibility: [VISIBLE_DEVICES],
  confinement: [PERCENTAGE, "CUDA_MPS_SM_PARTITION"],

  inherit({ devices, env }) {
    const { visible, diagnostics } = findVisibleGpus(devices, env[VISIBLE_DEVICES]);
    // MIG instances are not modelled, so a list with one cannot be honoured.
    const strict = diagnostics.map((finding) =>
      finding.code === "mig-instance" ? { ...finding, severity: "error" as const } : finding,
    );
    return { visible, diagnostics: strict };
  },

  books: {
    carve({ gpu, device, held }, ask, count) {
      const free = freePercentage(held);
      // The driver raises anything less to this, so less must not be booked.
      const least = leastPercentage(device.units, device.alignment);
      const percentage = Math.max(least, percentageOf(device, ask, free / count));
      if (percentage * count > free + NOISE) return undefined;
      const { sms } = percentageOn(device, String(percentage));
      return Array(count).fill({ gpu, device, mask: null, units: sms, effectiveUnits: sms, percentage });
    },

    freeFraction: (_, held) => Math.max(0, roundDown(freePercentage(held))) / WHOLE_CARD,
  },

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
    return slices.some(({ percentage }) => percentage !== WHOLE_CARD) ? [info("ceiling-only", message)] : [];
  },
};
