import type { ExplainedGpu, Explanation } from "../../../driver/explainer.ts";
import type { ClockRange } from "../device.ts";
import type { Level } from "../hints.ts";
import type { PointerBytes } from "../rules/lists.ts";
import type { StatusName } from "../rules/status.ts";

export interface OpenClExplainedGpu extends ExplainedGpu {
  readonly units: number;
  /** What making the context gives. Null if the settings do not tell. */
  readonly status: StatusName | null;
  /** The level that the context asks for. Null if there is no context, or the device has no such hint. */
  readonly perfHint: Level | null;
  /** Null where the driver's default holds. */
  readonly priority: Level | null;
  /** Expected while no context of another level is busy. Null without a level or a clock table. */
  readonly clock: ClockRange | null;
}

export interface OpenClExplanation extends Explanation {
  readonly pointerBytes: PointerBytes;
  /** The list for `clCreateContext`, in hex. Null if a setting cannot be read. */
  readonly contextProperties: string | null;
  /** The list for `clCreateCommandQueueWithProperties`, in hex. Null without a queue hint. */
  readonly queueProperties: string | null;
  readonly gpus: readonly OpenClExplainedGpu[];
}
