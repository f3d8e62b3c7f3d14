import { countModel } from "../../../core/plan.ts";
import type { Planner } from "../../../driver/planner.ts";
import type { OpenClDevice } from "../device.ts";
import { review } from "./review.ts";
import {
  controlsOf,
  describeControls,
  needsCalls,
  type OpenClStreamControls,
  summariseControls,
} from "./stream-controls.ts";

export const openclPlanner: Planner<OpenClDevice, OpenClStreamControls> = {
  isDivisible: false,
  model: ({ units }) => countModel(units),
  capacity: ({ units }) => units,
  environment: () => ({}),
  streamControls: ({ device }, tenant) => controlsOf(device, tenant),
  describeControls,
  summariseControls,
  needsCalls,
  review,
};
