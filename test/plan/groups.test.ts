import fc from "fast-check";
import { expect, test } from "vitest";
import { complete } from "../../src/base/steps.ts";
import { AskKind, groupModel, PlanMode, PlanOutcome, searchPlan } from "../../src/core/plan.ts";
import { Mask, maskOf, wordsOf } from "../../src/model/mask.ts";

const RUNS = { numRuns: Number(process.env.COREMASK_RUNS ?? 400) };
const sum = (values) => values.reduce((total, value) => total + value, 0);
const round = (value) => Math.round(value * 1e9) / 1e9;
const unitsOf = ({ groups, groupSize, remainder }) => groups * groupSize + remainder;

function partsOf({ groups, groupSize, remainder }) {
  const sizes = [...Array(groups).fill(groupSize), ...(remainder > 0 ? [remainder] : [])];
  return sizes.map((size, part) => Mask.range(part * groupSize, part * groupSize + size - 1));
}

/** The sizes that the tenants get, for every way to give each part to one of them or to nobody. */
function everyDivision(parts, tenants) {
  let divisions = [Array(tenants).fill(0)];
  for (const size of parts.map((part) => part.count())) {
    const next = divisions.flatMap((sizes) => [
      sizes,
      ...sizes.map((held, tenant) => sizes.with(tenant, held + size)),
    ]);
    divisions = [...new Map(next.map((sizes) => [sizes.join(), sizes])).values()];
  }
  return divisions;
}

/** Higher is better, compared from the left: the least ratio, what `rest` gets, and minus the units in use. */
function score(requests, capacity, sizes) {
  const least = requests.map(({ kind, amount }) => (kind === AskKind.Units ? amount : 1));
  if (sizes.some((size, tenant) => size < least[tenant])) return undefined;
  const ratios = requests.map(({ kind, amount }, tenant) =>
    kind === AskKind.Share ? sizes[tenant] / (amount * capacity) : 1,
  );
  return [
    round(Math.min(1, ...ratios)),
    sizes[requests.findIndex(({ kind }) => kind === AskKind.Rest)] ?? 0,
    -sum(sizes),
  ];
}

const bestOf = (scores) =>
  scores.filter(Boolean).sort((a, b) => b[0] - a[0] || b[1] - a[1] || b[2] - a[2])[0];

function search(split, takens, requests) {
  const { outcome, exhaustive, slices } = complete(
    searchPlan({
      mode: PlanMode.Plan,
      gpus: takens.map((taken) => ({ model: groupModel(split, wordsOf(taken)), memoryBytes: 0 })),
      requests: requests.map((request) => ({ span: 1, memoryBytes: 0, ...request })),
    }),
  );
  expect(exhaustive).toBe(true);
  const used = [...takens];
  for (const { gpu, mask: words, effectiveUnits } of slices) {
    const mask = maskOf(words);
    const whole = partsOf(split).filter((part) => part.isSubsetOf(mask));
    expect([mask.overlaps(used[gpu]), mask.count(), sum(whole.map((part) => part.count()))]).toEqual([
      false,
      effectiveUnits,
      effectiveUnits,
    ]);
    used[gpu] = used[gpu].or(mask);
  }
  return { outcome, slices };
}

const splits = fc.record({
  groups: fc.integer({ min: 1, max: 7 }),
  groupSize: fc.constantFrom(1, 2, 3, 4, 8),
  remainder: fc.integer({ min: 0, max: 13 }),
});
const fixedBits = fc.array(fc.nat(), { maxLength: 2 });
const takenOf = (split, bits) => Mask.fromIndexes(bits.map((bit) => bit % unitsOf(split)));
const freeParts = (split, taken) => partsOf(split).filter((part) => !part.overlaps(taken));
const unitAsks = fc.record({ kind: fc.constant(AskKind.Units), amount: fc.integer({ min: 1, max: 14 }) });
const shareAsks = fc.record({
  kind: fc.constant(AskKind.Share),
  amount: fc.integer({ min: 1, max: 33 }).map((n) => n / 100),
});

test("on one GPU the plan is whole, disjoint parts, and equals a brute-force optimum", () => {
  const asks = fc.array(fc.oneof(unitAsks, shareAsks), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(splits, fixedBits, asks, fc.boolean(), (split, bits, some, hasRest) => {
      const requests = hasRest ? [...some, { kind: AskKind.Rest, amount: 0 }] : some;
      const [taken, capacity] = [takenOf(split, bits), unitsOf(split)];
      const divisions = everyDivision(freeParts(split, taken), requests.length);
      const best = bestOf(divisions.map((sizes) => score(requests, capacity, sizes)));
      const { outcome, slices } = search(split, [taken], requests);
      if (outcome === PlanOutcome.Oversubscribed) {
        const asked = sum(
          requests.map(({ kind, amount }) => (kind === AskKind.Share ? amount * capacity : amount)),
        );
        expect(asked).toBeGreaterThan(capacity - taken.count());
        return;
      }
      const sizes = slices.map(({ effectiveUnits }) => effectiveUnits);
      expect(outcome === PlanOutcome.Planned ? score(requests, capacity, sizes) : undefined).toEqual(best);
    }),
    RUNS,
  );
});

test("on two GPUs a request is met exactly when brute force can meet it", () => {
  const asks = fc.array(fc.tuple(unitAsks, fc.constantFrom(1, 1, 2)), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(splits, fixedBits, fixedBits, asks, (split, first, second, pairs) => {
      const requests = pairs.map(([ask, span]) => ({ ...ask, span }));
      const takens = [first, second].map((bits) => takenOf(split, bits));
      const [left, right] = takens.map((taken) => {
        const divisions = everyDivision(freeParts(split, taken), requests.length);
        const served = divisions.map((sizes) =>
          sizes.map((size, tenant) => Number(size >= requests[tenant].amount)),
        );
        return [...new Map(served.map((flags) => [flags.join(), flags])).values()];
      });
      const canFit = left.some((a) =>
        right.some((b) => requests.every(({ span }, at) => a[at] + b[at] >= span)),
      );
      const { outcome, slices } = search(split, takens, requests);
      expect(outcome === PlanOutcome.Planned).toBe(canFit);
      expect(
        slices.filter(({ request, effectiveUnits }) => effectiveUnits < requests[request].amount),
      ).toEqual([]);
      expect(slices).toHaveLength(canFit ? sum(requests.map(({ span }) => span)) : 0);
    }),
    RUNS,
  );
});

const H100 = { groups: 15, groupSize: 8, remainder: 12 };
const units = (amount, more) => ({ kind: AskKind.Units, amount, ...more });
const rangesOf = ({ slices }) => slices.map(({ mask }) => maskOf(mask).toRanges());

test("the remainder is left out on a tie, and otherwise goes to the largest tenant that gains by it", () => {
  expect(rangesOf(search({ ...H100, remainder: 8 }, [Mask.empty], [units(16)]))).toEqual(["0-15"]);
  expect(rangesOf(search(H100, [Mask.empty], [units(20), units(12)]))).toEqual(["112-131", "0-15"]);
});

test("a tenant's slices are equal, even if the remainder is free on one GPU only", () => {
  const takens = [Mask.empty, Mask.range(120, 131)];
  expect(rangesOf(search(H100, takens, [units(12, { span: 2 })]))).toEqual(["0-15", "0-15"]);
  expect(rangesOf(search(H100, takens, [{ kind: AskKind.Rest, amount: 0, span: 2 }]))).toEqual([
    "0-119",
    "0-119",
  ]);
});

test("making slices equal does not widen one that needs the remainder to the whole GPU", () => {
  const takens = [Mask.range(0, 7), Mask.range(0, 7), Mask.empty, Mask.range(120, 131)];
  const found = search(H100, takens, [units(121, { span: 2 }), units(12, { span: 2 })]);
  expect(rangesOf(found)).toEqual(["8-131", "8-131", "0-15", "0-15"]);
});

test("a tenant's slices are equal wherever both GPUs have enough free groups", () => {
  fc.assert(
    fc.property(splits, fixedBits, fixedBits, unitAsks, (split, first, second, ask) => {
      const takens = [first, second].map((bits) => takenOf(split, bits));
      const inGroups = (taken) => freeParts({ ...split, remainder: 0 }, taken).length * split.groupSize;
      fc.pre(takens.every((taken) => inGroups(taken) >= ask.amount));
      const [a, b] = search(split, takens, [{ ...ask, span: 2 }]).slices;
      expect(a.effectiveUnits).toBe(b.effectiveUnits);
    }),
    RUNS,
  );
});
