// A call can be cancelled between two steps, so no step may grow with the input. `npm run bench -- cancel` times them.
import { expect, test } from "vitest";
import { seededRandom } from "../../bench/measure.ts";
import { named, randomShares, times } from "../../bench/workloads.ts";
import { sortInSteps } from "../../src/base/sort.ts";
import { complete } from "../../src/base/steps.ts";
import { amd, Mask, plan, planInSteps } from "../../src/index.ts";
import { problemsOf } from "../scenario/support.ts";

const KERNEL = { blocks: 1, threads: 64, blockUs: 5 };
const full = (gpus) => ({
  device: "mi300x",
  gpus,
  tenants: named(randomShares(gpus, 4, 1).map((share) => ({ share }))),
});

/** The most items of a list that one step reads. */
function mostReadInAStep(length, item, scenarioWith) {
  let read = new Set();
  const list = new Proxy(Array(length).fill(item), {
    get(target, key) {
      read.add(key);
      return target[key];
    },
  });
  let most = 0;
  for (const steps = planInSteps(scenarioWith(list)); ; read = new Set()) {
    const { done } = steps.next();
    most = Math.max(most, read.size);
    if (done) return most;
  }
}

test("a small plan takes one step", () => {
  expect([
    ...planInSteps({ device: "mi300x", tenants: named([{ share: "25%" }, { share: "rest" }]) }),
  ]).toEqual([]);
});

test("progress never falls", () => {
  const target = {
    targetP99Us: 4000,
    measured: [{ units: 16, us: 900 }],
    requests: { perSecond: 100, count: 300 },
  };
  const tenants = named([target, { units: 16, kernels: times(2000, () => KERNEL) }]);
  const fractions = [...planInSteps({ device: "h100", tenants })];
  expect(fractions).toContain(1);
  expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
});

test("checking reads long lists a piece at a time", () => {
  const withKernels = (kernels) => ({ device: "h100", tenants: named([{ kernels }]) });
  expect(mostReadInAStep(10_000, KERNEL, withKernels)).toBeLessThan(2000);
  const withLog = (atUs) => ({ device: "h100", tenants: named([{ kernels: [KERNEL], requests: { atUs } }]) });
  expect(mostReadInAStep(300_000, 5, withLog)).toBeLessThan(100_000);
  const withChanges = (hintChanges) => ({ device: "adreno-740", tenants: named([{ hintChanges }]) });
  expect(mostReadInAStep(30_000, { atUs: 5, perfHint: "low" }, withChanges)).toBeLessThan(10_000);
});

test("a problem deep in a long list has its own path", () => {
  const kernels = times(2000, (index) => ({ ...KERNEL, blocks: index === 1500 ? 0 : 1 }));
  const atUs = times(20_000, (index) => (index === 19_999 ? -1 : 0));
  const tenants = named([...times(200, () => ({})), { kernels, requests: { atUs }, units: 0 }]);
  expect(problemsOf(() => plan({ device: "h100", tenants })).map(({ path }) => path)).toEqual([
    "tenants[200].units",
    "tenants[200].kernels[1500].blocks",
    "tenants[200].requests.atUs[19999]",
  ]);
});

test.each([
  ["shares that fill their GPUs", full(32), 20],
  ["a refusal", { device: "h100", gpus: 64, tenants: named(times(256, () => ({ units: 64 }))) }, 40],
  ["fixed masks", { device: "mi300x", tenants: named(times(256, () => ({ mask: "0-63" }))) }, 30],
  [
    "launches on an NPU",
    { device: "ascend-910b2", tenants: named(times(20, () => ({ kernels: times(500, () => KERNEL) }))) },
    50,
  ],
])("%s take many steps, between which other jobs may use the core", (_, scenario, leastSteps) => {
  let steps = 0;
  const onProgress = () => {
    steps++;
    expect(amd.parseHsaCuMask("0:0-7").get(0)).toEqual(Mask.full(8));
  };
  expect(plan(scenario, { onProgress })).toEqual(plan(scenario));
  expect(steps).toBeGreaterThan(leastSteps);
});

test("two searches can take turns, and one that is dropped harms no other", () => {
  const scenarios = [full(16), full(17)];
  const expected = scenarios.map((scenario) => plan(scenario));
  const [dropped, ...running] = [full(18), ...scenarios].map(planInSteps);
  const results = [];
  for (let turn = 0; results.filter(Boolean).length < 2; turn++) {
    if (turn < 3) expect(dropped.next().done).toBe(false);
    for (const [index, steps] of running.entries()) {
      const { done, value } = steps.next();
      if (done) results[index] ??= value;
    }
  }
  expect(results).toEqual(expected);
});

test("a refusal leaves the caller's tenants unfrozen", () => {
  const tenants = named([{ units: 500, kernels: [{ ...KERNEL }] }]);
  const [nearest] = plan({ device: "h100", tenants }).nearest;
  expect(nearest.kernels).toEqual([KERNEL]);
  expect([nearest.kernels[0], tenants[0].kernels, tenants[0].kernels[0]].map(Object.isFrozen)).toEqual([
    true,
    false,
    false,
  ]);
});

test.each([0, 3, 65_537, 200_000])("%i numbers are sorted in steps", (length) => {
  const random = seededRandom(length);
  const values = times(length, () => Math.floor(1e5 * random()));
  const sorted = Float64Array.from(values).sort();
  for (const given of [values, [...sorted]])
    expect(Buffer.from(complete(sortInSteps(given)).buffer).equals(Buffer.from(sorted.buffer))).toBe(true);
});
