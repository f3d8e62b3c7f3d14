import fc from "fast-check";
import { expect, test } from "vitest";
import { readMemory } from "../../src/input/scenario/quantities.ts";
import { catalogue, findDevice } from "../../src/vendors/devices.ts";
import { explain } from "../../src/verbs/explain/explain.ts";
import { plan } from "../../src/verbs/plan/plan.ts";
import { dieHarvests, granuleOf, worstEffective } from "../support/amd-model.ts";

const models = fc.constantFrom(
  ...catalogue()
    .map(({ device }) => device)
    .filter(({ vendor }) => vendor === "amd"),
);
const shareLists = fc
  .array(fc.integer({ min: 1, max: 40 }), { minLength: 1, maxLength: 9 })
  .chain((weights) =>
    fc
      .constantFrom(0, 0, 10)
      .map((spare) => weights.map((weight) => weight / weights.reduce((a, b) => a + b, spare))),
  );
const named = (asks) => asks.map((ask, index) => ({ name: `t${index}`, ...ask }));
const errorsOf = ({ diagnostics }) => diagnostics.filter(({ severity }) => severity === "error");

function expectDisjoint({ tenants }) {
  const used = new Map();
  for (const { gpu, mask } of tenants.flatMap(({ slices }) => slices)) {
    expect((used.get(gpu) ?? 0n) & BigInt(mask)).toBe(0n);
    used.set(gpu, (used.get(gpu) ?? 0n) | BigInt(mask));
  }
}

test("planned masks are disjoint, and explain without an error and keep their promise on every harvest", () => {
  fc.assert(
    fc.property(models, shareLists, fc.boolean(), (device, shares, withRest) => {
      const result = plan({
        device,
        tenants: named(
          [...shares, ...(withRest && shares[0] < 1 ? ["rest"] : [])].map((share) => ({ share })),
        ),
      });
      expect(errorsOf(result)).toEqual([]);
      expectDisjoint(result);
      const harvests = dieHarvests(device);
      for (const { mask, effectiveUnits } of result.tenants)
        expect(worstEffective(device, BigInt(mask))).toBe(effectiveUnits);
      // Dies are judged one by one, so it is enough that each die meets each harvest once.
      for (const turn of harvests.keys()) {
        const cusPerArray = Array.from(
          { length: device.dies },
          (_, die) => harvests[(turn + die) % harvests.length],
        );
        for (const { env, mask, effectiveUnits } of result.tenants) {
          const explained = explain({ device: { ...device, cusPerArray }, settings: env });
          expect(errorsOf(explained)).toEqual([]);
          expect(explained.gpus[0].mask).toBe(mask);
          expect(explained.gpus[0].effectiveUnits).toBeGreaterThanOrEqual(effectiveUnits);
        }
      }
    }),
    { numRuns: 80 },
  );
});

test("no plan serves its worst tenant less than consecutive bits would", () => {
  let compared = 0;
  fc.assert(
    fc.property(models, shareLists, fc.constantFrom(Math.floor, Math.round), (device, shares, toWhole) => {
      const result = plan({ device, tenants: named(shares.map((share) => ({ share }))) });
      const worstOf = (worths) =>
        Math.min(1, ...worths.map((worth, index) => worth / result.tenants[index].askedUnits));
      let next = 0n;
      const consecutive = shares.map((share) => {
        const bits = BigInt(toWhole((share * device.units) / granuleOf(device)) * granuleOf(device));
        next += bits;
        return worstEffective(device, ((1n << bits) - 1n) << (next - bits));
      });
      if (consecutive.includes(0)) return;
      compared++;
      const planned = result.tenants.map(({ effectiveUnits }) => effectiveUnits);
      expect(worstOf(planned)).toBeGreaterThanOrEqual(worstOf(consecutive) - 1e-9);
    }),
    { numRuns: 400 },
  );
  expect(compared).toBeGreaterThan(200);
});

const clusterAsks = fc.array(
  fc
    .tuple(
      fc.oneof(
        fc.record({ share: fc.constantFrom("5%", "1/8", "25%", "1/3", "50%", "rest") }),
        fc.record({ units: fc.integer({ min: 1, max: 48 }) }),
      ),
      fc.oneof(fc.constant({}), fc.record({ gpus: fc.constantFrom(2, 3) }), fc.record({ gpu: fc.nat(2) })),
      fc.record({ memory: fc.constantFrom(0, 0, 2 ** 30, 2 ** 33, 2 ** 35) }),
    )
    .map((parts) => Object.assign({}, ...parts)),
  { minLength: 1, maxLength: 10 },
);
const hosts = fc.oneof(
  fc
    .tuple(fc.constantFrom("mi300x", "mi250x", "rx7900xtx"), fc.integer({ min: 3, max: 5 }))
    .map(([name, count]) => Array(count).fill(name)),
  fc.constant(["mi210", "mi300x", "mi210", "mi210"]),
);

test("over several GPUs a plan keeps every constraint, and a refusal comes with a request that fits", () => {
  const seen = { planned: 0, refused: 0 };
  fc.assert(
    fc.property(hosts, clusterAsks, (names, asks) => {
      const device = names.map(findDevice);
      let tenants = named(asks);
      let result = plan({ device, tenants });
      seen[result.nearest ? "refused" : "planned"]++;
      if (result.nearest) {
        expect(errorsOf(result)).not.toEqual([]);
        if (result.nearest.length === 0) return;
        tenants = result.nearest;
        result = plan({ device, tenants });
      }
      expect(errorsOf(result)).toEqual([]);
      expectDisjoint(result);
      const memory = device.map(({ memoryBytes }) => memoryBytes);
      for (const [index, { slices, env, effectiveUnits }] of result.tenants.entries()) {
        const asked = tenants[index];
        expect(new Set(slices.map(({ gpu }) => gpu)).size).toBe(asked.gpus ?? 1);
        expect(slices[0].gpu).toBe(asked.gpu ?? slices[0].gpu);
        expect(effectiveUnits).toBeGreaterThanOrEqual(asked.units ?? 1);
        for (const { gpu } of slices) memory[gpu] -= readMemory(asked.memory);
        const explained = explain({ device, settings: env });
        expect(errorsOf(explained)).toEqual([]);
        expect(explained.gpus.map((gpu) => [gpu.mask, gpu.effectiveUnits])).toEqual(
          slices.map(({ mask }) => [mask, effectiveUnits]),
        );
      }
      expect(Math.min(...memory)).toBeGreaterThanOrEqual(0);
    }),
    { numRuns: 150 },
  );
  expect(Math.min(seen.planned, seen.refused)).toBeGreaterThan(10);
});
