import { type Diagnostic, info } from "../../../base/diagnostic.ts";
import { groupAlike } from "../../../base/group.ts";
import { percent } from "../../../base/text.ts";
import { Mask } from "../../../mask/mask.ts";
import type { ExplainedGpu, Explainer, Explanation, Section } from "../../explainer.ts";
import type { CudaDevice } from "../device.ts";
import { percentageOn } from "../rules/percentage.ts";
import { PERCENTAGE, VISIBLE_DEVICES } from "../variables.ts";
import { readVisibleDevices } from "../visible-devices.ts";

/** Its `mask` is always null: a percentage names no SMs. Its figures hold for a client of an MPS daemon. */
export interface CudaExplainedGpu extends ExplainedGpu {
  /** Its number before `CUDA_VISIBLE_DEVICES`. */
  readonly physicalIndex: number;
  readonly units: number;
  /** The percentage in force; null if there is none. */
  readonly percentage: number | null;
}

export interface CudaExplanation extends Explanation {
  readonly gpus: readonly CudaExplainedGpu[];
}

function mpsNote(devices: readonly CudaDevice[]): Diagnostic {
  const isMeasured = devices.every(({ name }) => name === "h100");
  return info(
    "needs-mps",
    "This holds only while an MPS daemon runs. Without one, the process gets every SM and no error. " +
      `A percentage is a ceiling, and reserves nothing.${isMeasured ? "" : " Its rounding was measured on an H100 only."}`,
    { variable: PERCENTAGE },
  );
}

function sectionOf(gpus: readonly CudaExplainedGpu[], devices: readonly CudaDevice[]): Section {
  const { physicalIndex, device, units, reachedUnits, percentage } = gpus[0] as CudaExplainedGpu;
  const indexes = Mask.fromIndexes(gpus.map(({ index }) => index));
  const isRenumbered = gpus.some((gpu) => gpu.index !== gpu.physicalIndex);
  const host = gpus.map((gpu) => gpu.physicalIndex).join(",");
  return {
    title: `GPU${gpus.length > 1 ? "s" : ""} ${indexes}: ${devices[physicalIndex]?.title ?? device}`,
    facts: [
      ...(isRenumbered ? [["On the host", `GPU${gpus.length > 1 ? "s" : ""} ${host}`] as const] : []),
      ["Limit", percentage === null ? "none" : `${percentage}%, in whole pairs of SMs`],
      ["Reached", `${reachedUnits} of ${units} SMs (${percent(reachedUnits / units)})`],
    ],
  };
}

export const cudaExplainer: Explainer<CudaDevice, CudaExplanation> = {
  settings: [PERCENTAGE, VISIBLE_DEVICES],
  options: [],

  explain({ devices, settings }) {
    const visible = readVisibleDevices(devices, settings[VISIBLE_DEVICES]);
    const text = settings[PERCENTAGE];
    const shown = visible.gpus.map((gpu) => devices[gpu] as CudaDevice);
    const readings = text === undefined ? [] : shown.map((device) => percentageOn(device, text));
    const gpus = shown.map(({ name, units }, index): CudaExplainedGpu => {
      const { sms = units, percentage = null } = readings[index] ?? {};
      return {
        index,
        physicalIndex: visible.gpus[index] as number,
        device: name,
        units,
        percentage,
        mask: null,
        reachedUnits: sms,
        effectiveUnits: sms,
      };
    });
    const findings = readings.flatMap(({ diagnostics }) => diagnostics);
    const distinct = new Map(findings.map((finding) => [finding.message, finding]));
    const notes = gpus.some(({ percentage }) => percentage !== null) ? [mpsNote(shown)] : [];
    return { gpus, diagnostics: [...visible.diagnostics, ...distinct.values(), ...notes] };
  },

  describe({ gpus }, { devices }) {
    const alike = groupAlike(gpus, ({ device, units, reachedUnits }) => [device, units, reachedUnits]);
    return alike.map((same) => sectionOf(same, devices));
  },
};
