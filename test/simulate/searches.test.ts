import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compare, plan, simulate, sweep } from "../../src/index.ts";
import { codesOf, kernel, scenarioOn } from "./gpu-support.ts";

/** Two blocks fill a unit, so on `n` units a launch takes `ceil(blocks / 2n)` waves of 100 us. */
const service = (blocks, ask) => ({
  ...ask,
  kernels: [kernel(blocks, 1024, 100, { atUs: 10, everyUs: 20_000, count: 3 })],
});
const hog = { share: "rest", kernels: [kernel(1056, 1024, 1000, { count: 12 })] };
const onH100 = (...tenants) => scenarioOn("h100", tenants);
const sizes = ({ tenants }) => tenants.map(({ effectiveUnits }) => effectiveUnits);

describe("planning by target", () => {
  test.each(["h100", "radeon-vii", "mi300x", "ascend-910b2"])(
    "on %s it takes the first size of a sweep that meets the target",
    (device) => {
      fc.assert(
        fc.property(fc.integer({ min: 1, max: 100 }), fc.integer({ min: 5, max: 9 }), (blocks, waves) => {
          const targetP99Us = 100 * waves + 50;
          const scenario = scenarioOn(device, [
            service(blocks, { targetP99Us }),
            { ...hog, kernels: [kernel(50, 256, 70)] },
          ]);
          const point = sweep(scenario, "a").points.find(({ tenants }) => tenants[0].p99Us <= targetP99Us);
          expect(plan(scenario).tenants[0]).toMatchObject({
            effectiveUnits: point.effectiveUnits,
            predictedP99Us: point.tenants[0].p99Us,
          });
        }),
        { numRuns: 3 },
      );
    },
  );

  test("a target that no slice meets is an error, and is simulated on the smallest that comes closest", () => {
    const scenario = onH100(service(64, { targetP99Us: 50 }), hog);
    const result = plan(scenario);
    expect([result.tenants, result.nearest[0].targetP99Us]).toEqual([[], 101]);
    expect(simulate(scenario).tenants.map(({ units }) => units)).toEqual([32, 100]);
    expect(result.diagnostics[0]).toMatchObject({
      code: "target-missed",
      severity: "error",
      path: "tenants[0].targetP99Us",
      message: expect.stringContaining("100 us, on 32 SMs"),
    });
  });

  test("a neighbour with no slice is counted", () => {
    const beside = (neighbour) => codesOf(plan(onH100(service(16, { targetP99Us: 150 }), neighbour)));
    expect(beside(hog)).not.toContain("target-missed");
    expect(beside({ kernels: hog.kernels })).toContain("target-missed");
  });

  test("several targets are each met, and a simulation agrees", () => {
    const scenario = onH100(service(64, { targetP99Us: 150 }), service(96, { targetP99Us: 250 }), hog);
    const result = plan(scenario);
    expect(sizes(result)).toEqual([32, 24, 76]);
    expect(simulate(scenario).tenants.slice(0, 2)).toMatchObject(
      result.tenants.slice(0, 2).map(({ predictedP99Us }) => ({ p99Us: predictedP99Us, missedDeadlines: 0 })),
    );
  });

  test("where only one of two can be met, the earlier is", () => {
    const { diagnostics } = plan(
      onH100(service(160, { targetP99Us: 150 }), service(160, { targetP99Us: 150 })),
    );
    expect(diagnostics.filter(({ code }) => code === "target-missed")).toMatchObject([{ tenant: "b" }]);
  });

  test("a device that cannot be divided still has its target checked", () => {
    const codes = (targetP99Us) => codesOf(plan(scenarioOn("adreno-740", [service(12, { targetP99Us })])));
    expect([codes(250).includes("target-missed"), codes(150).includes("target-missed")]).toEqual([
      false,
      true,
    ]);
  });

  test("a target needs kernels", () => {
    expect(() => plan(onH100({ targetP99Us: 1, kernels: [] }))).toThrow("needs kernels");
  });
});

describe("compare", () => {
  const launchesHidden = (scenario) => simulate(scenario, { kernels: false }).tenants;

  test("each run equals the scenario written that way", () => {
    const scenario = onH100(service(16, { units: 16 }), hog);
    const { shared, prioritised, partitioned } = compare(scenario);
    expect(partitioned.tenants).toEqual(launchesHidden(scenario));
    expect(shared.tenants).toEqual(launchesHidden(onH100(service(16), { kernels: hog.kernels })));
    expect(prioritised.tenants).toEqual(
      launchesHidden(onH100(service(16, { priority: "high" }), { kernels: hog.kernels })),
    );
    expect(
      [shared, prioritised, partitioned].map(({ tenants }) => Math.round(tenants[0].p99Us / 1000)),
    ).toEqual([4, 1, 0]);
  });

  test("without slices or priorities it chooses them, and says so", () => {
    const result = compare(onH100({ kernels: hog.kernels }, service(16)));
    expect(codesOf(result)).toEqual(["slices-chosen", "priorities-chosen", "model-limits"]);
    expect(result.diagnostics[1].message).toContain('"b" first');
    expect(result.partitioned.tenants.map(({ units }) => units).sort()).toEqual([64, 68]);
  });

  test.each([
    ["mi210", "prioritised"],
    ["adreno-740", "partitioned"],
  ])("%s has no %s run", (device, way) => {
    const result = compare(scenarioOn(device, [service(4), service(8)]));
    expect(Object.keys(result).filter((key) => result[key] === null)).toEqual([way]);
  });

  test("a request that cannot be met has no runs", () => {
    const result = compare(onH100(service(1, { units: 100 }), service(1, { units: 100 })));
    expect([result.shared, codesOf(result)]).toEqual([null, ["oversubscribed"]]);
  });
});

describe("sweep", () => {
  test("it has each size that leaves the neighbour a slice, whatever the tenant asked for", () => {
    const { points } = sweep(onH100(service(64, { units: 500 }), hog), "a");
    const units = points.map(({ effectiveUnits }) => effectiveUnits);
    expect([units.slice(0, 4), units.at(-1)]).toEqual([[8, 16, 20, 24], 124]);
    for (const { effectiveUnits, tenants } of points) {
      expect(Math.round(tenants[0].p99Us / 100)).toBe(Math.ceil(32 / effectiveUnits));
      expect(tenants[1].units).toBe(132 - effectiveUnits);
    }
  });

  test.each([
    ["h100", "c", "unknown-tenant"],
    ["h100", "b", "missing-member"],
    ["adreno-740", "a", "cannot-partition"],
  ])("on %s, tenant %s is refused", (device, name, code) => {
    expect(() => sweep(scenarioOn(device, [service(1), { kernels: [] }]), name)).toThrow(
      expect.objectContaining({ code }),
    );
  });
});
