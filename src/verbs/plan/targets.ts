// Turns latency targets into sizes of slices.
import { inputError } from "../../base/errors.ts";
import { sum } from "../../base/numbers.ts";
import { inParts, type Steps, scaled } from "../../base/steps.ts";
import { allocate, type Problem } from "../../engine/allocate/allocate.ts";
import { firstWith } from "../../engine/allocate/nearest.ts";
import { checkSize } from "../../engine/predict/measure.ts";
import { predictP99, TOP } from "../../engine/predict/predict.ts";
import { hasWork } from "../../engine/predict/run.ts";
import type { CheckedScenario } from "../../model/scenario.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import type { Planning } from "./planning.ts";
import { type Sizing, sizeFrom, sizesOf, unitsAbove, withAsk } from "./sizes.ts";

export interface Target {
  /** Of its tenant. */
  readonly index: number;
  readonly p99Us: number;
}

export function targetsOf({ tenants }: CheckedScenario): Target[] {
  return tenants.flatMap((tenant, index) => {
    if (tenant.ask.kind !== "target") return [];
    if (hasWork(tenant)) return [{ index, p99Us: tenant.ask.p99Us }];
    const message =
      "A latency target needs kernels, a profile or measured times to simulate. Add them, or ask for units or a share.";
    throw inputError("missing-member", message, { path: `tenants[${index}].targetP99Us` });
  });
}

type Predictor = (sizing: Sizing, giveUpAboveUs?: number) => Steps<number>;

const HALF_WAY_STEPS = 100;
/** Trades take time with the square of the targets. */
const MOST_TRADERS = 8;
const MOST_SIZES_TRADED = 6;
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

/** Neighbours slow each other, so a size is judged with everybody's slices in place. */
class Search {
  readonly #planning: Planning;
  readonly #scenario: CheckedScenario;
  /** By tenant and everybody's slices. The same ones come up again and again. */
  readonly #verdicts = new Map<string, boolean>();

  constructor(planning: Planning, scenario: CheckedScenario) {
    this.#planning = planning;
    this.#scenario = scenario;
  }

  #sizeFrom(base: Problem, index: number, leastUnits: number): Steps<Sizing | undefined> {
    return sizeFrom(this.#planning, this.#scenario, base, index, leastUnits);
  }

  #top({ granted }: Sizing, index: number, giveUpAboveUs?: number): Steps<number> {
    const { testbed } = this.#planning;
    return scaled(predictP99(testbed, granted, granted[index] as PlacedTenant, TOP, giveUpAboveUs), () => 0);
  }

  *#meets(sizing: Sizing, targets: readonly Target[]): Steps<boolean> {
    const slices = sizing.granted.map(({ slices }) =>
      slices.map(({ gpu, mask }) => `${gpu}:${mask?.toHex()}`),
    );
    for (const { index, p99Us } of targets) {
      const key = `${index} ${slices.join(" ")}`;
      const isMet = this.#verdicts.get(key) ?? (yield* this.#top(sizing, index, p99Us)) <= p99Us;
      this.#verdicts.set(key, isMet);
      if (!isMet) return false;
    }
    return true;
  }

  /** The first size of one tenant's slice that meets the targets. Each is tried, as a larger one is not always faster. */
  *#firstMeeting(
    base: Problem,
    index: number,
    leastUnits: number,
    targets: readonly Target[],
  ): Steps<Problem | undefined> {
    const from = (units: number) => this.#sizeFrom(base, index, Math.max(units, leastUnits));
    const sizings: Sizing[] = [];
    function* sizingAt(at: number): Steps<Sizing | undefined> {
      while (sizings.length <= at) {
        const next = yield* from(unitsAbove(sizings.at(-1)));
        if (next === undefined) break;
        sizings.push(next);
      }
      return sizings[at];
    }
    const meets = (sizing: Sizing) => this.#meets(sizing, targets);
    const verdicts = yield* inParts<"met" | "missed" | "no-such-size">({
      count: mostUnitsOf(base) + 1,
      *run(at) {
        const sizing = yield* sizingAt(at);
        return sizing === undefined ? "no-such-size" : (yield* meets(sizing)) ? "met" : "missed";
      },
      isLast: (verdict) => verdict !== "missed",
    });
    return (yield* sizingAt(verdicts.length - 1))?.problem;
  }

  /** Grows slices until all the targets are met at once. Undefined if one runs out of room. */
  *grow(base: Problem, targets: readonly Target[]): Steps<Problem | undefined> {
    let problem: Problem | undefined = base;
    for (let turn = 0, settled = 0; settled < targets.length; turn++) {
      const target = targets[turn % targets.length] as Target;
      const units = unitsAsked(problem, target);
      problem = yield* this.#firstMeeting(problem, target.index, units, [target]);
      if (problem === undefined) return undefined;
      settled = unitsAsked(problem, target) === units ? settled + 1 : 1;
    }
    return problem;
  }

  /** Each target asks for all that it got. One that got more by rounding would lose it when a neighbour shrinks. */
  *#pinned(base: Problem, targets: readonly Target[]): Steps<Problem> {
    const { slices } = yield* allocate(this.#planning.planner, base);
    return targets.reduce((problem, { index }) => {
      const units = Math.min(...(slices[index] ?? []).map(({ effectiveUnits }) => effectiveUnits));
      return withAsk(problem, index, { kind: "units", units });
    }, base);
  }

  /** A slice that grew beside a large `rest` may need less, now that the others have taken from that. */
  *#shrink(base: Problem, targets: readonly Target[]): Steps<Problem> {
    let problem = base;
    for (let turn = 0, settled = 0; settled < targets.length; turn++) {
      const target = targets[turn % targets.length] as Target;
      const ownFirst = [target, ...targets.filter((other) => other !== target)];
      const found = yield* this.#pinned(
        (yield* this.#firstMeeting(problem, target.index, 1, ownFirst)) ?? problem,
        targets,
      );
      const isSmaller = totalAsked(found, targets) < totalAsked(problem, targets);
      if (isSmaller) problem = found;
      settled = isSmaller ? 0 : settled + 1;
    }
    return problem;
  }

  /** The largest slice that a tenant can have of at most `mostUnits`. */
  *#largest(base: Problem, { index }: Target, mostUnits: number): Steps<Sizing | undefined> {
    const from = (units: number) => this.#sizeFrom(base, index, units);
    function* isTooMany(units: number): Steps<boolean> {
      return ((yield* from(units))?.effectiveUnits ?? Number.POSITIVE_INFINITY) > mostUnits;
    }
    const units = (yield* firstWith(true, 1, mostUnits, isTooMany)) - 1;
    return units > 0 ? yield* from(units) : undefined;
  }

  /**
   * For a target that ran out of room. The others grew beside a large `rest`, and may need less once this one has
   * taken all of that.
   */
  *squeezeIn(base: Problem, target: Target, met: readonly Target[]): Steps<Problem | undefined> {
    const filled = (problem: Problem) => this.#largest(problem, target, mostUnitsOf(base));
    let problem = base;
    for (const other of met) {
      let sizing = yield* this.#sizeFrom(problem, other.index, 1);
      for (; sizing; sizing = yield* this.#sizeFrom(problem, other.index, unitsAbove(sizing))) {
        const beside = yield* filled(sizing.problem);
        if (beside !== undefined && (yield* this.#meets(beside, [other]))) break;
        yield 0;
      }
      problem = sizing?.problem ?? problem;
    }
    const last = yield* filled(problem);
    return last !== undefined && (yield* this.#meets(last, [target, ...met])) ? last.problem : undefined;
  }

  /** One slice a few sizes smaller and another larger, with fewer units in all. Undefined if no such pair meets the targets. */
  *#trade(base: Problem, targets: readonly Target[]): Steps<Problem | undefined> {
    for (const giver of targets) {
      const now = yield* this.#sizeFrom(base, giver.index, unitsAsked(base, giver));
      let less = now;
      for (let left = MOST_SIZES_TRADED; left > 0 && now && less; left--) {
        less = yield* this.#largest(base, giver, less.effectiveUnits - 1);
        if (less === undefined) break;
        for (const taker of targets.filter((other) => other !== giver)) {
          const own = now.granted[taker.index]?.slices[0]?.effectiveUnits ?? 0;
          const most = own + now.effectiveUnits - less.effectiveUnits - 1;
          const traded = yield* this.#largest(less.problem, taker, most);
          if (traded === undefined || traded.effectiveUnits <= own) continue;
          if (yield* this.#meets(traded, [giver, ...targets.filter((other) => other !== giver)]))
            return traded.problem;
        }
      }
    }
    return undefined;
  }

  /** The fewest units that keep the targets, as far as single slices and pairs of them can be changed. */
  *settle(base: Problem, targets: readonly Target[]): Steps<Problem> {
    const mayTrade = targets.length <= MOST_TRADERS && base.tenants.some(({ ask }) => ask.kind === "rest");
    for (let problem = yield* this.#pinned(base, targets); targets.length > 1; ) {
      const shrunk = yield* this.#shrink(problem, targets);
      const traded = mayTrade ? yield* this.#trade(shrunk, targets) : undefined;
      problem = traded ? yield* this.#pinned(traded, targets) : shrunk;
      if (totalAsked(problem, targets) >= totalAsked(shrunk, targets)) return shrunk;
    }
    return base;
  }

  /** For a target that is missed: the smallest slice that comes closest, of those that cost no other its target. */
  *approach(base: Problem, { index }: Target, met: readonly Target[]): Steps<Problem> {
    const harmless = yield* sizesOf(this.#planning, this.#scenario, base, index, (sizing) =>
      this.#meets(sizing, met),
    );
    return (
      (yield* closestOf(harmless, (sizing, giveUpAboveUs) => this.#top(sizing, index, giveUpAboveUs)))
        ?.problem ?? base
    );
  }
}

const mostUnitsOf = ({ devices }: Problem): number => Math.max(...devices.map(({ units }) => units));

function unitsAsked({ tenants }: Problem, { index }: Target): number {
  const ask = tenants[index]?.ask;
  return ask?.kind === "units" ? ask.units : 1;
}

const totalAsked = (problem: Problem, targets: readonly Target[]): number =>
  sum(targets.map((target) => unitsAsked(problem, target)));

/** Replaces each latency target by a number of units. Where not all can be met, earlier tenants come first. */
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
  if (targets.length === 0) return problem;
  const smallest = yield* sizeFrom(planning, scenario, problem, (targets[0] as Target).index);
  if (smallest === undefined) return problem;
  yield* checkSize(planning.testbed, smallest.granted, false);

  // How many runs a search takes is not known, so its progress only nears the end.
  let steps = 0;
  const paced = <Result>(work: Steps<Result>) =>
    scaled(work, () => ++steps / (steps + HALF_WAY_STEPS * targets.length));
  const search = new Search(planning, scenario);
  const together = yield* paced(search.grow(problem, targets));
  if (together !== undefined) return yield* paced(search.settle(together, targets));

  let met: Target[] = [];
  for (const target of targets.length > 1 ? targets : []) {
    const grown =
      (yield* paced(search.grow(problem, [target, ...met]))) ??
      (yield* paced(search.squeezeIn(problem, target, met)));
    if (grown === undefined) continue;
    met = [target, ...met];
    problem = yield* paced(search.settle(grown, met));
  }
  for (const target of targets.filter((each) => !met.includes(each)))
    problem = yield* paced(search.approach(problem, target, met));
  return problem;
}
