import { expect, test } from "vitest";
import { plan } from "../../src/index.ts";

const planned = (...asks) => {
  const { tenants, diagnostics } = plan({
    device: "h200",
    tenants: asks.map((ask, at) => ({ name: `t${at}`, ...ask })),
  });
  return [tenants.map(({ units }) => units), diagnostics.some(({ code }) => code === "remainder-only")];
};

test.each([
  [
    [{ share: 1 / 16 }, { share: 1 / 16 }],
    [16, 16],
  ],
  [
    [{ units: 12 }, { share: "rest" }],
    [16, 116],
  ],
  [
    [{ units: 120 }, { share: "rest" }],
    [124, 8],
  ],
])("%j gives nobody the remainder alone, where cuBLAS cannot launch", (asks, sizes) => {
  expect(planned(...asks)).toEqual([sizes, false]);
});

test("the remainder goes out alone where nothing else fits, or a mask names it, with a warning", () => {
  expect(planned(...Array(16).fill({ units: 8 }))[1]).toBe(true);
  expect(planned({ mask: "120-131" })).toEqual([[12], true]);
});
