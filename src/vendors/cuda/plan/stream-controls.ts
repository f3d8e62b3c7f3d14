import { plural } from "../../../base/text.ts";
import type { GroupSplit } from "../../../core/plan.ts";
import type { Priority } from "../../../model/control.ts";
import { Mask, wordsOf } from "../../../model/mask.ts";
import { coverMask } from "../core.ts";
import type { CudaDevice } from "../device.ts";
import { describeSplit, smallestSplit } from "../rules/split.ts";

/** `CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING`. */
export const IGNORE_COSCHEDULING = 1;

/** Lower is more urgent. CUDA's default is also its least urgent, so nothing is left for `low`. */
export const STREAM_PRIORITIES: Readonly<Record<Priority, number>> = { high: -1, normal: 0, low: 0 };

/** The arguments of a GPU's one `cuDevSmResourceSplitByCount`, and what the plan expects of it. */
export interface PlannedSplit extends GroupSplit {
  readonly minCount: number;
  readonly flags: 0 | typeof IGNORE_COSCHEDULING;
}

/** A tenant's `controls` in a plan. */
export type CudaStreamControls = {
  /** The same for all tenants of a GPU. Null for an ordinary stream on the whole of it. */
  readonly split: PlannedSplit | null;
  /** Indexes into the split's result. */
  readonly groups: readonly number[];
  /** Whether the split's remainder is joined to them. */
  readonly remainder: boolean;
  /** As the driver takes it. */
  readonly priority: number;
};

export function controlsOf(
  device: CudaDevice,
  mask: Mask | null,
  fine: boolean,
  level: Priority = "normal",
): CudaStreamControls {
  const priority = STREAM_PRIORITIES[level];
  if (mask === null) return { split: null, groups: [], remainder: false, priority };
  const split = smallestSplit(device, fine);
  const { groups, remainder } = coverMask(split, wordsOf(mask));
  const flags = fine ? IGNORE_COSCHEDULING : 0;
  return { split: { minCount: split.groupSize, flags, ...split }, groups, remainder, priority };
}

function partsOf({ groups, remainder }: CudaStreamControls): string {
  const named = groups.length > 0 && `${plural("group", groups.length)} ${Mask.fromIndexes(groups)}`;
  return [named, remainder && "remainder"].filter(Boolean).join(" + ") || "nothing";
}

export function summariseControls(controls: CudaStreamControls): string {
  const { split, priority } = controls;
  return `${split === null ? "whole GPU" : partsOf(controls)}${priority === 0 ? "" : `, priority ${priority}`}`;
}

export function describeControls(controls: CudaStreamControls): string[] {
  const { split, priority } = controls;
  if (split === null) return [`cuStreamCreateWithPriority: priority ${priority}`];
  return [
    `cuDevSmResourceSplitByCount, once for all tenants: flags ${split.flags}, minCount ${split.minCount}`,
    `  check that it gave ${describeSplit(split)}`,
    `cuDevResourceGenerateDesc: ${partsOf(controls)}`,
    "cuGreenCtxCreate: CU_GREEN_CTX_DEFAULT_STREAM",
    `cuGreenCtxStreamCreate: CU_STREAM_NON_BLOCKING, priority ${priority}`,
  ];
}

export const needsCalls = ({ priority }: CudaStreamControls): boolean => priority !== 0;
