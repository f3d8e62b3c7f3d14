// The core has short cuts for many tenants, and for long runs of few. Each must give what the long way gives.
import fc from "fast-check";
import { expect, test } from "vitest";
import { complete } from "../../src/base/steps.ts";
import { CoreSimulation } from "../../src/core/simulation.ts";
import { simulate, simulateInSteps } from "../../src/index.ts";

const named = (tenants) => tenants.map((tenant, index) => ({ name: `t${index}`, ...tenant }));
const times = (length, make) => Array.from({ length }, (_, index) => make(index));

test.each([
  ["a short run", 3, undefined],
  ["tenants that nearly always wait", 150, undefined],
  ["tenants that sometimes wait", 150, 30_000],
])("of many tenants, each blames the one that ran longest while it waited: %s", (_, count, pauseUs) => {
  // An Adreno runs one kernel at a time, so the launches tell who kept whom waiting.
  const kernels = (index) => [
    { blocks: 1, threads: 64, blockUs: 900 + index, blockJitter: 0.9, count, ...(pauseUs && { pauseUs }) },
  ];
  const { tenants } = simulate({
    device: "adreno-740",
    tenants: named(times(30, (index) => ({ kernels: kernels(index) }))),
  });
  const overlap = (waiting, running) =>
    Math.max(0, Math.min(waiting.startUs, running.endUs) - Math.max(waiting.submitUs, running.startUs));
  for (const { kernels: own, waits, waitedFor } of tenants) {
    const blamed = tenants.map(({ kernels: theirs }) =>
      own.reduce((sum, launch) => theirs.reduce((more, other) => more + overlap(launch, other), sum), 0),
    );
    expect(waitedFor).toBe(`t${blamed.indexOf(Math.max(...blamed))}`);
    expect(waits.otherTenantsUs * count).toBeCloseTo(blamed.reduce((sum, us) => sum + us));
  }
});

test("many Ascend tenants are served in rotation, and time out in order of arrival", () => {
  const tenants = named(times(48, () => ({ kernels: [{ blocks: 2, blockUs: 10 }] })));
  const ends = simulate({ device: "ascend-910b2", tenants }).tenants.map(({ maxUs }) => maxUs);
  expect(ends).toEqual([...Array(24).fill(30), ...Array(24).fill(40)]);

  const slow = named(times(12, () => ({ kernels: [{ blocks: 1, blockUs: 1e9, timeoutUs: 2e6 }] })));
  const { diagnostics } = simulate({ device: "ascend-910b2", tenants: slow });
  const timedOut = diagnostics.filter(({ code }) => code === "launch-timeout").map(({ tenant }) => tenant);
  expect(timedOut).toEqual(slow.map(({ name }) => name));
});

test("recording an H100's blocks, which has each event handled by itself, changes no result", () => {
  const tenant = fc.record({
    mask: fc.constantFrom("0-131", "0-63", "32-95", "96-127"),
    priority: fc.constantFrom("high", "normal"),
    kernels: fc.tuple(
      fc.record({
        blocks: fc.integer({ min: 300, max: 3000 }),
        threads: fc.constantFrom(64, 256, 1024),
        sharedBytes: fc.constantFrom(0, 40_000),
        blockUs: fc.integer({ min: 5, max: 200 }),
        blockJitter: fc.constantFrom(0, 0.3),
        count: fc.constant(3),
      }),
    ),
  });
  fc.assert(
    fc.property(fc.array(tenant, { minLength: 1, maxLength: 4 }), (tenants) => {
      const scenario = { device: "h100", tenants: named(tenants) };
      const recorded = simulate(scenario, { record: true });
      const gpus = recorded.gpus.map(({ recording: _, ...gpu }) => gpu);
      expect(simulate(scenario)).toEqual({ ...recorded, gpus });
    }),
    { numRuns: 12 },
  );
});

test("tracing requests, which has each event handled by itself, changes no result", () => {
  const requests = fc.oneof(
    fc.record({ count: fc.integer({ min: 1, max: 1200 }) }),
    fc.record({
      perSecond: fc.constantFrom(3, 500, 1000),
      arrivals: fc.constantFrom("periodic", "poisson"),
      count: fc.integer({ min: 1, max: 1200 }),
    }),
    fc.record({ atUs: fc.array(fc.nat(50_000), { minLength: 1, maxLength: 40 }) }),
  );
  const measured = fc.tuple(fc.record({ units: fc.constant(32), us: fc.constantFrom(250, 700, 1000) }));
  const tenant = fc.record({ units: fc.constant(32), measured, requests });
  fc.assert(
    fc.property(fc.array(tenant, { minLength: 1, maxLength: 4 }), (tenants) => {
      const scenario = { device: "h200", tenants: named(tenants) };
      expect(simulate(scenario, { timeline: true })).toEqual(
        simulate(scenario, { timeline: true, trace() {} }),
      );
    }),
    { numRuns: 12 },
  );
});

test.each([
  ["share the card", "mi300x", () => ({}), 200],
  ["have a slice each", "mi300x", () => ({ units: 8 }), 1500],
  ["take turns in two processes", "h100", (index) => ({ process: index % 2 }), 60],
])(
  "tenants of one model that %s fare as they would if each were a little different",
  (_, device, ask, perSecond) => {
    const figures = (difference) => {
      const tenant = (index) => ({
        ...ask(index),
        measured: [
          { units: 4, us: (200 + 20 * index) * (1 + difference * index) },
          { units: 132, us: 10 + index },
        ],
        requests: { perSecond, count: 40 + index },
      });
      return simulate({ device, tenants: named(times(20, tenant)) }).tenants.flatMap(
        ({ meanUs, maxUs, waits }) => [meanUs, maxUs, waits.otherTenantsUs, waits.otherProcessesUs],
      );
    };
    expect(figures(0)).toEqual(figures(1e-10).map((us) => expect.closeTo(us, 2)));
  },
);

test("a long list of kernels is read in many steps, and gives what the same launches give as repeats", () => {
  const kernel = { blocks: 2, threads: 64, blockUs: 5 };
  const count = 17_000;
  const run = (kernels, requests) => {
    const steps = simulateInSteps(
      { device: "h100", tenants: named([{ kernels, requests }]) },
      { kernels: false },
    );
    let before = 0;
    for (let step = steps.next(); ; step = steps.next()) {
      if (step.done) return { before, endUs: step.value.gpus[0].endUs };
      before += Number(step.value === 0);
    }
  };
  for (const requests of [undefined, { count: 2 }]) {
    const [listed, repeated] = [Array(count).fill(kernel), [{ ...kernel, count }]].map((all) =>
      run(all, requests),
    );
    expect(listed.before).toBeGreaterThan(repeated.before + 4);
    // A new kernel starts a little later than a repeated one.
    expect(listed.endUs / repeated.endUs).toBeCloseTo(1, 1);
  }
});

test("more kernels on one GPU than the core holds are refused, and the next run works", () => {
  const kernel = { blocks: 1, threads: 64, blockUs: 5, count: 1, atUs: 0 };
  const stream = { seed: 0, priority: 0, deadlineUs: 0, kernels: Array(1e6).fill(kernel) };
  // Checking a scenario of this size would take many seconds.
  const begin = CoreSimulation.begin(Array(4).fill(stream), [], 0, { onNote() {} });
  expect(() => complete(begin)).toThrow(expect.objectContaining({ code: "limit-exceeded" }));
  expect(simulate({ device: "h100", tenants: named([{ kernels: [kernel] }]) }).tenants[0].launches).toBe(1);
});
