// The sizes that one tenant's slice can have beside the others.
import { PlanOutcome } from "../../core/plan.ts";
import { allocate, type Problem } from "../../engine/allocate/allocate.ts";
import type { Ask, CheckedScenario } from "../../model/scenario.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { withSlices } from "./describe.ts";
import type { Planning } from "./planning.ts";

/** One size of one tenant's slice, with everybody's slices at that size. */
export interface Sizing {
  readonly problem: Problem;
  readonly granted: readonly PlacedTenant[];
  readonly effectiveUnits: number;
}

export const withAsk = <P extends Problem>(problem: P, index: number, ask: Ask): P => ({
  ...problem,
  tenants: problem.tenants.map((tenant, at) => (at === index ? { ...tenant, ask } : tenant)),
});

/** Every size that a tenant's slice can have beside the others, smallest first. */
export function* sizesOf(
  { planner }: Planning,
  scenario: CheckedScenario,
  base: Problem,
  index: number,
  leastUnits = 1,
): Generator<Sizing> {
  for (let units = leastUnits; ; ) {
    const problem = withAsk(base, index, { kind: "units", units });
    const allocation = allocate(planner, problem);
    if (allocation.outcome !== PlanOutcome.Planned) return;
    const effectiveUnits = Math.min(...(allocation.slices[index] ?? []).map((slice) => slice.effectiveUnits));
    // It must ask for all that it got, or it could lose some when another tenant's size changes.
    if (effectiveUnits === units)
      yield { problem, granted: withSlices(planner, scenario, allocation), effectiveUnits };
    units = Math.max(effectiveUnits, units + 1);
  }
}
