import type { ExplainedGpu, Explanation } from "../../../driver/explainer.ts";
import type { Family, KernelType } from "../device.ts";
import type { AttrName, JsonAttrs } from "../rules/attributes.ts";
import type { Support } from "../rules/families.ts";
import type { LaunchPlan } from "../rules/launch.ts";
import type { EffectiveTimeout } from "../rules/timeout.ts";

/**
 * `reachedUnits` counts the AI cores that the kernel's blocks occupy, or all of them if `blockDim` is not given.
 * `effectiveUnits` is the same, and `mask` is null.
 */
export interface AscendExplainedGpu extends ExplainedGpu, LaunchPlan<JsonAttrs> {
  /** Its number on the host, before `ASCEND_RT_VISIBLE_DEVICES`. */
  readonly physicalIndex: number;
  readonly family: Family;
  readonly units: number;
  readonly vectorCores: number;
  readonly kernelType: KernelType;
  /** For each attribute that was given. */
  readonly support: Readonly<Partial<Record<AttrName, Support>>>;
  /** Null if a setting is faulty. */
  readonly timeout: EffectiveTimeout | null;
}

export interface AscendExplanation extends Explanation {
  /** What was given, by name or as a dump; null if a setting is faulty. */
  readonly attrs: JsonAttrs | null;
  /** Those attributes as records, in hex. */
  readonly bytes: string | null;
  readonly gpus: readonly AscendExplainedGpu[];
}
