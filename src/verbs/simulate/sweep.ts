import { checkMembers } from "../../base/arguments.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { complete, inParts, type ProgressOptions, type Steps } from "../../base/steps.ts";
import { quote } from "../../base/text.ts";
import { freezeInSteps } from "../../base/values.ts";
import { modelLimits } from "../../engine/predict/basis.ts";
import type { SimulatedTenant } from "../../engine/predict/result.ts";
import { hasWork } from "../../engine/predict/run.ts";
import { indexOfTenant } from "../../input/scenario/check.ts";
import type { CheckedTenant, Scenario } from "../../model/scenario.ts";
import { type Sizing, sizesOf, withAsk } from "../plan/sizes.ts";
import { arrangeWorkload, checkWorkload, problemsOf, simulateSlices } from "./simulate.ts";

export interface SweepPoint {
  /** Of the swept tenant's slice. */
  readonly effectiveUnits: number;
  /** All of them, in the scenario's order, since a larger slice is at the others' cost. No launches are listed. */
  readonly tenants: readonly SimulatedTenant[];
}

export interface Sweep {
  readonly tenant: string;
  /** One for every size that its slice can have beside the others, smallest first. */
  readonly points: readonly SweepPoint[];
  readonly diagnostics: readonly Diagnostic[];
}

/** `sweep`, in steps of a few milliseconds. */
export function* sweepInSteps(scenario: Scenario, tenant: string): Steps<Sweep> {
  const checked = yield* checkWorkload(scenario);
  const index = indexOfTenant(checked, tenant);
  if (!hasWork(checked.tenants[index] as CheckedTenant)) {
    throw inputError("missing-member", `${quote(tenant)} has no kernels to simulate.`, {
      path: `tenants[${index}]`,
    });
  }
  // Its own ask plays no part, and must not get the request refused.
  const smallest = withAsk(checked, index, { kind: "units", units: 1 });
  const arrangement = yield* arrangeWorkload(scenario, smallest);
  const { planning, problem } = arrangement;
  if (!planning.planner.isDivisible) {
    throw inputError(
      "cannot-partition",
      "This device cannot be partitioned, so there are no sizes to sweep.",
    );
  }
  const sizings = yield* sizesOf(planning, smallest, problem, index);
  const points = yield* inParts<SweepPoint>({
    count: sizings.length,
    *run(at) {
      const { granted, effectiveUnits } = sizings[at] as Sizing;
      const { tenants } = yield* simulateSlices(planning, granted, { kernels: false, timeline: false });
      return { effectiveUnits, tenants };
    },
  });
  return yield* freezeInSteps({
    tenant,
    points,
    diagnostics: [...problemsOf(arrangement, []), ...modelLimits(planning.testbed, arrangement.granted)],
  });
}

/** Latency against the size of one tenant's slice, beside the others. */
export function sweep(scenario: Scenario, tenant: string, options: ProgressOptions = {}): Sweep {
  checkMembers("The options", options, ["onProgress", "signal"]);
  return complete(sweepInSteps(scenario, tenant), options);
}
