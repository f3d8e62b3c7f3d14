import { describe, expect, test } from "vitest";
import { compare, limits, plan, simulate, simulateInSteps, sweep } from "../../src/index.ts";
import { codesOf, kernel, scenarioOn, submissionsOf, tenantsOn } from "./gpu-support.ts";

// This device adds no delay of its own, so times come out exact.
const DEVICE = "radeon-vii";
const alone = (...args) => tenantsOn(DEVICE, kernel(...args))[0];
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const latenciesOf = ({ kernels }) => kernels.map(({ submitUs, endUs }) => endUs - submitUs);

test("work that is too short for the clock has no rate", () => {
  expect(alone(1, 64, Number.MIN_VALUE).launchesPerSecond).toBe(0);
});

describe("arrivals", () => {
  test.each([
    [{}, [0, 10, 20]],
    [{ atUs: 5, everyUs: 100 }, [5, 105, 205]],
    [{ everyUs: 4 }, [0, 4, 8]],
    [{ pauseUs: 7 }, [0, 17, 34]],
  ])("%j", (timing, expected) => {
    expect(submissionsOf(alone(1, 64, 10, { count: 3, ...timing }))).toEqual(expected);
  });

  test("a tenant's kernels are merged in order of submission", () => {
    const kernels = [
      kernel(1, 64, 1, { atUs: 15, everyUs: 20, count: 2 }),
      kernel(1, 64, 1, { everyUs: 10, count: 3 }),
    ];
    expect(tenantsOn(DEVICE, { kernels })[0].kernels.map((launch) => launch.kernel)).toEqual([1, 1, 0, 1, 0]);
  });

  test("Poisson arrivals wait as long as queueing theory says", () => {
    const result = alone(1, 64, 50, { everyUs: 100, arrivals: "poisson", count: 40_000 });
    expect(submissionsOf(result).at(-1) / 40_000 / 100).toBeCloseTo(1, 1);
    // At half load, the mean wait in an M/D/1 queue is half the service time.
    expect(result.waits.backlogUs / 25).toBeCloseTo(1, 1);
  });

  test("jitter makes each submission late by an even draw, and does not add up", () => {
    const late = submissionsOf(alone(1, 64, 1, { everyUs: 100, jitterUs: 40, count: 2000 })).map(
      (us, at) => us - 100 * at,
    );
    expect([Math.min(...late), mean(late), Math.max(...late)].map((us) => Math.round(us / 2))).toEqual([
      0, 10, 20,
    ]);
  });

  test("blockJitter varies a block's time either way", () => {
    const times = latenciesOf(alone(1, 64, 100, { blockJitter: 0.2, count: 2000 }));
    expect([Math.min(...times), mean(times), Math.max(...times)].map((us) => Math.round(us / 2))).toEqual([
      40, 50, 60,
    ]);
  });

  test("draws follow the seed and the tenant's name, however its accents are encoded", () => {
    const kernels = [kernel(1, 64, 1, { everyUs: 100, arrivals: "poisson", count: 5 })];
    const draws = (name, seed) =>
      submissionsOf(simulate({ device: DEVICE, seed, tenants: [{ name, kernels }] }).tenants[0]);
    expect(draws("e\u0301", 1)).toEqual(draws("\u00e9", 1));
    expect(draws("a", 1)).not.toEqual(draws("b", 1));
    expect(draws("a", 1)).not.toEqual(draws("a", 2 ** 32 - 1));
  });
});

describe("figures", () => {
  // All are submitted at once, so the nth launch has a latency of 10n.
  const burst = (count) => Array(count).fill(kernel(1, 64, 10));

  test("percentiles are by nearest rank, and a launch on its deadline has not missed it", () => {
    const result = simulate(scenarioOn(DEVICE, [{ deadlineUs: 1000, kernels: burst(150) }]));
    expect(result.tenants[0]).toMatchObject({
      p50Us: 750,
      p99Us: 1490,
      maxUs: 1500,
      meanUs: 755,
      launchesPerSecond: 1e5,
      missedDeadlines: 50,
    });
    expect(result.diagnostics[0]).toMatchObject({
      code: "missed-deadlines",
      message: expect.stringContaining("50 of the 150"),
    });
    expect(tenantsOn(DEVICE, { kernels: burst(1) })[0].missedDeadlines).toBeNull();
  });

  test.each([16_384, 16_385])(
    "without the list of %i launches, percentiles are within a thousandth",
    (count) => {
      const scenario = scenarioOn(DEVICE, [
        kernel(1, 64, 50, { blockJitter: 0.9, everyUs: 70, arrivals: "poisson", count }),
      ]);
      const [listed] = simulate(scenario).tenants;
      const [unlisted] = simulate(scenario, { kernels: false }).tenants;
      const sorted = latenciesOf(listed).sort((a, b) => a - b);
      for (const [member, part] of [
        ["p50Us", 0.5],
        ["p99Us", 0.99],
      ]) {
        expect(listed[member]).toBe(sorted[Math.ceil(part * count) - 1]);
        expect(Math.abs(unlisted[member] / listed[member] - 1)).toBeLessThan(count > 16_384 ? 0.001 : 1e-15);
      }
      expect([unlisted.kernels, unlisted.maxUs]).toEqual([[], listed.maxUs]);
    },
  );

  test("a wait for another tenant names the one most to blame", () => {
    const on = (mask, ...args) => ({ mask, kernels: [kernel(...args)] });
    const [, hog, victim] = tenantsOn(
      DEVICE,
      on("0x2", 2, 1024, 500),
      on("0x1", 2, 1024, 100),
      on("0x1", 1, 64, 10, { atUs: 30 }),
    );
    expect(victim).toMatchObject({
      waitedFor: "b",
      waits: { otherTenantsUs: 70, ownBlocksUs: 0, backlogUs: 0 },
    });
    expect(hog.waitedFor).toBeNull();
  });

  test("utilisation is the mean part of the units that held a block", () => {
    const { gpus } = simulate(scenarioOn(DEVICE, [kernel(12, 64, 100, { atUs: 100 })]));
    expect(gpus).toMatchObject([{ endUs: 200, utilisation: 12 / 60 / 2 }]);
  });

  test("a timeline adds up to the time spent running", () => {
    const scenario = scenarioOn(DEVICE, [kernel(1, 64, 30, { everyUs: 100, count: 50 })]);
    const { bucketUs, running } = simulate(scenario, { timeline: true }).tenants[0].timeline;
    expect(mean(running) * running.length * bucketUs).toBeCloseTo(1500);
  });

  test("a tenant on several GPUs is described by its worst", () => {
    const tenants = [
      { gpus: 2, kernels: [kernel(1, 64, 10, { atUs: 1 })] },
      { gpu: 1, kernels: [kernel(120, 1024, 100)] },
    ];
    expect(simulate(scenarioOn(DEVICE, tenants, { gpus: 2 })).tenants[0]).toMatchObject({
      gpu: 1,
      waitedFor: "b",
    });
  });

  test("a neighbour that ends early is reported once, for all that it held up", () => {
    const victim = kernel(1, 64, 10, { atUs: 1, everyUs: 1000, count: 5 });
    const { diagnostics } = simulate(scenarioOn(DEVICE, [kernel(120, 1024, 100), victim, victim]));
    expect(diagnostics.filter(({ code }) => code === "neighbour-ends-early")).toMatchObject([
      { message: expect.stringContaining('launches of "b" and "c"') },
    ]);
  });
});

describe("progress", () => {
  const long = scenarioOn(DEVICE, [{ units: 8, kernels: [kernel(1000, 64, 10, { count: 150 })] }]);
  const short = scenarioOn(DEVICE, [{ targetP99Us: 1, kernels: [kernel(100, 64, 10)] }]);

  describe.each([
    ["simulate", (options) => simulate(long, options)],
    ["compare", (options) => compare(long, options)],
    ["a sweep of short runs", (options) => sweep(short, "a", options)],
    ["a plan by target", (options) => plan(short, options)],
  ])("%s", (_, run) => {
    test("rises to 1", () => {
      const seen = [];
      run({ onProgress: (fraction) => seen.push(fraction) });
      expect(new Set(seen).size).toBeGreaterThan(3);
      expect(seen).toEqual(seen.toSorted((a, b) => a - b));
      expect(seen.at(-1)).toBe(1);
    });

    test("stops at the step in which it is cancelled", () => {
      const controller = new AbortController();
      let steps = 0;
      const onProgress = () => ++steps === 2 && controller.abort();
      expect(() => run({ onProgress, signal: controller.signal })).toThrow(
        expect.objectContaining({ code: "cancelled" }),
      );
      expect(steps).toBe(2);
    });
  });

  test("other work between the steps changes nothing", () => {
    const steps = simulateInSteps(long);
    let step = steps.next();
    for (; !step.done; step = steps.next()) simulate(short);
    expect(step.value).toEqual(simulate(long));
  });

  test("steps stay short with as many tenants as there can be", () => {
    const tenants = Array.from({ length: limits.tenants }, (_, at) => ({
      name: `t${at}`,
      kernels: [kernel(8, 256, 50, { atUs: at })],
    }));
    expect(simulateInSteps({ device: "h100", tenants }).next().value).toBeLessThan(0.1);
  });
});

test.each([
  ["too many blocks", { blocks: 1e6, count: 1001 }, "limit-exceeded", "limit is 1000000000"],
  ["too many launches to list", { count: limits.listedLaunches + 1 }, "limit-exceeded", "--no-kernels"],
  ["launches too late for the clock", { everyUs: 1e12, count: 3 }, "limit-exceeded", "last launch"],
  ["repeats too late for the clock", { pauseUs: 1e11, count: 20 }, "limit-exceeded", "last launch"],
  ["a block that fits nowhere", { sharedBytes: 65537 }, "block-too-large", "65536 bytes"],
  ["a block without threads", { threads: undefined }, "missing-member", "threads"],
])("refuses %s", (_, members, code, words) => {
  expect(() => alone(1, 64, 10, members)).toThrow(
    expect.objectContaining({ code, message: expect.stringContaining(words) }),
  );
});

test("a tenant without kernels is reported, and a scenario without any refused", () => {
  expect(codesOf(simulate(scenarioOn(DEVICE, [kernel(1, 64, 1), { kernels: [] }])))).toContain("idle-tenant");
  expect(() => tenantsOn(DEVICE, { kernels: [] })).toThrow("nothing to simulate");
});

describe("of the plan's findings on Ascend", () => {
  const fused = (blocks, more) => ({ blocks, blockUs: 10, barrier: true, ...more });
  const problems = (run, ...tenants) =>
    codesOf(run(scenarioOn("ascend-910b2", tenants))).filter((code) =>
      /barrier|deadlock|over-limit/.test(code),
    );

  test("a deadlock is told once", () => {
    expect(problems(simulate, fused(16), fused(16))).toEqual(["deadlock"]);
    expect(problems(simulate, fused(25))).toEqual(["deadlock"]);
    expect(problems(compare, fused(16), fused(16))).toEqual([]);
  });

  test("the risk of one is kept where the run escaped by its timing", () => {
    expect(problems(simulate, fused(16), fused(16, { atUs: 100 }))).toEqual(["barrier-deadlock"]);
  });

  test("blocks that the model keeps within their limit are not said to spread past it", () => {
    const tenant = { units: 4, kernels: [{ blocks: 100, blockUs: 10 }] };
    expect([problems(plan, tenant), problems(simulate, tenant)]).toEqual([["blocks-over-limit"], []]);
  });
});
