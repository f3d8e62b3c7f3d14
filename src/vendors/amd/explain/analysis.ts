// Follows the settings through the stack, in the order in which a process meets them.

import { type Diagnostic, type DiagnosticDetails, error, warning } from "../../../base/diagnostic.ts";
import { groupAlike } from "../../../base/values.ts";
import { findExpression } from "../../../driver/settings/value.ts";
import { namedGpus } from "../../../driver/wording.ts";
import { Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";
import { surplusFindings } from "../rules/check-mask.ts";
import { type GlobalInspection, inspectGlobalCuMask } from "../rules/global-cu-mask.ts";
import { cusOfHipBits, type HipGpu, hipSurplusFindings } from "../rules/hip-bits.ts";
import { type HsaInspection, type HsaSet, inspectHsaCuMask } from "../rules/hsa-cu-mask.ts";
import { createQueue, maskQueue, type Queue, streamRequest, UNMASKED } from "../rules/queue.ts";
import type { Runtime } from "../rules/runtime.ts";
import {
  NO_MASKS_ON_WINDOWS,
  readSkipInit,
  readWgpMode,
  settingsInForce,
  withoutHipQuotes,
} from "../rules/switches.ts";
import { GLOBAL_CU_MASK, HSA_CU_MASK, type Settings, SKIP_INIT } from "../variables.ts";
import { findVisibleGpus, type VisibleGpu } from "../visible-devices.ts";
import { numberingFindings } from "./hip-numbering.ts";

/** The `path` of findings about the stream's mask, which is an option and no variable. */
export const STREAM_MASK = "streamMask";

export interface Situation {
  readonly devices: readonly AmdDevice[];
  readonly settings: Settings;
  readonly runtime: Runtime;
  readonly streamBits?: Mask | undefined;
}

export interface AnalysedGpu extends VisibleGpu {
  readonly hip: HipGpu;
  /** Its mask in `HSA_CU_MASK`, as stored. */
  readonly entry: Mask | undefined;
  /** The bits of `ROC_GLOBAL_CU_MASK`, as stored. */
  readonly globalBits: Mask | null;
  /** Null where programs of that kind crash before they have a queue. */
  readonly hsaQueue: Queue | null;
  readonly hipQueue: Queue | null;
  readonly multiProcessorCount: number | null;
}

export interface Analysis {
  readonly gpus: readonly AnalysedGpu[];
  /** Without fixes. */
  readonly diagnostics: readonly Diagnostic[];
}

interface Context extends Situation {
  readonly hsa: HsaInspection;
  readonly largestCus: number;
  readonly skipsInit: boolean;
  readonly wgpMode: boolean;
  /** `ROC_GLOBAL_CU_MASK` is read once for all GPUs that are alike. */
  readonly globalByKind: Map<string, GlobalInspection>;
}

const placed = (diagnostics: readonly Diagnostic[], place: DiagnosticDetails): Diagnostic[] =>
  diagnostics.map((diagnostic) => ({ ...place, ...diagnostic }));

function hsaLevel({ device }: VisibleGpu, set: HsaSet | undefined, context: Context): Queue {
  if (set === undefined) return UNMASKED;
  // The parser has already reported CUs that not even the largest GPU has.
  const surplus = surplusFindings(set.mask.and(Mask.full(context.largestCus)), device.units);
  const queue = context.skipsInit ? UNMASKED : createQueue(device, set.mask, context.runtime);
  const diagnostics = [...surplus, ...queue.diagnostics];
  return { ...queue, diagnostics: placed(diagnostics, { variable: HSA_CU_MASK, span: set.cuSpan }) };
}

function longMaskWarning(text: string | undefined, runtime: Runtime): Diagnostic[] {
  if (!runtime.isSevenOrLater || !/^(?:0x)?[\da-f]{9}/i.test(text ?? "")) return [];
  const message =
    "From ROCm 7 on, HIP's source appears to misread a mask of more than 8 digits (unverified). The figures here are those of ROCm 6. HSA_CU_MASK is not affected.";
  return [warning("long-mask-unverified", message)];
}

/** Adds what HIP does to the queue that ROCr has created. */
function analyseGpu(gpu: VisibleGpu, context: Context): { gpu: AnalysedGpu; diagnostics: Diagnostic[] } {
  const { device, index, hipIndex } = gpu;
  const { runtime, streamBits } = context;
  const wgpMode = device.wgp && context.wgpMode;
  const hip = { cus: device.units, wgpMode, bitsAreWgps: wgpMode && runtime.doublesHipBits };
  const set = context.hsa.sets.find(({ gpus }) => gpus.includes(index));
  const hsaQueue = hsaLevel(gpu, set, context);
  const ask = (bits: Mask) => maskQueue(device, hsaQueue, set?.mask, cusOfHipBits(bits, hip), runtime);

  const text = hipIndex === null ? undefined : context.settings[GLOBAL_CU_MASK];
  const kind = `${hip.cus} ${wgpMode} ${text === undefined}`;
  const global = context.globalByKind.get(kind) ?? inspectGlobalCuMask(text, hip);
  context.globalByKind.set(kind, global);
  const diagnostics = [...hsaQueue.diagnostics, ...global.diagnostics];
  let hipQueue = hsaQueue;
  if (global.mask !== null) {
    hipQueue = ask(global.mask);
    const place = { variable: GLOBAL_CU_MASK, span: { start: 0, end: text?.length ?? 0 } };
    // The layout of a mask that was never meant is beside the point.
    const isMeant = !global.diagnostics.some(({ code }) => code === "unexpanded-expression");
    if (isMeant)
      diagnostics.push(...placed([...longMaskWarning(text, runtime), ...hipQueue.diagnostics], place));
  }
  if (streamBits !== undefined && hipIndex !== null && !global.crashes) {
    const request = streamRequest(streamBits, global.mask);
    hipQueue = ask(request.bits);
    const surplus = hipSurplusFindings(streamBits, hip);
    diagnostics.push(
      ...placed([...surplus, ...request.diagnostics, ...hipQueue.diagnostics], { path: STREAM_MASK }),
    );
  }
  return {
    gpu: {
      ...gpu,
      hip,
      entry: set?.mask,
      globalBits: global.mask,
      hsaQueue,
      hipQueue: global.crashes ? null : hipQueue,
      multiProcessorCount: hipIndex === null ? null : global.multiProcessorCount,
    },
    diagnostics,
  };
}

/** One finding for all the GPUs that share it. It has a `gpu` only if it concerns one. */
function foldAlike(diagnosticsByGpu: readonly (readonly Diagnostic[])[]): Diagnostic[] {
  const all = diagnosticsByGpu.flatMap((found, index) => found.map((diagnostic) => ({ diagnostic, index })));
  return groupAlike(all, ({ diagnostic }) => diagnostic).map((gpus) => {
    const [{ diagnostic, index }] = gpus;
    const { code, severity, message, ...details } = diagnostic;
    if (code === "unexpanded-expression") return diagnostic;
    if (gpus.length === 1) return { code, severity, message, ...details, gpu: index };
    return { code, severity, message: `${namedGpus(gpus)}: ${message}`, ...details };
  });
}

function skipInitWarning({ skipsInit, hsa }: Context): Diagnostic[] {
  if (!skipsInit || hsa.sets.length === 0) return [];
  const message = `With ${SKIP_INIT}=1, new queues start unmasked. ${HSA_CU_MASK} only limits a queue once HIP or the program sets a mask on it.`;
  return [warning("mask-skipped", message, { variable: SKIP_INIT })];
}

function readHsaVariable(text: string | undefined, gpus: number, cus: number): HsaInspection {
  if (text === undefined) return { sets: [], crashes: false, diagnostics: [] };
  const inspection = inspectHsaCuMask(text, { gpus, cus });
  if (gpus > 0 || inspection.crashes) return inspection;
  // With no GPU every id is out of range, which is not the mask's fault.
  const expression = findExpression(HSA_CU_MASK, text);
  return { ...inspection, diagnostics: expression ? [expression] : [] };
}

export function analyse(situation: Situation): Analysis {
  const { devices, runtime } = situation;
  const { settings: inForce, diagnostics: unread } = settingsInForce(situation.settings, runtime);
  const { settings, inPlace } = withoutHipQuotes(inForce);
  const isStreamIgnored = runtime.os === "windows" && situation.streamBits !== undefined;
  if (isStreamIgnored)
    unread.push(
      error("setting-ignored", `The stream's mask does nothing: ${NO_MASKS_ON_WINDOWS}.`, {
        path: STREAM_MASK,
      }),
    );
  const visibility = findVisibleGpus(devices, settings, runtime);
  const largestCus = Math.max(0, ...visibility.gpus.map(({ device }) => device.units));
  const [skipInit, wgpMode] = [readSkipInit(settings), readWgpMode(settings)];
  const context: Context = {
    ...situation,
    settings,
    streamBits: isStreamIgnored ? undefined : situation.streamBits,
    hsa: readHsaVariable(settings[HSA_CU_MASK], visibility.gpus.length, largestCus),
    largestCus,
    skipsInit: skipInit.isOn,
    wgpMode: wgpMode.isOn,
    globalByKind: new Map(),
  };

  const analysed = visibility.gpus.map((gpu) => analyseGpu(gpu, context));
  const rocrCrashes = visibility.crashes || context.hsa.crashes;
  const hipCrashes = analysed.some(({ gpu }) => gpu.hipQueue === null);
  return {
    gpus: analysed.map(({ gpu }) => {
      if (rocrCrashes) return { ...gpu, hsaQueue: null, hipQueue: null, multiProcessorCount: null };
      return hipCrashes && gpu.hipIndex !== null
        ? { ...gpu, hipQueue: null, multiProcessorCount: null }
        : gpu;
    }),
    diagnostics: [
      ...unread,
      ...visibility.diagnostics,
      ...skipInit.diagnostics,
      ...skipInitWarning(context),
      ...wgpMode.diagnostics,
      ...context.hsa.diagnostics,
      ...numberingFindings(context.hsa, settings, visibility.gpus),
      ...foldAlike(analysed.map(({ diagnostics }) => diagnostics)),
    ].map(inPlace),
  };
}
