import { type Diagnostic, error } from "../base/diagnostic.ts";
import { inputError } from "../base/errors.ts";
import { counted, inMicroseconds, quote } from "../base/text.ts";
import { PlanOutcome } from "../core/plan.ts";
import type { Ask, CheckedScenario } from "../scenario/scenario.ts";
import { checkSize } from "../simulate/measure.ts";
import { inParts } from "../simulate/parts.ts";
import { predictP99 } from "../simulate/predict.ts";
import { type Steps, scaled } from "../simulate/steps.ts";
import { allocate, type Problem } from "./allocate.ts";
import { type GrantedTenant, withSlices } from "./describe.ts";
import type { Planning } from "./planning.ts";

/** One size of one tenant's slice, with everybody's slices at that size. */
export interface Sizing {
  readonly problem: Problem;
  readonly granted: readonly GrantedTenant[];
  readonly effectiveUnits: number;
}

const withAsk = (problem: Problem, index: number, ask: Ask): Problem => ({
  ...problem,
  tenants: problem.tenants.map((tenant, at) => (at === index ? { ...tenant, ask } : tenant)),
});

/** Every size that a tenant's slice can have beside the others, smallest first. */
export function* sizesOf(
  { planner }: Planning,
  scenario: CheckedScenario,
  base: Problem,
  index: number,
): Generator<Sizing> {
  for (let units = 1; ; ) {
    const problem = withAsk(base, index, { kind: "units", units });
    const allocation = allocate(planner, problem);
    if (allocation.outcome !== PlanOutcome.Planned) return;
    const effectiveUnits = Math.min(...(allocation.slices[index] ?? []).map((slice) => slice.effectiveUnits));
    yield { problem, granted: withSlices(planner, scenario, allocation), effectiveUnits };
    units = effectiveUnits + 1;
  }
}

function targetsOf({ tenants }: CheckedScenario): { readonly index: number; readonly p99Us: number }[] {
  return tenants.flatMap(({ ask, kernels }, index) => {
    if (ask.kind !== "target") return [];
    if (kernels.length > 0) return [{ index, p99Us: ask.p99Us }];
    const message = "A latency target needs kernels to simulate. Add them, or ask for units or a share.";
    throw inputError("missing-member", message, { path: `tenants[${index}].targetP99Us` });
  });
}

type Predictor = (sizing: Sizing, giveUpAboveUs?: number) => Steps<number>;

/** A gain below this factor is not worth a larger slice. */
const WORTHWHILE_GAIN = 1.01;
/** Covers the error of an approximate percentile, so that a size which is given up could not have been chosen. */
const GIVE_UP_MARGIN = 1.002;

/** The smallest of the sizes that come closest. Larger ones go first, so that most others can be given up early. */
function* closestOf(sizings: readonly Sizing[], p99Of: Predictor): Steps<Sizing | undefined> {
  const falling = sizings.toReversed();
  const boundAfter = (larger: readonly (number | undefined)[]): number =>
    larger.reduce<number>((least, p99Us = least) => Math.min(least, p99Us), Number.POSITIVE_INFINITY) *
    WORTHWHILE_GAIN;
  const predictions = yield* inParts<number>({
    count: falling.length,
    run(at, known) {
      const boundUs = boundAfter(known.slice(0, at)) * GIVE_UP_MARGIN;
      return p99Of(falling[at] as Sizing, Number.isFinite(boundUs) ? boundUs : undefined);
    },
  });
  return falling.findLast((_, at) => (predictions[at] as number) <= boundAfter(predictions.slice(0, at)));
}

/**
 * The smallest slice that meets the target, or failing that the smallest of those that come closest.
 * Every size is tried in turn, because a larger slice is not always a faster one.
 */
function* search(
  planning: Planning,
  scenario: CheckedScenario,
  base: Problem,
  index: number,
  p99Us: number,
): Steps<Problem> {
  const sizes = sizesOf(planning, scenario, base, index);
  const sizings: Sizing[] = [];
  const sizingAt = (at: number): Sizing | undefined => {
    while (sizings.length <= at) {
      const next = sizes.next();
      if (next.done) break;
      sizings.push(next.value);
    }
    return sizings[at];
  };
  const p99Of: Predictor = ({ granted }, giveUpAboveUs) =>
    scaled(predictP99(planning.testbed, granted, granted[index] as GrantedTenant, giveUpAboveUs), () => 0);
  const mostUnits = Math.max(...scenario.devices.map(({ units }) => units));
  const rising = inParts<"met" | "missed" | "no-such-size">({
    count: mostUnits + 1,
    *run(at) {
      const sizing = sizingAt(at);
      if (sizing === undefined) return "no-such-size";
      checkSize(sizing.granted, false);
      return (yield* p99Of(sizing, p99Us)) <= p99Us ? "met" : "missed";
    },
    isLast: (verdict) => verdict !== "missed",
  });
  const verdicts = yield* scaled(rising, () => (sizings.at(-1)?.effectiveUnits ?? 0) / mostUnits / 2);
  const last = sizingAt(verdicts.length - 1);
  const chosen = last ?? (yield* scaled(closestOf(sizings, p99Of), (fraction) => (1 + fraction) / 2));
  return chosen?.problem ?? base;
}

/** Replaces each latency target by a number of units. Earlier tenants choose first. */
export function* sizeTargets(
  planning: Planning,
  scenario: CheckedScenario,
  adapted: Problem,
): Steps<Problem> {
  const targets = targetsOf(scenario).filter(({ index }) => adapted.tenants[index]?.ask.kind === "target");
  let problem = targets.reduce(
    (sized, { index }) => withAsk(sized, index, { kind: "units", units: 1 }),
    adapted,
  );
  // One target's slice can change another's shape or neighbours, so with several they get a second turn.
  const turns = targets.length > 1 ? [...targets, ...targets] : targets;
  for (const [turn, { index, p99Us }] of turns.entries()) {
    const searching = search(planning, scenario, problem, index, p99Us);
    problem = yield* scaled(searching, (fraction) => (turn + fraction) / turns.length);
  }
  return problem;
}

export interface TargetOutcome {
  /** By tenant; undefined without a target, and infinite if a launch fails. */
  readonly predictedUs: readonly (number | undefined)[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Simulates each tenant with a target on the slices that it finally got. */
export function* checkTargets(
  planning: Planning,
  scenario: CheckedScenario,
  granted: readonly GrantedTenant[],
): Generator<unknown, TargetOutcome> {
  const predictedUs: (number | undefined)[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const { index, p99Us } of targetsOf(scenario)) {
    checkSize(granted, false);
    const tenant = granted[index] as GrantedTenant;
    const predicted = yield* predictP99(planning.testbed, granted, tenant);
    predictedUs[index] = predicted;
    if (predicted <= p99Us) continue;
    const size = counted(tenant.slices[0]?.effectiveUnits ?? 0, planning.unit);
    const closest = Number.isFinite(predicted)
      ? `The closest is ${inMicroseconds(predicted)}, on ${size}, which is what it is given here.`
      : "Its launches time out or never end.";
    const message = `No slice gives ${quote(tenant.name)} a p99 of ${inMicroseconds(p99Us)} beside the others. ${closest}`;
    diagnostics.push(
      error("target-missed", message, { tenant: tenant.name, path: `${tenant.path}.targetP99Us` }),
    );
  }
  return { predictedUs, diagnostics };
}
