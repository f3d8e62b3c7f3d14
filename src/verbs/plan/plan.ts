import { checkMembers } from "../../base/arguments.ts";
import { complete, type ProgressOptions, type Steps, scaled } from "../../base/steps.ts";
import { cloneInSteps, freezeInSteps } from "../../base/values.ts";
import { PlanOutcome } from "../../core/plan.ts";
import { allocate, type Problem } from "../../engine/allocate/allocate.ts";
import { modelLimits } from "../../engine/predict/basis.ts";
import { checkInSteps } from "../../input/scenario/check.ts";
import type { CheckedScenario, CheckedTenant, Place, Scenario, Tenant } from "../../model/scenario.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { describeGpus, describeTenants, withSlices } from "./describe.ts";
import { reviewPlan } from "./findings.ts";
import { describeMiss, forecast, nearestTargets, unknownNeighbours } from "./forecast.ts";
import { adaptToDevice, type Planning, planningFor } from "./planning.ts";
import { explainRefusal } from "./refusal.ts";
import type { Plan } from "./result.ts";
import { sizeTargets } from "./targets.ts";

/** A plan, with what a simulation of it needs. */
export interface Arrangement {
  readonly plan: Plan;
  readonly planning: Planning;
  /** With every latency target turned into units. */
  readonly problem: Problem;
  /** Empty if the request cannot be met. With a missed target, the slices that come closest. */
  readonly granted: readonly PlacedTenant[];
}

/** @param staying By name, the tenants that keep the slices that they have. Their targets are still checked. */
export function* arrange(
  written: readonly Tenant[],
  scenario: CheckedScenario,
  staying: ReadonlyMap<string, readonly Place[]> = new Map(),
): Steps<Arrangement> {
  const { devices, held } = scenario;
  const planning = planningFor(scenario);
  const { planner } = planning;
  const adapted = yield* adaptToDevice(planning, scenario);
  const asking = adapted.problem.tenants.map((tenant): CheckedTenant => {
    const places = staying.get(tenant.name) ?? [];
    return places[0] ? { ...tenant, ask: { kind: "mask", mask: places[0].mask, places } } : tenant;
  });
  const problem = yield* sizeTargets(planning, scenario, { ...adapted.problem, tenants: asking });
  const allocation = yield* allocate(planner, problem);
  const { exhaustive } = allocation;
  // The plan will be frozen, and the caller's tenants must not be.
  function* refused(tenants: readonly Tenant[], diagnostics: Plan["diagnostics"]): Steps<Plan> {
    const nearest = yield* cloneInSteps(tenants);
    return { gpus: describeGpus(planner, scenario, []), tenants: [], exhaustive, nearest, diagnostics };
  }
  if (allocation.outcome !== PlanOutcome.Planned) {
    const { nearest, diagnostics: reasons } = yield* explainRefusal(planning, written, problem, allocation);
    const diagnostics = [...reasons, ...adapted.diagnostics, ...(yield* planner.review(devices, []))];
    return { plan: yield* refused(nearest, diagnostics), planning, problem, granted: [] };
  }

  const granted = yield* withSlices(planner, scenario, allocation);
  const { forecasts, misses } = yield* scaled(forecast(planning, scenario, granted), () => 1);
  const gpus = describeGpus(planner, scenario, allocation.slices.flat());
  const tenants = (yield* describeTenants(planner, granted, devices, gpus)).map((tenant, index) => ({
    ...tenant,
    ...forecasts.get(index),
  }));
  const reviews = [
    ...(yield* reviewPlan(planning, problem, allocation, tenants)),
    ...(yield* planner.review(devices, granted)),
  ];
  const diagnostics = [
    ...misses.map((miss) => describeMiss(planning, granted, miss)),
    ...adapted.diagnostics,
    // Notes on slices that are not handed out would mislead.
    ...reviews.filter(({ severity }) => misses.length === 0 || severity !== "info"),
    ...(forecasts.size + misses.length > 0 ? modelLimits(planning.testbed, granted) : []),
    ...unknownNeighbours(held, granted),
  ];
  const plan =
    misses.length > 0
      ? yield* refused(nearestTargets(written, granted, misses), diagnostics)
      : { gpus, tenants, exhaustive, diagnostics };
  return { plan, planning, problem, granted };
}

/** `plan`, in steps of a few milliseconds. A small scenario without latency targets takes just one. */
export function* planInSteps(scenario: Scenario): Steps<Plan> {
  const checked = yield* checkInSteps(scenario);
  // Only the search for targets knows how far it is. The work after it yields 0.
  let furthest = 0;
  const { plan } = yield* scaled(arrange(scenario.tenants, checked), (fraction) => {
    furthest = Math.max(furthest, fraction);
    return furthest;
  });
  return yield* freezeInSteps(plan);
}

/**
 * Turns a scenario's shares, unit counts, latency targets and fixed masks into disjoint slices and their settings.
 * A request that cannot be met, or a target that is missed, gives no tenants, an error among the diagnostics, and `nearest`.
 * @throws InputError if the scenario is malformed.
 */
export function plan(scenario: Scenario, options: ProgressOptions = {}): Plan {
  checkMembers("The options", options, ["onProgress", "signal"]);
  return complete(planInSteps(scenario), options);
}
