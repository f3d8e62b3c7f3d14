import { boolean, picklist } from "valibot";
import { type Control, priorityControl } from "../../model/control.ts";

export const GRANULARITIES = ["normal", "fine"] as const;
export type Granularity = (typeof GRANULARITIES)[number];

export interface CudaScenarioControls {
  /** NVIDIA: `fine` hands out SMs in pairs, and gives up large thread-block clusters. */
  readonly granularity?: Granularity;
  /** NVIDIA: whether an MPS daemon runs, so that processes work side by side and need not take turns. */
  readonly mps?: boolean;
}

export function cudaControls(): Control[] {
  return [
    {
      name: "granularity",
      scopes: ["scenario"],
      schema: picklist(GRANULARITIES),
      description: "NVIDIA: normal, or fine for slices in steps of 2 SMs, without large clusters.",
    },
    {
      name: "mps",
      scopes: ["scenario"],
      schema: boolean(),
      description: "NVIDIA: true if an MPS daemon runs, so that processes need not take turns.",
    },
    priorityControl(),
  ];
}

declare module "../../model/control.ts" {
  interface ScenarioControls extends CudaScenarioControls {}
}
