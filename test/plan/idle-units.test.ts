import fc from "fast-check";
import { expect, test } from "vitest";
import { catalogue, plan } from "../../src/index.ts";

const named = (asks) => asks.map((ask, index) => ({ name: `t${index}`, ...ask }));
const divisible = catalogue()
  .map(({ device }) => device)
  .filter(({ vendor }) => vendor !== "opencl");

test.each(divisible)("on $name, no tenant could grow toward its ask with idle units", (device) => {
  const weights = fc.array(fc.integer({ min: 3, max: 40 }), { minLength: 2, maxLength: 8 });
  fc.assert(
    fc.property(weights, fc.constantFrom(1, 1, 2), (parts, gpus) => {
      const total = Math.max(...parts, parts.reduce((a, b) => a + b) / (gpus === 1 ? 1 : 1.5));
      const { tenants } = plan({
        device,
        gpus,
        tenants: named(parts.map((part) => ({ share: part / total }))),
      });
      for (const short of tenants.filter(({ roundingUnits }) => roundingUnits < 0)) {
        const asks = tenants.map((other) => ({ units: other.effectiveUnits + Number(other === short) }));
        const grown = plan({ device, gpus, tenants: named(asks) }).tenants;
        // Another tenant may have more than it asked for, and is then counted with all of it.
        expect([short.name, grown]).toEqual([short.name, []]);
      }
    }),
    { numRuns: 12 },
  );
});

test("small tenants that must be rounded down do not hold a large one back", () => {
  const { tenants, gpus } = plan({
    device: "h100",
    tenants: named([0.3, ...Array(7).fill(0.1)].map((share) => ({ share }))),
  });
  expect([tenants[0].units >= 36, gpus[0].unassignedUnits]).toEqual([true, 0]);
});

test("a tenant that is short moves to an idle GPU, and comes before a rest", () => {
  const pinned = Array(10).fill({ share: 0.1, gpu: 0 });
  const { tenants } = plan({
    device: "h100",
    gpus: 2,
    tenants: named([{ share: 0.3 }, { share: "rest" }, ...pinned]),
  });
  expect([tenants[0].gpu, tenants[0].units, tenants[1].units]).toEqual([1, 40, 92]);
});

test("a share of 100 % has its GPU to itself", () => {
  const tenants = named([{ share: "100%" }, { units: 8 }, {}]);
  expect(plan({ device: "mi300x", gpus: 8, tenants }).tenants.map(({ gpu, units }) => [gpu, units])).toEqual([
    [0, 304],
    [1, 8],
    [2, 304],
  ]);
  expect(
    plan({ device: "mi300x", tenants: named([{ share: 1 }, { share: "rest" }]) }).diagnostics[0].message,
  ).toContain("nobody else");
});

test("a plan avoids the units and the memory that are held", () => {
  const held = [{ gpu: 0, mask: "0xffffffff", units: 32, effectiveUnits: 32, memoryBytes: 150 * 2 ** 30 }];
  const { tenants, gpus } = plan({
    device: "mi300x",
    gpus: 2,
    held,
    tenants: named([{ units: 32 }, { units: 8, memory: "50GiB" }]),
  });
  expect([tenants[0].mask, tenants[1].gpu, gpus[0].unassignedUnits]).toEqual(["0xffffffff00000000", 1, 240]);
});

test("a plan for MPS is not rounded to groups, but never goes below what a client gets", () => {
  const percentages = (device, shares, more) =>
    plan({ device, mps: true, ...more, tenants: named(shares.map((share) => ({ share }))) }).tenants.map(
      ({ units, env }) => [units, env.CUDA_MPS_ACTIVE_THREAD_PERCENTAGE],
    );
  expect(percentages("a100", [0.5, 0.5])).toEqual([
    [54, "50"],
    [54, "50"],
  ]);
  expect(percentages("h100", [0.01, 0.5])).toEqual([
    [8, "7"],
    [66, "50"],
  ]);
  expect(percentages("a100", [0.5], { granularity: "normal" })).toEqual([[56, "52"]]);
});
