import { CL_QUEUE_ELEMENT_BYTES } from "../../../../assembly/abi/opencl.ts";
import { countModel } from "../../../core/plan.ts";
import type { Planner } from "../../planner.ts";
import type { OpenClDevice } from "../device.ts";
import { inElements } from "../rules/hex.ts";
import { constantOf, type HintName, hintOf, type Level } from "../rules/hints.ts";
import { keyName } from "../rules/lists.ts";
import { review } from "./review.ts";
import { controlsOf, type OpenClStreamControls, TENANT_HINTS } from "./stream-controls.ts";

function initialiser(levels: Partial<Record<HintName, Level | null>>): string {
  const pairs = (Object.entries(levels) as [HintName, Level | null][]).flatMap(([hint, level]) =>
    level === null ? [] : [keyName(hintOf(hint).key), constantOf(hint, level)],
  );
  return `{${[...pairs, 0].join(", ")}}`;
}

export const openclPlanner: Planner<OpenClDevice> = {
  isDivisible: false,
  model: ({ units }) => countModel(units),
  capacity: ({ units }) => units,
  environment: () => ({}),
  streamControls: ({ device }, tenant) => controlsOf(device, tenant),

  describeControls(controls) {
    const { perfHint, priority, contextProperties, queueProperties } = controls as OpenClStreamControls;
    const context = [
      `clCreateContext: ${initialiser({ perfHint, priority: queueProperties === null ? priority : null })}`,
      `  64-bit bytes: ${inElements(contextProperties[8], 8)}`,
      `  32-bit bytes: ${inElements(contextProperties[4], 4)}`,
    ];
    if (queueProperties === null) return context;
    return [
      ...context,
      `clCreateCommandQueueWithProperties: ${initialiser({ queuePriority: priority })}`,
      `  bytes: ${inElements(queueProperties, CL_QUEUE_ELEMENT_BYTES)}`,
    ];
  },

  summariseControls(controls) {
    const levels = controls as OpenClStreamControls;
    const set = TENANT_HINTS.flatMap((hint) => (levels[hint] === null ? [] : `${hint} ${levels[hint]}`));
    return set.join(", ") || "the driver's defaults";
  },

  needsCalls: (controls) => TENANT_HINTS.some((hint) => (controls as OpenClStreamControls)[hint] !== null),

  review,
};
