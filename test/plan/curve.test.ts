import { expect, test } from "vitest";
import { amd, Mask, plan, speedCurve } from "../../src/index.ts";

test("on an MI300X the curve is what plans and consecutive bits get", () => {
  const curve = speedCurve({ device: "mi300x" });
  expect(curve.map(({ units }) => units)).toEqual(Array.from({ length: 304 }, (_, index) => index + 1));
  // Fewer than 8 bits leave a die unrestricted.
  expect(curve[6]).toEqual({ units: 7, planned: 0, consecutive: null });
  for (const asked of [8, 70, 200, 288]) {
    const [{ units, effectiveUnits }] = plan({
      device: "mi300x",
      tenants: [{ name: "a", units: asked }],
    }).tenants;
    expect(curve[units - 1].planned).toBe(effectiveUnits / 288);
    expect(curve[asked - 1].consecutive).toBe(
      amd.layOutMask("mi300x", Mask.full(asked)).effectiveUnits / 288,
    );
  }
  expect(curve.filter(({ planned, consecutive }) => consecutive > planned)).toEqual([]);
});

test("a vendor without masks has no consecutive bits, and a device that cannot be divided no curve", () => {
  const curve = speedCurve({ device: "ascend-910b2" });
  expect(curve[11]).toEqual({ units: 12, planned: 12 / 24, consecutive: null });
  expect(speedCurve({ device: "adreno-740" })).toEqual([]);
});
