import { expect, test } from "vitest";
import { readJsonLines } from "../../bench/vectors.ts";
import { Mask } from "../../src/model/mask.ts";
import { bitPlaces, drawBits, drawLayout, layOutMask } from "../../src/vendors/amd/rules/layout.ts";
import { findDevice } from "../../src/vendors/devices.ts";

test("every recorded case of the kernel driver's mapping", () => {
  const cases = readJsonLines("amd/kfd-layout.jsonl");
  expect(cases).toHaveLength(200);
  for (const { name, gfxMajor, cuPerSh, mask, bits, enabled } of cases) {
    const device = {
      units: cuPerSh.flat(2).reduce((sum, cus) => sum + cus),
      dies: cuPerSh.length,
      enginesPerDie: cuPerSh[0].length,
      arraysPerEngine: cuPerSh[0][0].length,
      wgp: gfxMajor >= 10,
      cusPerArray: cuPerSh,
    };
    const { arrays } = layOutMask(device, Mask.parse(mask).and(Mask.full(bits)));
    const fields = arrays.map((die) => die.map((engine) => engine.map((array) => array.enabled)));
    expect(fields, `${name} ${mask}`).toEqual(enabled);
  }
});

test.each([
  ["mi300x", null, 304, 288],
  ["mi300x", "0-3", 156, 8],
  ["mi300x", "0-37", 38, 32],
  ["mi300x", "0x0", 304, 288],
  // The top bits land on two different engines of each die, whichever those are.
  ["mi300x", "288-303", 16, 16],
  // Engine 0 alone is worth 9 CUs a die, but one more CU may land on another engine.
  ["mi300x", "0-7,32-39,64-71,96-103,128-135,160-167,192-199,224-231,256-263,288-295", 80, 16],
  ["radeon-vii", "0x555555555555555", 30, 30],
  ["radeon-vii", "0xd55555555555555", 31, 3],
  ["rx7900xtx", "0-13", 14, 12],
])("%s under %s reaches %i CUs, worth %i", (name, mask, reachedUnits, effectiveUnits) => {
  expect(layOutMask(findDevice(name), mask && Mask.parse(mask))).toMatchObject({
    reachedUnits,
    effectiveUnits,
  });
});

test("bits go to dies first, then engines, and the top ones depend on the harvest", () => {
  const places = bitPlaces(findDevice("mi300x"));
  expect(places[43]).toEqual({ bit: 43, die: 3, engine: 1, array: 0, cu: 1, certain: true });
  expect(Mask.fromIndexes(places.filter((place) => !place.certain).map(({ bit }) => bit)).toRanges()).toBe(
    "288-303",
  );
});

test("drawings account for every CU", () => {
  const device = findDevice("mi300x");
  const tally = (text) =>
    drawLayout(device, layOutMask(device, Mask.parse(text)))
      .groups.flat(3)
      .reduce((counts, state) => Object.assign(counts, { [state]: (counts[state] ?? 0) + 1 }), {});
  expect(tally("0-37")).toEqual({ effective: 32, wasted: 6, off: 266 });
  expect(tally("0-3")).toEqual({ effective: 4, unrestricted: 152, off: 148 });
  expect(Mask.fromIndexes(drawBits(device).groups.flat(3)).toRanges()).toBe("0-303");
});
