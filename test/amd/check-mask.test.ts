import fc from "fast-check";
import { expect, test } from "vitest";
import { Mask } from "../../src/model/mask.ts";
import { checkMask, layOutMask } from "../../src/vendors/amd/index.ts";
import { catalogue, findDevice } from "../../src/vendors/devices.ts";
import { explain } from "../../src/verbs/explain/explain.ts";
import { amdDevice, granuleOf, worstEffective } from "../support/amd-model.ts";

test.each([
  ["mi300x", "0-31", [], undefined],
  ["mi300x", "0-303", [], undefined],
  ["mi300x", "288-303", [], undefined],
  ["mi300x", "0-3", ["unrestricted-die"], "0-7"],
  ["mi300x", "0-37", ["wasted-cus"], "0-31"],
  ["mi300x", "0-295", ["wasted-cus"], "0-287"],
  ["mi300a", "210-222", ["wasted-cus"], "210-221"],
  ["mi300a", "211-225", ["wasted-cus"], "211-222"],
  ["mi300x", "280-300", ["wasted-cus"], "280-295"],
  ["mi300x-dpx", "64-71,144-151", [], undefined],
  ["mi300x", "304-400", ["cu-out-of-range", "empty-mask"], "0-95"],
  ["mi210", "96-111", ["cu-out-of-range"], "96-103"],
  ["rx7900xtx", "0-14", ["split-wgp"], "0-11"],
  ["rx7900xtx", "1-2", ["split-wgp"], "0-1"],
  ["radeon-vii", "0xd55555555555555", ["engine-imbalance"], Mask.parse("0x555555555555555").toRanges()],
])("on %s, %s gives %j", (name, text, codes, fix) => {
  const findings = checkMask(findDevice(name), Mask.parse(text));
  expect(findings.map((finding) => [finding.code, finding.fix])).toEqual(codes.map((code) => [code, fix]));
});

const models = catalogue()
  .map(({ device }) => device)
  .filter(({ vendor }) => vendor === "amd");

test("on every model, a fix has no finding", () => {
  const mask = fc.oneof(
    fc.bigInt({ min: 0n, max: 1n << 310n }).map((value) => Mask.fromBigInt(value)),
    fc.tuple(fc.nat(300), fc.nat(120)).map(([first, more]) => Mask.range(first, first + more)),
  );
  fc.assert(
    fc.property(fc.constantFrom(...models), mask, (device, given) => {
      for (const { fix } of checkMask(device, given)) expect(checkMask(device, Mask.parse(fix))).toEqual([]);
    }),
    { numRuns: 1500 },
  );
});

test("the fix for a warning stays inside the mask, and is no slower", () => {
  let warned = 0;
  // Counted from the top, where the bits depend on the harvest.
  const run = fc.tuple(fc.oneof(fc.nat(24), fc.nat(300)), fc.nat(40));
  fc.assert(
    fc.property(fc.constantFrom(...models), fc.array(run, { minLength: 1, maxLength: 3 }), (device, runs) => {
      const granule = device.wgp ? 2 : 1;
      const bits = runs.flatMap(([gap, more]) =>
        Array.from({ length: (more + 1) * granule }, (_, bit) => device.units - 1 - gap * granule - bit),
      );
      const mask = Mask.fromIndexes(bits.filter((bit) => bit >= 0));
      const [finding] = checkMask(device, mask);
      if (finding?.severity !== "warning") return;
      warned++;
      const fix = Mask.parse(finding.fix);
      expect(fix.isSubsetOf(mask) && !fix.equals(mask)).toBe(true);
      expect(layOutMask(device, fix).effectiveUnits).toBeGreaterThanOrEqual(
        layOutMask(device, mask).effectiveUnits,
      );
      const { diagnostics } = explain({ device, settings: { HSA_CU_MASK: `0:${mask}` } });
      expect(diagnostics).toMatchObject([{ code: finding.code, fix: `0:${fix}` }]);
    }),
    { numRuns: 1000 },
  );
  expect(warned).toBeGreaterThan(200);
});

test("the fix for one variable's waste does not break the other", () => {
  const settings = { HSA_CU_MASK: "0:0-9", ROC_GLOBAL_CU_MASK: "0x300" };
  expect(explain({ device: "mi210", settings }).diagnostics).toMatchObject([
    { code: "wasted-cus", fix: "0:8-9" },
  ]);
});

test.each([
  { engines: 3, granules: 10, cusPerArray: [[[4], [3], [3]]] },
  { dies: 2, engines: 2, granules: 5 },
  { engines: 4, granules: 10 },
  { engines: 3, granules: 11 },
  { engines: 6, granules: 10 },
  { engines: 3, arrays: 2, granules: 10, wgp: true },
  { engines: 4, arrays: 2, granules: 9, wgp: true },
])("warnings and fixes agree with trying every subset on %j", (shape) => {
  const device = amdDevice(shape);
  const granule = granuleOf(device);
  const masks = Array.from({ length: 1 << (device.units / granule) }, (_, bits) =>
    Mask.fromIndexes([...Mask.full(device.units)].filter((cu) => (bits >> Math.floor(cu / granule)) & 1)),
  );
  const all = masks.map((mask) => ({ worth: worstEffective(device, mask.toBigInt()), size: mask.count() }));
  for (let bits = 1; bits < all.length - 1; bits++) {
    const { worth, size } = all[bits];
    if (worth === 0) continue;
    const subsets = [];
    for (let subset = bits; subset > 0; subset = (subset - 1) & bits) subsets.push(all[subset]);
    const [best] = subsets.sort((a, b) => b.worth - a.worth || a.size - b.size);
    const [finding] = checkMask(device, masks[bits]);
    expect(finding?.code, `${masks[bits]}`).toBe(
      best.worth > worth ? "engine-imbalance" : best.size < size ? "wasted-cus" : undefined,
    );
    if (finding === undefined) continue;
    const fix = Mask.parse(finding.fix);
    expect(fix.isSubsetOf(masks[bits])).toBe(true);
    expect({ worth: worstEffective(device, fix.toBigInt()), size: fix.count() }, `${masks[bits]}`).toEqual(
      best,
    );
  }
});
