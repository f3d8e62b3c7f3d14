import type { Explainer } from "../../../driver/explainer.ts";
import type { AmdDevice } from "../device.ts";
import { layOutMask, type MaskLayout, unrestrictedDies } from "../rules/layout.ts";
import type { Queue } from "../rules/queue.ts";
import { AMD_OPTIONS, type Runtime, runtimeOf, streamBitsOf } from "../rules/runtime.ts";
import { settingsInForce } from "../rules/switches.ts";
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
import { describeExplanation } from "./describe.ts";
import { amdEditor } from "./editor.ts";
import type { AmdExplainedGpu, AmdExplanation, AmdOutcome } from "./explanation.ts";
import { withFixes } from "./fixes.ts";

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
  options: AMD_OPTIONS,
  editor: amdEditor,

  explain({ devices, settings, options }) {
    const runtime = runtimeOf(options);
    const situation = { devices, settings, runtime, streamBits: streamBitsOf(options) };
    const analysis = analyse(situation);
    return {
      rocm: runtime.rocm,
      os: runtime.os,
      reaches: reachOf(settings, runtime),
      gpus: analysis.gpus.map(explainGpu),
      diagnostics: withFixes(situation, analysis),
    };
  },

  describe: describeExplanation,
};
