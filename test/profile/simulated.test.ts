import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readProfile } from "../../src/input/profile/read.node.ts";
import { simulate } from "../../src/verbs/simulate/simulate.ts";
import { importEvents, importText, kernel, REAL_PATH, real, realText } from "./support.ts";

const measuredUs = real.traceEvents.filter(({ cat }) => cat === "kernel").map(({ dur }) => dur);

/** Each launch's relative error, the least first. */
function errorsOf({ tenant, device }, expectedUs) {
  const { kernels } = simulate({ device, tenants: [tenant] }).tenants[0];
  expect(kernels).toHaveLength(expectedUs.length);
  return kernels
    .map(({ startUs, endUs }, at) => Math.abs((endUs - startUs) / expectedUs[at] - 1))
    .sort((a, b) => a - b);
}

/** Without its requests, an imported tenant is simulated block by block. */
const asLaunches = ({ tenant: { requests: _requests, ...tenant }, device }) => ({ tenant, device });

test("the real trace, unfolded, gives back its durations", async () => {
  const errors = errorsOf(await importText(realText, { fold: false }), measuredUs);
  expect(errors[errors.length >> 1]).toBeLessThan(0.02);
  expect(errors.at(-1)).toBeLessThan(0.08);
});

test("so it does block by block", async () => {
  const { tenant, device } = asLaunches(await importText(realText, { fold: false }));
  const kernels = tenant.kernels.filter(({ kind }) => kind !== "copy");
  const errors = errorsOf({ tenant: { ...tenant, kernels }, device }, measuredUs);
  expect(errors[errors.length >> 1]).toBeLessThan(0.02);
  expect(errors.at(-1)).toBeLessThan(0.08);
});

const SAMPLES = join(process.env.COREMASK_SAMPLES ?? "", "field/samples/traces");
const samples =
  process.env.COREMASK_SAMPLES && existsSync(SAMPLES)
    ? readFileSync(join(SAMPLES, "files.jsonl"), "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
    : [];
const ownTrace = {
  path: REAL_PATH,
  kernels: measuredUs.length,
  kernelUs: measuredUs.reduce((sum, us) => sum + us),
};

test.each([ownTrace, ...samples.map((sample) => ({ ...sample, path: join(SAMPLES, sample.file) }))])(
  "$path keeps all its kernels, and their time",
  async ({ path, format, kernels, kernelUs }) => {
    const card = format === "rocprofv3-csv" ? { device: "radeon-8060s" } : {};
    const { tenant, device } = await readProfile(path, { fold: false, ...card });
    const launches = simulate({ device, tenants: [tenant] }).tenants[0].kernels;
    expect(launches).toHaveLength(kernels);
    const simulatedUs = launches.reduce((sum, { startUs, endUs }) => sum + endUs - startUs, 0);
    expect(Math.abs(simulatedUs / kernelUs - 1)).toBeLessThan(0.03);
  },
);

test.each(["h100", "a100", "rtx4090", "mi300x", "mi210", "radeon-vii", "rx7900xtx", "rx7800xt"])(
  "the importer and the simulator agree on the waves of a kernel on %s",
  async (device) => {
    const args = fc.record({
      grid: fc.tuple(fc.integer({ min: 1, max: 20_000 })),
      block: fc.tuple(fc.integer({ min: 1, max: 1024 })),
      "shared memory": fc.oneof(fc.constant(0), fc.nat(64 * 1024)),
      "registers per thread": fc.nat(64),
    });
    await fc.assert(
      fc.asyncProperty(args, async (figures) => {
        // So long that dispatch adds less than one wave in a thousand.
        const profile = await importEvents([kernel("a", 1, 1e6, figures)], { device });
        expect(errorsOf(asLaunches(profile), [1e6])[0]).toBeLessThan(0.001);
      }),
    );
  },
);
