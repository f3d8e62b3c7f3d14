import { type Diagnostic, info } from "../../../base/diagnostic.ts";
import { distinctFindings } from "../../../base/group.ts";
import type { Explainer } from "../../../driver/explainer.ts";
import type { CudaDevice } from "../device.ts";
import { percentageOn } from "../rules/percentage.ts";
import { PERCENTAGE, VISIBLE_DEVICES } from "../variables.ts";
import { findVisibleGpus } from "../visible-devices.ts";
import { describeExplanation } from "./describe.ts";
import type { CudaExplainedGpu, CudaExplanation } from "./explanation.ts";

function mpsNote(devices: readonly CudaDevice[]): Diagnostic {
  const isMeasured = devices.every(({ name }) => name === "h100");
  return info(
    "needs-mps",
    "This holds only while an MPS daemon runs. Without one, the process gets every SM and no error. " +
      `A percentage is a ceiling, and reserves nothing.${isMeasured ? "" : " Its rounding was measured on an H100 only."}`,
    { variable: PERCENTAGE },
  );
}

export const cudaExplainer: Explainer<CudaDevice, CudaExplanation> = {
  settings: [PERCENTAGE, VISIBLE_DEVICES],
  options: [],

  explain({ devices, settings }) {
    const { visible, diagnostics: aboutList } = findVisibleGpus(devices, settings[VISIBLE_DEVICES]);
    const text = settings[PERCENTAGE];
    const shown = visible.map((gpu) => devices[gpu] as CudaDevice);
    const readings = text === undefined ? [] : shown.map((device) => percentageOn(device, text));
    const gpus = shown.map(({ name, units }, index): CudaExplainedGpu => {
      const { sms = units, percentage = null } = readings[index] ?? {};
      return {
        index,
        physicalIndex: visible[index] as number,
        device: name,
        units,
        percentage,
        mask: null,
        reachedUnits: sms,
        effectiveUnits: sms,
      };
    });
    const findings = distinctFindings(readings.flatMap(({ diagnostics }) => diagnostics));
    const notes = gpus.some(({ percentage }) => percentage !== null) ? [mpsNote(shown)] : [];
    return { gpus, diagnostics: [...aboutList, ...findings, ...notes] };
  },

  describe: describeExplanation,
};
