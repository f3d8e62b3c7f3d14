import { expect, test } from "vitest";
import { simulate } from "../../src/index.ts";

// A block whose end was handled out of order would seem to have taken longer.
test.each([
  ["waves of scattered times", "h100", [100, 107], 3000],
  ["short blocks among long ones", "h100", [1000, 3], 3000],
  ["thousands of ends at one time", "mi300x", [100], 30_000],
  ["few blocks at a time", "ascend-910b2", [100, 107], 500],
])("every block ends on time with %s", (_, device, times, blocks) => {
  const tenants = times.map((blockUs, index) => ({
    name: `t${index}`,
    kernels: [{ blocks, threads: 64, blockUs, count: 3, atUs: 0.5 * index }],
  }));
  const { startUs, endUs } = simulate({ device, tenants }, { record: true }).gpus[0].recording.blocks;
  const counts = new Map();
  for (const [at, start] of startUs.entries()) {
    const us = Number((endUs[at] - start).toFixed(6));
    counts.set(us, (counts.get(us) ?? 0) + 1);
  }
  expect(counts).toEqual(new Map(times.map((us) => [us, 3 * blocks])));
});
