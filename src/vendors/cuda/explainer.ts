import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { percent, plural } from "../../base/text.ts";
import { distinctFindings, groupAlike } from "../../base/values.ts";
import type {
  ExplainedGpu,
  Explainer,
  ExplainRequest,
  Explanation,
  Fact,
  Section,
} from "../../driver/explainer.ts";
import { namedGpus } from "../../driver/wording.ts";
import type { CudaDevice } from "./device.ts";
import { percentageOn } from "./rules/percentage.ts";
import { migFindings } from "./rules/sharing.ts";
import { PERCENTAGE, VISIBLE_DEVICES } from "./variables.ts";
import { findVisibleGpus } from "./visible-devices.ts";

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

/** A section for each kind of GPU and outcome. */
export function describeExplanation(
  { gpus }: CudaExplanation,
  { devices }: ExplainRequest<CudaDevice>,
): Section[] {
  return groupAlike(gpus, ({ device, units, reachedUnits }) => [device, units, reachedUnits]).map((alike) => {
    const [{ physicalIndex, device, units, reachedUnits, percentage }] = alike;
    const isRenumbered = alike.some((gpu) => gpu.index !== gpu.physicalIndex);
    const onHost: Fact = [
      "On the host",
      `${plural("GPU", alike.length)} ${alike.map((gpu) => gpu.physicalIndex)}`,
    ];
    return {
      title: `${namedGpus(alike)}: ${devices[physicalIndex]?.title ?? device}`,
      facts: [
        ...(isRenumbered ? [onHost] : []),
        ["Limit", percentage === null ? "none" : `${percentage}%, in whole pairs of SMs`],
        ["Reached", `${reachedUnits} of ${units} SMs (${percent(reachedUnits / units)})`],
      ],
    };
  });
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
    return { gpus, diagnostics: [...aboutList, ...migFindings(shown), ...findings, ...notes] };
  },

  describe: describeExplanation,
};
