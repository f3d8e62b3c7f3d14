import { checkCallbacks, checkMembers } from "../../base/arguments.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { complete, type ProgressOptions, type Steps, scaled } from "../../base/steps.ts";
import { freezeInSteps } from "../../base/values.ts";
import { modelLimits } from "../../engine/predict/basis.ts";
import { type MeasureOptions, measure } from "../../engine/predict/measure.ts";
import type { Simulation } from "../../engine/predict/result.ts";
import { hasWork } from "../../engine/predict/run.ts";
import { TraceWriter } from "../../engine/predict/trace.ts";
import { checkInSteps } from "../../input/scenario/check.ts";
import type { CheckedScenario, Scenario } from "../../model/scenario.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { describeUnits } from "../plan/describe.ts";
import { type Arrangement, arrange } from "../plan/plan.ts";
import type { Planning } from "../plan/planning.ts";

export interface SimulateOptions {
  /** Whether each tenant lists its launches; true by default. Without that and a trace, memory stays flat. */
  readonly kernels?: boolean;
  /** Adds each tenant's `timeline`. */
  readonly timeline?: boolean;
  /** Adds each GPU's `recording` of every launch and block. */
  readonly record?: boolean;
  /** Receives a Chrome trace of every launch and block, piece by piece. Joined, the pieces are one JSON document. */
  readonly trace?: (text: string) => void;
}

export function* checkWorkload(scenario: Scenario): Steps<CheckedScenario> {
  const checked = yield* checkInSteps(scenario);
  if (checked.tenants.some(hasWork)) return checked;
  const message =
    "No tenant has kernels, so there is nothing to simulate. Give one a profile, measured times, or kernels such as { blocks: 64, threads: 256, blockUs: 50 }.";
  throw inputError("missing-member", message, { path: "tenants" });
}

/** Plans a scenario that is about to be simulated. */
export function arrangeWorkload(scenario: Scenario, checked: CheckedScenario): Steps<Arrangement> {
  return scaled(arrange(scenario.tenants, checked), () => 0);
}

/** The plan's warnings and errors that add something to what its runs `found`. */
export function problemsOf({ plan, planning }: Arrangement, found: readonly Diagnostic[]): Diagnostic[] {
  return plan.diagnostics.filter(
    (finding) => finding.severity !== "info" && !planning.testbed.simulator.isRedundant?.(finding, found),
  );
}

/** Simulates tenants on the slices that they have. */
export function* simulateSlices(
  { testbed, planner }: Planning,
  tenants: readonly PlacedTenant[],
  options: MeasureOptions,
): Steps<Simulation> {
  const measured = yield* measure(testbed, tenants, options);
  return {
    ...measured,
    tenants: measured.tenants.map(({ name, gpu, ...figures }, index) => {
      const slice = tenants[index]?.slices.find((candidate) => candidate.gpu === gpu);
      return { name, gpu, ...describeUnits(planner, slice), ...figures };
    }),
  };
}

/** `simulate`, in steps of a few milliseconds, for hosts that must stay responsive. */
export function* simulateInSteps(scenario: Scenario, options: SimulateOptions = {}): Steps<Simulation> {
  checkMembers("The options", options, ["kernels", "timeline", "record", "trace", "onProgress", "signal"]);
  checkCallbacks(options, ["trace"]);
  const { kernels = true, timeline = false, record = false } = options;
  const arrangement = yield* arrangeWorkload(scenario, yield* checkWorkload(scenario));
  const { planning, granted } = arrangement;
  const trace = options.trace ? new TraceWriter(options.trace) : undefined;
  const simulation = yield* simulateSlices(planning, granted, { kernels, timeline, record, trace });
  trace?.end();
  const problems = problemsOf(arrangement, simulation.diagnostics);
  const limits = granted.length > 0 ? modelLimits(planning.testbed, granted) : [];
  return yield* freezeInSteps({
    ...simulation,
    diagnostics: [...problems, ...simulation.diagnostics, ...limits],
  });
}

/**
 * Plans a scenario, and predicts each tenant's latency: that of requests from whole steps, and that of single launches
 * by placing every block as the device's scheduler does.
 * The same scenario always gives the same result.
 * @throws InputError if the scenario is malformed, has no kernels, or is past a limit.
 */
export function simulate(scenario: Scenario, options: SimulateOptions & ProgressOptions = {}): Simulation {
  return complete(simulateInSteps(scenario, options), options);
}
