import { countModel } from "../../../core/plan.ts";
import type { Planner } from "../../../driver/planner.ts";
import type { AscendDevice } from "../device.ts";
import { VISIBLE_DEVICES } from "../variables.ts";
import { review } from "./review.ts";
import {
  type AscendStreamControls,
  controlsOf,
  describeControls,
  needsCalls,
  summariseControls,
} from "./stream-controls.ts";

export const ascendPlanner: Planner<AscendDevice, AscendStreamControls> = {
  isDivisible: true,
  model: ({ units }) => countModel(units),
  capacity: ({ units }) => units,

  environment: (slices, gpuCount) => ({
    ...(gpuCount > 1 && { [VISIBLE_DEVICES]: slices.map(({ gpu }) => gpu).join(",") }),
  }),

  streamControls: controlsOf,
  describeControls,
  summariseControls,
  needsCalls,
  review,
};
