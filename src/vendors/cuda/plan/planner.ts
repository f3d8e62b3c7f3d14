import { groupModel } from "../../../core/plan.ts";
import type { Planner } from "../../../driver/planner.ts";
import type { ControlValues, Priority } from "../../../model/control.ts";
import { wordsOf } from "../../../model/mask.ts";
import type { CudaDevice } from "../device.ts";
import { checkMask, drawSplit, smallestSplit, wholeParts } from "../rules/split.ts";
import { environmentOf } from "./environment.ts";
import { review } from "./review.ts";
import {
  type CudaStreamControls,
  controlsOf,
  describeControls,
  needsCalls,
  summariseControls,
} from "./stream-controls.ts";

/** Its masks count logical SMs: those of the split's group 0 first, and those of its remainder last. */
export function cudaPlanner({ granularity, mps }: ControlValues): Planner<CudaDevice, CudaStreamControls> {
  const fine = granularity === "fine";
  const splitOf = (device: CudaDevice) => smallestSplit(device, fine);
  return {
    isDivisible: true,
    model: (device, taken) => groupModel(splitOf(device), wordsOf(taken)),
    capacity: ({ units }) => units,
    masks: {
      weigh: (device, mask) => ({
        effectiveUnits: wholeParts(splitOf(device), mask).count(),
        diagnostics: checkMask(device, splitOf(device), mask),
      }),
      draw: (device) => drawSplit(splitOf(device)),
    },
    environment: (slices, gpuCount) => environmentOf(slices, gpuCount, fine),
    streamControls: ({ device, mask }, { controls }) =>
      controlsOf(device, mask, fine, controls.priority as Priority | undefined),
    describeControls,
    summariseControls,
    needsCalls,
    review: (devices, tenants) => review({ devices, tenants, fine, mps: mps === true }),
  };
}
