import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findDevice, Mask, simulate } from "../../src/index.ts";
import { overlapsOnRows, peakLoad, scenarioOn, traced } from "./gpu-support.ts";

const RUNS = { numRuns: 25 };
const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const kernels = fc.array(
  fc.record({
    blocks: fc.integer({ min: 1, max: 300 }),
    threads: fc.oneof(fc.constantFrom(32, 256, 1024), fc.integer({ min: 1, max: 1024 })),
    sharedBytes: fc.oneof(fc.constant(0), fc.nat(65536)),
    blocksPerUnit: sometimes(fc.integer({ min: 1, max: 5 })),
    blockUs: fc.integer({ min: 5, max: 900 }),
    blockJitter: fc.constantFrom(0, 0.5),
    atUs: fc.nat(500),
    everyUs: sometimes(fc.integer({ min: 1, max: 2000 })),
    jitterUs: fc.constantFrom(0, 300),
    count: fc.integer({ min: 1, max: 3 }),
  }),
  { minLength: 1, maxLength: 2 },
);

// Masks are made of runs of `grain` units, which reach every die and split no WGP or group.
describe.each([
  { device: "radeon-vii", grain: 1, wave: 64, threads: 2048, sharedBytes: 65536, blocks: 32 },
  { device: "mi300x", grain: 8, wave: 64, threads: 2048, sharedBytes: 65536, blocks: 32 },
  { device: "rx6900xt", grain: 2, wave: 32, threads: 2048, sharedBytes: 65536, blocks: 64 },
  { device: "h100", grain: 8, wave: 32, threads: 2048, sharedBytes: 228 * 1024, blocks: 32 },
  { device: "l4", grain: 4, wave: 32, threads: 1536, sharedBytes: 100 * 1024, blocks: 24 },
])("$device", ({ device, grain, wave, ...room }) => {
  const { units, vendor } = findDevice(device);
  const maskOf = (runs) => runs.map((run) => `${run * grain}-${(run + 1) * grain - 1}`).join(",");
  const runs = (minLength) =>
    fc.uniqueArray(fc.nat(Math.floor(units / grain) - 1), { minLength, maxLength: 9 });
  const tenant = fc.record({
    kernels,
    mask: sometimes(runs(1).map(maskOf)),
    priority: fc.constantFrom("high", "normal"),
    process: fc.constantFrom("p", "p", "q"),
  });
  const scenarios = fc
    .tuple(fc.array(tenant, { minLength: 1, maxLength: 4 }), fc.nat())
    .map(([tenants, seed]) => scenarioOn(device, tenants, { seed }));

  test("tenants that come too late to matter change nobody's waits", () => {
    // From nine streams on, the core updates only the waits that a change can concern.
    const late = Array.from({ length: 8 }, (_, index) => ({
      name: `late ${index}`,
      mask: maskOf([0]),
      process: "p",
      kernels: [{ blocks: 1, threads: 32, blockUs: 1, atUs: 1e9 }],
    }));
    const waitsOf = ({ waits, waitedFor }) => [
      Object.values(waits).map((us) => Math.round(us * 1e3 + 0.123)),
      waitedFor,
    ];
    const crowds = fc.array(tenant, { minLength: 2, maxLength: 8 });
    fc.assert(
      fc.property(crowds, (written) => {
        const tenants = written.map((each) => ({ ...each, process: vendor === "cuda" ? each.process : "p" }));
        const scenario = scenarioOn(device, tenants);
        const crowded = simulate({ ...scenario, tenants: [...scenario.tenants, ...late] }).tenants;
        expect(crowded.slice(0, tenants.length).map(waitsOf)).toEqual(
          simulate(scenario).tenants.map(waitsOf),
        );
      }),
      RUNS,
    );
  });

  /** A tenant's blocks come in the order of its launches, so each can be given its own. */
  function blocksWithLaunches(scenario) {
    const result = traced(scenario);
    const blocks = scenario.tenants.flatMap((written, index) => {
      const own = result.blocks.filter((block) => block.tenant === written.name);
      const given = result.tenants[index].kernels.flatMap((launch) => {
        const kernel = written.kernels[launch.kernel];
        return own.splice(0, kernel.blocks).map((block) => ({ ...block, written, kernel, launch }));
      });
      expect(own).toEqual([]);
      return given;
    });
    return { ...result, blocks };
  }

  const holds = (check) =>
    fc.assert(
      fc.property(scenarios, (scenario) => check(blocksWithLaunches(scenario), scenario)),
      RUNS,
    );

  test("no unit is over-filled, and no block runs outside its mask", () => {
    holds(({ blocks }) => {
      // On NVIDIA a process's blocks are off the SMs while another has its turn.
      const turns =
        vendor === "cuda"
          ? ["p", "q"].map((name) => blocks.filter(({ written }) => written.process === name))
          : [blocks];
      for (const together of turns) {
        expect(peakLoad(together)).toBeLessThanOrEqual(room.blocks);
        expect(
          peakLoad(together, ({ kernel }) => Math.ceil(kernel.threads / wave) * wave),
        ).toBeLessThanOrEqual(room.threads);
        expect(peakLoad(together, ({ kernel }) => kernel.sharedBytes)).toBeLessThanOrEqual(room.sharedBytes);
        expect(
          peakLoad(together, ({ kernel }) => 60 / (kernel.blocksPerUnit ?? Number.POSITIVE_INFINITY)),
        ).toBeLessThanOrEqual(60);
      }
      for (const written of new Set(blocks.map((block) => block.written))) {
        const used = Mask.fromIndexes(
          blocks.filter((block) => block.written === written).map(({ unit }) => unit),
        );
        expect(used.isSubsetOf(Mask.parse(written.mask ?? `0-${units - 1}`))).toBe(true);
      }
    });
  });

  test("every block runs once, streams stay in order, and no slices overlap on a row of the trace", () => {
    holds(({ blocks, tenants, slices }, scenario) => {
      for (const [index, { kernels: launches }] of tenants.entries()) {
        const written = scenario.tenants[index].kernels;
        expect(written.map((_, at) => launches.filter(({ kernel }) => kernel === at).length)).toEqual(
          written.map(({ count }) => count),
        );
        for (const [at, launch] of launches.entries()) {
          const own = blocks.filter((block) => block.launch === launch);
          const previous = launches[at - 1] ?? { submitUs: 0, endUs: 0 };
          expect(Mask.fromIndexes(own.map((block) => block.index)).toHex()).toBe(
            Mask.full(written[launch.kernel].blocks).toHex(),
          );
          expect(Math.min(...own.map(({ start }) => start))).toBe(Math.round(launch.startUs * 1000));
          expect(Math.max(...own.map(({ end }) => end))).toBe(Math.round(launch.endUs * 1000));
          expect(launch.submitUs).toBeGreaterThanOrEqual(previous.submitUs);
          expect(launch.startUs).toBeGreaterThanOrEqual(Math.max(launch.submitUs, previous.endUs));
        }
      }
      expect(overlapsOnRows(slices)).toEqual([]);
    });
  });

  test("a seed fixes the result, with or without a trace", () => {
    fc.assert(
      fc.property(scenarios, (scenario) => {
        expect(simulate(scenario, { trace: () => {} })).toEqual(simulate(scenario));
      }),
      RUNS,
    );
  });

  test("disjoint tenants do not change each other's times", () => {
    fc.assert(
      fc.property(runs(2), kernels, kernels, (chosen, first, second) => {
        const half = chosen.length >> 1;
        const a = { name: "a", mask: maskOf(chosen.slice(0, half)), kernels: first };
        const b = { name: "b", mask: maskOf(chosen.slice(half)), kernels: second };
        const launchesOf = (...tenants) =>
          simulate({ device, tenants }).tenants.map((result) => result.kernels);
        expect(launchesOf(a, b)).toEqual([...launchesOf(a), ...launchesOf(b)]);
      }),
      RUNS,
    );
  });
});
