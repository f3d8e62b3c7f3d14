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
import {
  type CudaLimit,
  DAEMON_PERCENTAGES,
  factOf,
  LIMIT_SETTINGS,
  limitFindings,
  limitsOf,
  mpsControl,
} from "./rules/limits.ts";
import { type PercentageReading, percentageOn } from "./rules/percentage.ts";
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
  /** Other limits of MPS and HAMi, if there are any. Under a `partition`, a GPU's figures are only an upper bound. */
  readonly limits?: readonly CudaLimit[];
}

/** A section for each kind of GPU and outcome. */
function describeExplanation(
  { gpus, limits = [] }: CudaExplanation,
  { devices }: ExplainRequest<CudaDevice>,
): Section[] {
  return groupAlike(gpus, ({ device, units, reachedUnits }) => [device, units, reachedUnits]).map((alike) => {
    const [{ physicalIndex, device, units, reachedUnits, percentage }] = alike;
    const isRenumbered = alike.some((gpu) => gpu.index !== gpu.physicalIndex);
    const onHost: Fact = [
      "On the host",
      `${plural("GPU", alike.length)} ${alike.map((gpu) => gpu.physicalIndex)}`,
    ];
    const own: Fact = ["Limit", percentage === null ? "none" : `${percentage}%, in whole pairs of SMs`];
    const isPartitioned = limits.some(({ kind }) => kind === "partition");
    return {
      title: `${namedGpus(alike)}: ${devices[physicalIndex]?.title ?? device}`,
      facts: [
        ...(isRenumbered ? [onHost] : []),
        ...(percentage === null && limits.length > 0 ? [] : [own]),
        ...limits.map(factOf),
        [
          "Reached",
          isPartitioned
            ? `an unknown part of ${units} SMs`
            : `${reachedUnits} of ${units} SMs (${percent(reachedUnits / units)})`,
        ],
      ],
    };
  });
}

/** A client's own percentage can only tighten the daemon's. */
function tightest(
  device: CudaDevice,
  settings: ExplainRequest["settings"],
  names: readonly string[],
): Partial<PercentageReading> {
  const readings = names.map((variable) => {
    const reading = percentageOn(device, settings[variable] ?? "");
    return { ...reading, diagnostics: reading.diagnostics.map((finding) => ({ ...finding, variable })) };
  });
  const [least] = readings.filter(({ percentage }) => percentage !== null).sort((a, b) => a.sms - b.sms);
  return { ...least, diagnostics: readings.flatMap(({ diagnostics }) => diagnostics) };
}

function mpsNote(devices: readonly CudaDevice[], variable: string | undefined): Diagnostic {
  const isMeasured = devices.every(({ name }) => name === "h100");
  return info(
    "needs-mps",
    "This holds only while an MPS daemon runs. Without one, the process gets every SM and no error. " +
      `A percentage is a ceiling, and reserves nothing.${isMeasured ? "" : " Its rounding was measured on an H100 only."}`,
    { variable },
  );
}

export const cudaExplainer: Explainer<CudaDevice, CudaExplanation> = {
  settings: [PERCENTAGE, VISIBLE_DEVICES, ...LIMIT_SETTINGS],
  lists: [VISIBLE_DEVICES],
  daemon: mpsControl,
  options: [],

  explain({ devices, settings }) {
    const { visible, diagnostics: aboutList } = findVisibleGpus(devices, settings[VISIBLE_DEVICES]);
    const names = [PERCENTAGE, DAEMON_PERCENTAGES.find((name) => name in settings) ?? ""].filter(
      (name) => name in settings,
    );
    const shown = visible.map((gpu) => devices[gpu] as CudaDevice);
    const readings = shown.map((device) => tightest(device, settings, names));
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
    const findings = distinctFindings(readings.flatMap(({ diagnostics = [] }) => diagnostics));
    const notes = gpus.some(({ percentage }) => percentage !== null) ? [mpsNote(shown, names[0])] : [];
    const limits = limitsOf(settings);
    const diagnostics = [
      ...aboutList,
      ...migFindings(shown),
      ...findings,
      ...limitFindings(settings),
      ...notes,
    ];
    return { gpus, ...(limits.length > 0 && { limits }), diagnostics };
  },

  describe: describeExplanation,
};
