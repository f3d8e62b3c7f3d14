// The sizes that one tenant's slice can have beside the others.
import type { Steps } from "../../base/steps.ts";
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

/** The smallest size that a tenant's slice can have beside the others, from `leastUnits` on. */
export function* sizeFrom(
  { planner }: Planning,
  scenario: CheckedScenario,
  base: Problem,
  index: number,
  leastUnits = 1,
): Steps<Sizing | undefined> {
  for (let units = leastUnits; ; ) {
    const problem = withAsk(base, index, { kind: "units", units });
    const allocation = yield* allocate(planner, problem);
    if (allocation.outcome !== PlanOutcome.Planned) return undefined;
    const effectiveUnits = Math.min(...(allocation.slices[index] ?? []).map((slice) => slice.effectiveUnits));
    // It must ask for all that it got, or it could lose some when another tenant's size changes.
    if (effectiveUnits === units)
      return { problem, granted: yield* withSlices(planner, scenario, allocation), effectiveUnits };
    units = Math.max(effectiveUnits, units + 1);
  }
}

/** Every such size, smallest first. With `isWanted`, only those before the first that is not. */
export function* sizesOf(
  planning: Planning,
  scenario: CheckedScenario,
  base: Problem,
  index: number,
  isWanted?: (sizing: Sizing) => Steps<boolean>,
): Steps<Sizing[]> {
  const sizings: Sizing[] = [];
  for (;;) {
    const next = yield* sizeFrom(planning, scenario, base, index, unitsAbove(sizings.at(-1)));
    if (next === undefined || (isWanted && !(yield* isWanted(next)))) return sizings;
    sizings.push(next);
    yield 0;
  }
}

export const unitsAbove = (sizing: Sizing | undefined): number => (sizing?.effectiveUnits ?? 0) + 1;
