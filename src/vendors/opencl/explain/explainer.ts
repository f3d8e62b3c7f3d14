import { ClList } from "../../../../assembly/abi/opencl.ts";
import { type Diagnostic, error, info } from "../../../base/diagnostic.ts";
import type { Explainer } from "../../../driver/explainer.ts";
import { toHex } from "../../../driver/settings/hex-dump.ts";
import type { JudgedList } from "../core.ts";
import { clockRange, type OpenClDevice, supportsHint } from "../device.ts";
import { DEFAULT_PERF_HINT, HINT_NAMES, type HintName } from "../hints.ts";
import { type ContextProperties, unpackContextProperties } from "../rules/context-properties.ts";
import { contextRefusal, missingHint, ownContextOnly, unknownSupport } from "../rules/context-rules.ts";
import { judgeBytes } from "../rules/lists.ts";
import { packQueueProperties } from "../rules/queue-properties.ts";
import { STATUS, statusName, statusText } from "../rules/status.ts";
import { hintCode } from "./code.ts";
import { describeExplanation, type OpenClExplainedGpu, type OpenClExplanation } from "./describe.ts";
import { CONTEXT_LIST, readSettings, SETTINGS } from "./settings.ts";

/** @param list Null if the settings make none. */
function explainGpu(
  device: OpenClDevice,
  index: number,
  list: JudgedList | null,
  properties: ContextProperties,
): OpenClExplainedGpu {
  const status = list && (contextRefusal([device], list)?.status ?? STATUS.CL_SUCCESS);
  const isMade = status === STATUS.CL_SUCCESS;
  const perfHint =
    isMade && supportsHint(device, "perfHint") !== false ? (properties.perfHint ?? DEFAULT_PERF_HINT) : null;
  const units = isMade ? device.units : 0;
  return {
    index,
    device: device.name,
    units: device.units,
    mask: null,
    reachedUnits: units,
    effectiveUnits: units,
    status: status === null ? null : (statusName(status) ?? null),
    perfHint,
    priority: (isMade && properties.priority) || null,
    clock: perfHint && clockRange(device, perfHint),
  };
}

const SIBLINGS: Readonly<Record<HintName, HintName>> = {
  perfHint: "queueThrottle",
  priority: "queuePriority",
  queuePriority: "priority",
  queueThrottle: "perfHint",
};

function unsupported(devices: readonly OpenClDevice[], hint: HintName): Diagnostic[] {
  const missing = missingHint(devices, hint);
  if (missing === undefined) return [];
  const sibling = SIBLINGS[hint];
  const advice = devices.every((device) => supportsHint(device, sibling)) ? ` Use ${sibling} instead.` : "";
  const outcome = hint.startsWith("queue")
    ? "Expect the queue's creation to fail."
    : `clCreateContext should fail with ${statusText(STATUS.CL_INVALID_PROPERTY)}, though some drivers accept the key and do nothing.`;
  return [error("unsupported-hint", `${missing} ${outcome}${advice}`)];
}

function levelFindings(
  devices: readonly OpenClDevice[],
  gpus: readonly OpenClExplainedGpu[],
  { perfHint }: ContextProperties,
): Diagnostic[] {
  if (perfHint === undefined || !gpus.some((gpu) => gpu.perfHint && devices[gpu.index]?.family === "adreno"))
    return [];
  const effect = {
    high: "High is the default, so setting it changes nothing. While this context is busy, all other work runs at the top clock too.",
    normal: "A busy context at high or low, in any process, overrides normal.",
    low: "Low saves nothing beside a busy context at high, which is the default. Otherwise it slows all other work too, the display's included.",
  }[perfHint];
  return [info("shared-level", `The level is shared by the whole GPU. ${effect}`)];
}

export const openclExplainer: Explainer<OpenClDevice, OpenClExplanation> = {
  settings: SETTINGS,
  dumpSetting: CONTEXT_LIST,
  options: [],

  explain({ devices, settings }) {
    const { pointerBytes, levels, contextList, diagnostics } = readSettings(settings);
    const list = contextList && judgeBytes(ClList.Context, pointerBytes, contextList);
    const { properties, diagnostics: faults } = unpackContextProperties(contextList ?? new Uint8Array(), {
      pointerBytes,
    });
    const { queuePriority, queueThrottle } = levels;
    const given = { ...properties, queuePriority, queueThrottle };
    const hints = HINT_NAMES.filter((hint) => given[hint] !== undefined);
    const gpus = devices.map((device, index) => explainGpu(device, index, list, properties));
    const queueList =
      (queuePriority ?? queueThrottle) &&
      packQueueProperties({ priority: queuePriority, throttle: queueThrottle });
    return {
      pointerBytes,
      contextProperties: contextList && toHex(contextList),
      queueProperties: queueList ? toHex(queueList) : null,
      gpus,
      diagnostics: [
        ...diagnostics,
        ...faults.map((fault) => ({ ...fault, variable: CONTEXT_LIST })),
        ...hints.flatMap((hint) => unsupported(devices, hint)),
        ...unknownSupport(devices, hints),
        ...levelFindings(devices, gpus, properties),
        ...(gpus.some(({ perfHint }) => perfHint && hints.length > 0) ? [ownContextOnly()] : []),
      ],
    };
  },

  describe: describeExplanation,
  code: hintCode,
};
