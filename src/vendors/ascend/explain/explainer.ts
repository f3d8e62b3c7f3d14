import { type Diagnostic, error, info, warning } from "../../../base/diagnostic.ts";
import { distinctFindings } from "../../../base/values.ts";
import type { Explainer } from "../../../driver/explainer.ts";
import { toHex } from "../../../driver/settings/hex-dump.ts";
import type { AscendDevice, KernelType } from "../device.ts";
import { attrsToJson, type LaunchAttrs, namesIn } from "../rules/attributes.ts";
import { offsetFindings } from "../rules/engines.ts";
import { attributeSupport, engineOf, usesEngines } from "../rules/families.ts";
import {
  attributeFindings,
  blockDimError,
  crowdingFindings,
  isBatch,
  productFindings,
} from "../rules/findings.ts";
import {
  choosesEngine,
  isBlockDim,
  type LaunchPlan,
  launchToJson,
  planLaunch,
  splitBlocks,
  withSteps,
} from "../rules/launch.ts";
import { packAttrs } from "../rules/pack.ts";
import { effectiveTimeout } from "../rules/timeout.ts";
import { REFUSED } from "../rules/unpack.ts";
import { findVisibleGpus, VISIBLE_DEVICES } from "../visible-devices.ts";
import { launchCode } from "./code.ts";
import { type AscendExplainedGpu, type AscendExplanation, describeExplanation } from "./describe.ts";
import { DUMP, type GivenLaunch, readLaunch, SETTINGS } from "./settings.ts";

/** The settings as they apply to one device. */
interface Situation {
  readonly device: AscendDevice;
  readonly given: GivenLaunch;
  readonly attrs: LaunchAttrs;
  readonly kernelType: KernelType;
  /** Undefined unless it was given and is in range. */
  readonly blockDim: number | undefined;
  /** Whether the attributes are those of one launch as it is made, and not of a kernel yet to be split. */
  readonly isFinal: boolean;
}

const NO_LAUNCH: LaunchPlan = { launches: [], steps: [] };

function lacksEngine({ device, kernelType, attrs, isFinal }: Situation): boolean {
  const isComplete = attrs.engineType !== undefined && attrs.blockDimOffset !== undefined;
  return usesEngines(device.family, kernelType) && isFinal && !isComplete;
}

function planOf({ device, given, attrs, kernelType, blockDim, isFinal }: Situation): LaunchPlan {
  if (blockDim === undefined) return NO_LAUNCH;
  if (!isFinal) return planLaunch(device, { blockDim, kernelType, barrier: given.barrier, attrs });
  const engine = engineOf(device.family, kernelType, attrs.engineType);
  return withSteps({ stream: "main", engine, blockDim, attrs });
}

function engineFindings(situation: Situation, { launches }: LaunchPlan): Diagnostic[] {
  const { device, given, attrs, kernelType, blockDim = 0, isFinal } = situation;
  const needs =
    "A mix kernel on this product needs both engineType and blockDimOffset, even when it is not split.";
  if (lacksEngine(situation)) {
    return [
      (given.kernelType === undefined ? warning : error)("engine-attributes-missing", `${needs} ${REFUSED}`),
    ];
  }
  if (!usesEngines(device.family, kernelType)) {
    const { family, units, vectorCores } = device;
    if (given.kernelType || given.barrier || !usesEngines(family, "mix") || blockDim <= units) return [];
    const { aic, aiv } = splitBlocks(blockDim, { aiCores: units, vectorCores });
    const message = `A mix kernel could run ${aic} of these blocks on the AI cores and ${aiv} on the vector cores. Add kernelType=mix to see the calls.`;
    return aiv > 0 ? [info("could-split", message)] : [];
  }
  if (given.barrier && attrs.engineType === 1) {
    return [
      error(
        "barrier-in-split",
        "A kernel with a barrier must not be split: barriers do not span the engines.",
      ),
    ];
  }
  if (launches.length < 2) return isFinal ? [] : [info("engine-attributes-needed", needs)];
  const message =
    "Overflow saturates on an AI core but gives inf or NaN on a vector core, so results may depend on the split.";
  return [info("split-overflow", message)];
}

function deadlockFindings({ device, given, attrs, kernelType, blockDim }: Situation): Diagnostic[] {
  const hasModes = attributeSupport(device.family, "schemMode", kernelType) === "supported";
  if (!hasModes || blockDim === 1 || isBatch(device.family, kernelType, attrs)) return [];
  const risk =
    "can deadlock beside such a kernel on another stream: each holds some cores and waits for the rest. " +
    "Batch mode prevents that.";
  const details = { variable: "schemMode", fix: "1" };
  if (given.barrier)
    return [warning("barrier-deadlock", `Outside batch mode, a kernel with a barrier ${risk}`, details)];
  const isOpen = given.barrier === undefined && attrs.schemMode === 0;
  return isOpen ? [info("barrier-deadlock", `If this kernel has a barrier, it ${risk}`)] : [];
}

function explainDevice(device: AscendDevice, given: GivenLaunch, hasDump: boolean) {
  const { family, units, vectorCores } = device;
  const attrs = given.attrs ?? {};
  // Only a mix kernel has a reason to choose its engine.
  const kernelType =
    given.kernelType ?? (usesEngines(family, "mix") && choosesEngine(attrs) ? "mix" : "aicore");
  const blockDim = isBlockDim(Number(given.blockDim)) ? Number(given.blockDim) : undefined;
  const situation = { device, given, attrs, kernelType, blockDim, isFinal: hasDump || choosesEngine(attrs) };
  const isRefused = given.attrs === null || (given.kernelType !== undefined && lacksEngine(situation));
  const plan = isRefused ? NO_LAUNCH : planOf(situation);
  const crowding = crowdingFindings(device, { kernelType, barrier: given.barrier }, plan.launches);
  const diagnostics = [
    ...attributeFindings(family, kernelType, attrs),
    ...(crowding.length > 0 ? crowding : deadlockFindings(situation)),
    ...engineFindings(situation, plan),
    ...(usesEngines(family, kernelType) ? offsetFindings(device, attrs, blockDim) : []),
  ];
  const onAiCores = plan.launches.find(({ engine }) => engine === "aic")?.blockDim ?? 0;
  const reachedUnits = given.blockDim === undefined && !isRefused ? units : Math.min(units, onAiCores);
  const gpu: Omit<AscendExplainedGpu, "index" | "physicalIndex"> = {
    device: device.name,
    family,
    units,
    vectorCores,
    mask: null,
    reachedUnits,
    effectiveUnits: reachedUnits,
    kernelType,
    support: Object.fromEntries(
      namesIn(attrs).map((name) => [name, attributeSupport(family, name, kernelType)]),
    ),
    timeout: given.attrs && effectiveTimeout(family, kernelType, attrs),
    launches: plan.launches.map(launchToJson),
    steps: plan.steps.map((step) => (step.action === "launch" ? launchToJson(step) : step)),
  };
  return { gpu, diagnostics: given.attrs === null ? [] : diagnostics };
}

export const ascendExplainer: Explainer<AscendDevice, AscendExplanation> = {
  settings: SETTINGS,
  lists: [VISIBLE_DEVICES],
  // The container runtime reads it, to choose the NPUs that it mounts.
  lookalikes: ["ASCEND_VISIBLE_DEVICES"],
  dumpSetting: DUMP,
  options: [],

  explain({ devices, settings }) {
    const { visible, diagnostics: aboutList } = findVisibleGpus(devices, settings[VISIBLE_DEVICES]);
    const given = readLaunch(settings);
    const explained = visible.map((physicalIndex, index) => {
      const { gpu, diagnostics } = explainDevice(
        devices[physicalIndex] as AscendDevice,
        given,
        DUMP in settings,
      );
      return { gpu: { index, physicalIndex, ...gpu }, diagnostics };
    });
    const { blockDim, attrs } = given;
    return {
      attrs: attrs && attrsToJson(attrs),
      bytes: attrs && toHex(packAttrs(attrs)),
      gpus: explained.map(({ gpu }) => gpu),
      diagnostics: [
        ...productFindings(devices),
        ...aboutList,
        ...given.diagnostics,
        ...(blockDim === undefined || isBlockDim(Number(blockDim)) ? [] : [blockDimError(blockDim)]),
        ...distinctFindings(explained.flatMap(({ diagnostics }) => diagnostics)),
      ],
    };
  },

  describe: describeExplanation,
  code: launchCode,
};
