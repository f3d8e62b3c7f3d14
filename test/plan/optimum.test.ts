import fc from "fast-check";
import { expect, test } from "vitest";
import { plan } from "../../src/verbs/plan/plan.ts";
import { amdDevice, granuleOf, worstEffective } from "../support/amd-model.ts";

const bitCount = (mask) => mask.toString(2).replaceAll("0", "").length;
const round = (value) => Math.round(value * 1e9) / 1e9;

/** Higher is better, compared from the left: the least ratio, what `rest` gets, and minus the bits. */
function score(tenants, capacity, worths, bits) {
  if (tenants.some(({ units }, index) => worths[index] === 0 || worths[index] < (units ?? 0)))
    return undefined;
  const ratios = tenants.map(({ share }, index) => (share > 0 ? worths[index] / (share * capacity) : 1));
  return [
    round(Math.min(1, ...ratios)),
    worths[tenants.findIndex(({ share }) => share === "rest")] ?? 0,
    -bits,
  ];
}

const isBetter = (a, b) =>
  a !== undefined && (b === undefined || (a[0] - b[0] || a[1] - b[1] || a[2] - b[2]) > 0);

/** Tries every way to give each granule to one tenant or to nobody. */
function bruteForce(device, tenants, taken) {
  const granule = granuleOf(device);
  const count = device.units / granule;
  const widen = (set) => BigInt(`0b${[...set.toString(2)].map((digit) => digit.repeat(granule)).join("")}`);
  const worth = Array.from({ length: 2 ** count }, (_, set) => worstEffective(device, widen(set)));
  const size = worth.map((_, set) => bitCount(set) * granule);
  let best: number[] | undefined;
  const visit = (free, worths, bits) => {
    if (worths.length === tenants.length) {
      const candidate = score(tenants, worth.at(-1), worths, bits);
      if (isBetter(candidate, best)) best = candidate;
      return;
    }
    for (let set = free; set > 0; set = (set - 1) & free) {
      if (worth[set] > 0) visit(free & ~set, [...worths, worth[set]], bits + size[set]);
    }
  };
  visit((2 ** count - 1) & ~taken, [], 0);
  return { best, fixedMask: `0x${widen(taken).toString(16)}` };
}

const evenDevices = fc
  .record({
    dies: fc.constantFrom(1, 1, 2),
    engines: fc.integer({ min: 1, max: 4 }),
    arrays: fc.constantFrom(1, 2),
    granules: fc.integer({ min: 2, max: 9 }),
    wgp: fc.boolean(),
  })
  .filter(
    ({ dies, engines, granules, wgp }) => granules >= engines && dies * granules <= 10 && !(wgp && dies > 1),
  )
  .map(amdDevice)
  .filter(({ units, enginesPerDie }) => units <= 16 * enginesPerDie);

const exactDevices = fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 2, maxLength: 3 }).map((counts) =>
  amdDevice({
    engines: counts.length,
    granules: counts.reduce((a, b) => a + b),
    cusPerArray: [counts.map((count) => [count])],
  }),
);

const requests = fc.record({
  weights: fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 3 }),
  spare: fc.constantFrom(0, 0, 1, 5),
  last: fc.constantFrom("share", "rest", "units"),
});

function expectOptimal(device, tenants, taken) {
  const { best, fixedMask } = bruteForce(device, tenants, taken);
  const fixed = taken === 0 ? [] : [{ name: "fixed", mask: fixedMask }];
  const result = plan({ device, tenants: [...tenants, ...fixed] });
  if (result.diagnostics.some(({ code }) => code === "oversubscribed") && best?.[0] < 1) {
    // Only units or a fixed mask beside the shares can make too much of them.
    expect(taken !== 0 || tenants.some(({ units }) => units)).toBe(true);
    return;
  }
  const masks = result.tenants.slice(0, tenants.length).map(({ mask }) => BigInt(mask));
  const worths = masks.map((mask) => worstEffective(device, mask));
  const bits = masks.reduce((total, mask) => total + bitCount(mask), 0);
  const capacity = result.gpus[0].effectiveUnits;
  const found = masks.length === 0 ? undefined : score(tenants, capacity, worths, bits);
  expect(found?.[0]).toEqual(best?.[0]);
  if (found !== undefined) {
    // Shares come first. Given what each has of its ask, none could have more, and the rest and the bits are the best.
    const has = tenants.map(({ share }, at) =>
      share > 0 ? Math.min(worths[at], Math.ceil(share * capacity - 1e-9)) : 0,
    );
    const keeping = (floors) =>
      tenants.map((tenant, at) => (floors[at] > 0 ? { units: floors[at] } : tenant));
    expect(found.slice(1)).toEqual(bruteForce(device, keeping(has), taken).best.slice(1));
    for (const [at, { share }] of tenants.entries())
      if (has[at] < share * capacity - 1e-9)
        expect(bruteForce(device, keeping(has.with(at, has[at] + 1)), taken).best).toBe(undefined);
  }
  expect(result.exhaustive).toBe(true);
}

/** No share is 100 %, which is not rounded at all. */
function tenantsFor({ weights, spare, last }) {
  const total = weights.reduce((a, b) => a + b, weights.length === 1 ? spare || 0.01 : spare);
  return weights.map((weight, index) => {
    const kind = index === weights.length - 1 ? last : "share";
    return {
      name: `t${index}`,
      ...(kind === "units" ? { units: weight } : { share: kind === "rest" ? "rest" : weight / total }),
    };
  });
}

test("on small devices the plan equals a brute-force optimum", () => {
  fc.assert(
    fc.property(fc.oneof({ arbitrary: evenDevices, weight: 4 }, exactDevices), requests, (device, request) =>
      expectOptimal(device, tenantsFor(request), 0),
    ),
    { numRuns: Number(process.env.COREMASK_RUNS ?? 250) },
  );
});

test("it also does around a fixed mask", () => {
  fc.assert(
    fc.property(evenDevices, requests, fc.nat(), fc.nat(), (device, request, a, b) =>
      expectOptimal(device, tenantsFor(request), (a & b) % 2 ** (device.units / granuleOf(device))),
    ),
    { numRuns: Number(process.env.COREMASK_RUNS ?? 150) },
  );
});
