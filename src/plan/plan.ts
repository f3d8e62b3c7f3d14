import { checkMembers } from "../base/arguments.ts";
import { deepFreeze } from "../base/freeze.ts";
import { PlanOutcome } from "../core/plan.ts";
import { checkScenario } from "../scenario/check.ts";
import type { CheckedScenario, Scenario, Tenant } from "../scenario/scenario.ts";
import { modelLimits } from "../simulate/measure.ts";
import { complete, type ProgressOptions, type Steps, scaled } from "../simulate/steps.ts";
import { allocate, type Problem } from "./allocate.ts";
import { describeGpus, describeTenants, type GrantedTenant, withSlices } from "./describe.ts";
import { reviewPlan } from "./findings.ts";
import { adaptToDevice, type Planning, planningFor } from "./planning.ts";
import { explainRefusal } from "./refusal.ts";
import type { Plan } from "./result.ts";
import { checkTargets, sizeTargets } from "./targets.ts";

/** A plan, with what a simulation of it needs. */
export interface Arrangement {
  readonly plan: Plan;
  readonly planning: Planning;
  /** With every latency target turned into units. */
  readonly problem: Problem;
  /** Empty if the request cannot be met. */
  readonly granted: readonly GrantedTenant[];
}

export function* arrange(written: readonly Tenant[], scenario: CheckedScenario): Steps<Arrangement> {
  const { devices } = scenario;
  const planning = planningFor(scenario);
  const { planner } = planning;
  const adapted = adaptToDevice(planning, scenario);
  const problem = yield* sizeTargets(planning, scenario, adapted.problem);
  const allocation = allocate(planner, problem);
  const { exhaustive } = allocation;
  if (allocation.outcome !== PlanOutcome.Planned) {
    const { nearest, diagnostics: reasons } = explainRefusal(planning, written, problem, allocation);
    const diagnostics = [...reasons, ...adapted.diagnostics, ...planner.review(devices, [])];
    const gpus = describeGpus(planner, devices, []);
    return { plan: { gpus, tenants: [], exhaustive, nearest, diagnostics }, planning, problem, granted: [] };
  }

  const granted = withSlices(planner, scenario, allocation);
  const targets = yield* scaled(checkTargets(planning, scenario, granted), () => 1);
  const gpus = describeGpus(planner, devices, allocation.slices.flat());
  const tenants = describeTenants(planner, granted, gpus).map((tenant, index) => {
    const predicted = targets.predictedUs[index];
    return predicted === undefined
      ? tenant
      : { ...tenant, predictedP99Us: Number.isFinite(predicted) ? predicted : null };
  });
  const diagnostics = [
    ...targets.diagnostics,
    ...adapted.diagnostics,
    ...reviewPlan(planning, problem, allocation, tenants),
    ...planner.review(devices, granted),
    ...(targets.predictedUs.length > 0 ? [modelLimits(planning.testbed)] : []),
  ];
  return { plan: { gpus, tenants, exhaustive, diagnostics }, planning, problem, granted };
}

/** `plan`, in steps of a few milliseconds. Only latency targets make it take more than one. */
export function* planInSteps(scenario: Scenario): Steps<Plan> {
  const checked = checkScenario(scenario);
  return deepFreeze((yield* arrange(scenario.tenants, checked)).plan);
}

/**
 * Turns a scenario's shares, unit counts, latency targets and fixed masks into disjoint slices and their settings.
 * A request that cannot be met gives no tenants, an error among the diagnostics, and `nearest`.
 * @throws InputError if the scenario is malformed.
 */
export function plan(scenario: Scenario, options: ProgressOptions = {}): Plan {
  checkMembers("The options", options, ["onProgress", "signal"]);
  return complete(planInSteps(scenario), options);
}
