import fc from "fast-check";
import { expect, test } from "vitest";
import { plan, planDeployment, simulate, sweep } from "../../src/index.ts";
import { readProfile } from "../../src/node.ts";
import { codesOf, kernel, scenarioOn } from "../simulate/gpu-support.ts";
import { fromRoot } from "../support/files.ts";

const timed = (...us) => [8, 32, 132].map((units, index) => ({ units, us: us[index] }));
const BERT = timed(22148, 6065, 1747);
const DECODE = timed(3739, 1450, 1112);
const HOG = { measured: timed(2288, 651, 369), share: "rest" };
const serving = (measured, perSecond, targetP99Us) => ({
  measured,
  requests: { perSecond, count: 500 },
  targetP99Us,
});
const onH200 = (...tenants) => scenarioOn("h200", tenants);
const sizes = ({ tenants }) => tenants.map(({ effectiveUnits }) => effectiveUnits);
const missed = ({ diagnostics }) =>
  diagnostics.filter(({ code }) => code === "target-missed").map(({ tenant }) => tenant);
const keeps = ({ p99RangeUs, load }, targetUs) => p99RangeUs[1] <= targetUs && load < 1;

test.each(["h200", "mi300x"])(
  "on %s a target gets the smallest slice whose range keeps it, beside a hog",
  (device) => {
    fc.assert(
      fc.property(
        fc.integer({ min: 5, max: 60 }),
        fc.integer({ min: 30_000, max: 90_000 }),
        (perSecond, targetUs) => {
          const scenario = scenarioOn(device, [serving(BERT, perSecond, targetUs), HOG]);
          const { effectiveUnits, tenants } = sweep(scenario, "a").points.find((point) =>
            keeps(point.tenants[0], targetUs),
          );
          const [{ p99Us, p99RangeUs }] = tenants;
          expect(plan(scenario).tenants[0]).toMatchObject({
            effectiveUnits,
            predictedP99Us: p99Us,
            p99RangeUs,
          });
        },
      ),
      { numRuns: 3 },
    );
  },
);

test("a busy neighbour costs units", () => {
  const chat = serving(DECODE, 200, 9000);
  expect(sizes(plan(onH200(chat, HOG)))[0]).toBeGreaterThan(sizes(plan(onH200(chat)))[0]);
});

test("targets are all met together, and none would be on a slice one size smaller", () => {
  const tenants = [serving(BERT, 40, 40_000), serving(DECODE, 150, 14_000), serving(BERT, 20, 30_000)];
  const units = sizes(plan(onH200(...tenants, HOG)));
  const allKept = (chosen) =>
    simulate(
      onH200(
        ...tenants.map(({ targetP99Us: _, ...tenant }, index) => ({ ...tenant, units: chosen[index] })),
        HOG,
      ),
    )
      .tenants.slice(0, -1)
      .every((result, index) => keeps(result, tenants[index].targetP99Us));
  expect(allKept(units)).toBe(true);
  for (const index of tenants.keys()) expect(allKept(units.with(index, units[index] - 8))).toBe(false);
});

test.each([
  ["requests", serving(BERT, 10, 100), serving(BERT, 40, 15_000)],
  [
    "launches",
    ...[50, 150].map((targetP99Us) => ({
      targetP99Us,
      kernels: [kernel(targetP99Us === 50 ? 2000 : 128, 1024, 100)],
    })),
  ],
])(
  "a target for %s that cannot be met takes nothing from one that can, and no settings are handed out",
  (_, lost, sound) => {
    const scenario = onH200(lost, sound);
    const result = plan(scenario);
    expect([missed(result), result.tenants]).toEqual([["a"], []]);
    expect(planDeployment(scenario, { format: "compose" }).text).toBe("");
    expect(result.nearest[1]).toEqual(scenario.tenants[1]);
    expect(plan({ ...scenario, tenants: result.nearest }).tenants).toHaveLength(2);
  },
);

test.each([
  ["requests", { measured: BERT, requests: { perSecond: 160, count: 5 } }, 36],
  ["launches", { kernels: [kernel(264, 1024, 100, { everyUs: 500, count: 5 })] }, 36],
])("a slice that its %s outrun is never chosen, however loose the target", (_, work, units) => {
  const scenario = onH200({ ...work, targetP99Us: 1e9 });
  expect(sizes(plan(scenario))).toEqual([units]);
  expect(codesOf(simulate(scenario))).not.toContain("overloaded");
});

test("a rate that outruns the whole card is missed, and says so", () => {
  const { diagnostics, nearest } = plan(onH200(serving(BERT, 900, 1e9)));
  expect(diagnostics[0]).toMatchObject({
    code: "target-missed",
    message: expect.stringContaining("faster than they are served"),
  });
  expect(nearest[0]).not.toHaveProperty("targetP99Us");
});

test("the highest rate keeps the target on that slice, and 5 % more does not", () => {
  const [{ effectiveUnits: units, maxRequestsPerSecond }] = plan(
    onH200(serving(BERT, 30, 50_000), HOG),
  ).tenants;
  const at = (perSecond) =>
    simulate(onH200({ measured: BERT, units, requests: { perSecond, count: 500 } }, HOG)).tenants[0];
  expect(maxRequestsPerSecond).toBeGreaterThanOrEqual(30);
  expect([1, 1.05].map((factor) => keeps(at(factor * maxRequestsPerSecond), 50_000))).toEqual([true, false]);
});

const traced = async (model, members) => {
  const path = (units) => fromRoot(`test/vectors/models/first/${model}.${units}.graph.json.gz`);
  const { name: _name, ...tenant } = (
    await readProfile([132, 32].map((units) => ({ path: path(units), units })))
  ).tenant;
  return { ...tenant, ...members };
};

test.each([
  ["the first was rounded up for the second's sake", ["resnet50", 52.6, 24_000], ["resnet50", 18.8, 9400]],
  ["the models differ", ["resnet50", 20.5, 24_905], ["bert", 128, 26_409]],
])("beside a busy rest, no pair of smaller slices keeps two targets, where %s", async (_, ...pair) => {
  const models = await Promise.all(
    pair.map(([model, perSecond]) => traced(model, { requests: { perSecond } })),
  );
  const rest = await traced("stream-add", { requests: {}, share: "rest" });
  const targets = pair.map(([, , targetUs]) => targetUs);
  const asking = (member, values) =>
    onH200(...models.map((model, at) => ({ ...model, [member]: values[at] })), rest);
  const keepsBoth = (units) => {
    const { tenants } = simulate(asking("units", units));
    return targets.every((targetUs, at) => keeps(tenants[at], targetUs));
  };
  const [first, second, left] = sizes(plan(asking("targetP99Us", targets)));
  expect(keepsBoth([first, second])).toBe(true);
  const smaller = [-12, -8, -4, 0, 4, 8]
    .map((more) => [first + more, second - more - 4])
    .filter((units) => sizes(plan(asking("units", units)))[2] > left);
  expect(smaller.length).toBeGreaterThan(1);
  expect(smaller.filter(keepsBoth)).toEqual([]);
});

test("a neighbour's log counts however late it starts", () => {
  const beside = (fromUs) => {
    const atUs = Array.from({ length: 200_000 }, (_, at) => fromUs + 600 * at);
    return sizes(plan(onH200(serving(BERT, 100, 30_000), { ...HOG, requests: { atUs } })))[0];
  };
  expect(beside(150e6)).toBeGreaterThan(sizes(plan(onH200(serving(BERT, 100, 30_000))))[0]);
});

test("a neighbour that mostly pauses, and a burst, are no overload", () => {
  const pausing = { kernels: [kernel(2000, 1024, 100, { count: 50, pauseUs: 1e6 })] };
  const burst = {
    measured: BERT,
    requests: { atUs: Array.from({ length: 150 }, (_, at) => 10 * at) },
    targetP99Us: 1e7,
  };
  expect(missed(plan(onH200(serving(BERT, 100, 30_000), pausing)))).toEqual([]);
  expect(sizes(plan(onH200(burst)))).toEqual([8]);
});
