import type { Diagnostic } from "../../../base/diagnostic.ts";
import type { ChipView, UnitState } from "../../../driver/chip.ts";
import type { Explainer, ExplainRequest, MaskEditor } from "../../../driver/explainer.ts";
import { Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";
import { readHsaCuMask } from "../rules/hsa-cu-mask.ts";
import { intendedIds, intendedSets } from "../rules/intent.ts";
import { drawBits, layOutMask, type MaskLayout, unrestrictedDies } from "../rules/layout.ts";
import type { Queue } from "../rules/queue.ts";
import { AMD_OPTIONS, type Runtime, runtimeOf, streamBitsOf } from "../rules/runtime.ts";
import { settingsInForce } from "../rules/switches.ts";
import { wslWarning } from "../rules/wsl.ts";
import {
  CUDA_DEVICES,
  GLOBAL_CU_MASK,
  HIP_DEVICES,
  HSA_CU_MASK,
  OPENCL_DEVICES,
  ROCR_DEVICES,
  type Settings,
  SKIP_INIT,
  WGP_MODE,
} from "../variables.ts";
import { type AnalysedGpu, analyse } from "./analysis.ts";
import type { AmdExplainedGpu, AmdExplanation, AmdOutcome } from "./describe.ts";
import { describeExplanation } from "./describe.ts";
import { changeMask } from "./edit.ts";
import { withFixes } from "./fixes.ts";

/** What reaches the driver, or else what the text asks for in vain. */
function selectionOf(
  { index, mask, units }: AmdExplainedGpu,
  { settings, devices }: ExplainRequest<AmdDevice>,
): Mask {
  const written = () =>
    readHsaCuMask(settings[HSA_CU_MASK] ?? "", { gpus: devices.length, cus: units }).masks.get(index);
  return (mask === null ? (written() ?? Mask.empty) : Mask.parse(mask)).and(Mask.full(units));
}

/** Which CUs idle is not fixed. A die's effective ones are dealt over its engines in turn, and the others called wasted. */
function effectiveBits(engines: readonly (readonly number[])[], count: number): Set<number> {
  const turns = engines.flatMap((bits) => bits.map((bit, turn) => ({ bit, turn })));
  return new Set(
    turns
      .sort((a, b) => a.turn - b.turn)
      .slice(0, count)
      .map(({ bit }) => bit),
  );
}

/** One chip is drawn for every mask, so that no cell moves under the pointer. The counts are for the worst chip. */
function draw(
  device: AmdDevice,
  { outcome, mask, effectiveUnits }: AmdExplainedGpu,
): ChipView<{ bit: number; state: UnitState }> {
  const view = drawBits(device);
  const sent = mask === null ? null : Mask.parse(mask);
  const groups = view.groups.map((die) => {
    const enabled = die.map((engine) => engine.flat().filter((bit) => sent?.has(bit) ?? true));
    const effective = effectiveBits(enabled, effectiveUnits / device.dies);
    const isFree = outcome === "ignored" || enabled.every(({ length }) => length === 0);
    const stateOf = (bit: number): UnitState => {
      if (outcome === "crash" || outcome === "queue-fails") return "off";
      if (isFree) return "unrestricted";
      return effective.has(bit) ? "effective" : sent?.has(bit) === false ? "off" : "wasted";
    };
    return die.map((engine) => engine.map((array) => array.map((bit) => ({ bit, state: stateOf(bit) }))));
  });
  return { ...view, groups };
}

const amdEditor: MaskEditor<AmdDevice, AmdExplanation> = {
  view({ gpus }, request, index) {
    const gpu = gpus[index] as AmdExplainedGpu;
    const device = request.devices[gpu.physicalIndex] as AmdDevice;
    return { device, chip: draw(device, gpu), selection: selectionOf(gpu, request) };
  },

  change: changeMask,
};

function outcomeOf(queue: Queue | null, layout: MaskLayout): AmdOutcome {
  if (queue === null) return "crash";
  if (queue.state !== "works") return queue.state === "fails" ? "queue-fails" : "ignored";
  if (queue.sent === null) return "unmasked";
  return unrestrictedDies(layout).length > 0 ? "unrestricted" : "masked";
}

function explainGpu(gpu: AnalysedGpu): AmdExplainedGpu {
  const { device, index, physicalIndex, hipIndex, hsaQueue, hipQueue, multiProcessorCount } = gpu;
  const layout = layOutMask(device, hipQueue?.state === "works" ? hipQueue.sent : null);
  const runs = hipQueue !== null && hipQueue.state !== "fails";
  const effectiveUnits = runs ? layout.effectiveUnits : 0;
  return {
    index,
    physicalIndex,
    hipIndex,
    device: device.name,
    units: device.units,
    outcome: outcomeOf(hipQueue, layout),
    mask: hipQueue?.sent?.toHex() ?? null,
    hsaMask: hsaQueue?.sent?.toHex() ?? null,
    reachedUnits: runs ? layout.reachedUnits : 0,
    effectiveUnits,
    unmaskedUnits: layout.unmaskedUnits,
    speed: effectiveUnits / layout.unmaskedUnits,
    multiProcessorCount,
  };
}

function reachOf(settings: Settings, runtime: Runtime): AmdExplanation["reaches"] {
  const inForce = settingsInForce(settings, runtime).settings;
  const reach = { [HSA_CU_MASK]: ["HIP", "OpenCL", "HSA", "profiled"], [GLOBAL_CU_MASK]: ["HIP"] };
  return Object.fromEntries(
    Object.entries(reach)
      .filter(([variable]) => variable in settings)
      .map(([variable, queues]) => [variable, variable in inForce ? queues : []]),
  );
}

/** The runtimes read a mask as on Linux, so its errors stand. How well it would divide the chip does not matter. */
function underWsl(gpus: readonly AnalysedGpu[], diagnostics: readonly Diagnostic[]) {
  const isMasked = (queue: Queue | null): queue is Queue => queue?.state === "works" && queue.sent !== null;
  if (!gpus.some(({ hipQueue }) => isMasked(hipQueue))) return { gpus, diagnostics };
  return {
    gpus: gpus.map(
      (gpu): AnalysedGpu =>
        isMasked(gpu.hipQueue) ? { ...gpu, hipQueue: { ...gpu.hipQueue, state: "refused" } } : gpu,
    ),
    diagnostics: [
      wslWarning(),
      ...diagnostics.filter(({ severity, gpu }) => severity === "error" || gpu === undefined),
    ],
  };
}

export const amdExplainer: Explainer<AmdDevice, AmdExplanation> = {
  settings: [
    HSA_CU_MASK,
    GLOBAL_CU_MASK,
    ROCR_DEVICES,
    HIP_DEVICES,
    CUDA_DEVICES,
    OPENCL_DEVICES,
    SKIP_INIT,
    WGP_MODE,
  ],
  lists: [ROCR_DEVICES, HIP_DEVICES, CUDA_DEVICES, OPENCL_DEVICES],
  masks: {
    settings: [HSA_CU_MASK, GLOBAL_CU_MASK],
    inUse: ({ gpus }) =>
      new Map(
        gpus.flatMap(({ physicalIndex, hipIndex, mask }) =>
          mask === null || hipIndex === null ? [] : [[physicalIndex, Mask.parse(mask)]],
        ),
      ),
  },
  gpusNamed: (settings) =>
    intendedSets(settings[HSA_CU_MASK] ?? "", 1).flatMap(({ gpus }) =>
      /GPU-/i.test(gpus) ? [] : (intendedIds(gpus, 1, false).last() ?? []),
    ),
  options: AMD_OPTIONS,
  editor: amdEditor,

  explain({ devices, settings, options }) {
    const runtime = runtimeOf(devices.some(({ wsl }) => wsl) ? { os: "wsl", ...options } : options);
    const situation = { devices, settings, runtime, streamBits: streamBitsOf(options) };
    const analysis = analyse(situation);
    const found = { gpus: analysis.gpus, diagnostics: withFixes(situation, analysis) };
    const { gpus, diagnostics } = runtime.os === "wsl" ? underWsl(found.gpus, found.diagnostics) : found;
    return {
      rocm: runtime.rocm,
      os: runtime.os,
      reaches: reachOf(settings, runtime),
      gpus: gpus.map(explainGpu),
      diagnostics,
    };
  },

  describe: describeExplanation,
};
