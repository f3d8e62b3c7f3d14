import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { catalogue, findDevice, opencl, simulate } from "../../src/index.ts";
import { adreno, plain } from "../opencl/support.ts";
import { fromRoot } from "../support/files.ts";
import { MHZ, run, tenant, work } from "./adreno-support.ts";

// On an Adreno 740, work of 220 us at the top takes as many microseconds at the bottom as the top has MHz.
const [FAST, SLOW] = [220, 680];
const probe = (atUs) => work(FAST, atUs);
const problem = (code, path) =>
  expect.objectContaining({ diagnostics: [expect.objectContaining({ code, path })] });

describe("the three hints", () => {
  test("high runs at the top step that every bin has, and low at the bottom, on every table", () => {
    const devices = catalogue()
      .map(({ device }) => device)
      .filter(({ clocks }) => clocks);
    expect(devices.length).toBeGreaterThan(8);
    for (const device of devices) {
      const [top, bottom] = ["high", "low"].map((level) => opencl.clockRange(device, level).lowestMhz);
      const [high, low] = ["high", "low"].map((level) => run([tenant(level, [work(1000)])], device));
      expect([high.clock, low.clock]).toEqual([[[0, top]], [[0, bottom]]]);
      expect(high.tenants[0].maxUs).toBe(1000);
      expect(low.tenants[0].maxUs).toBeCloseTo((1000 * top) / bottom);
    }
  });

  test("a context without a hint runs at high", () => {
    expect(run([{ kernels: [probe(0)] }]).ranUs).toEqual([[FAST]]);
  });

  test("normal climbs under load, jumps to the top after 50 ms, and speeds up a running block", () => {
    const { clock, tenants, found } = run([tenant("normal", [work(100_000)])]);
    expect(clock).toEqual([...MHZ.slice(0, 6).map((mhz, step) => [10 * step, mhz]), [60, 680]]);
    const doneByThen = MHZ.slice(0, 6).reduce((sum, mhz) => sum + (10_000 * mhz) / 680, 0);
    expect(tenants[0].maxUs).toBeCloseTo(60_000 + 100_000 - doneByThen);
    expect(found("governor-assumed")).toHaveLength(1);
  });

  test("normal falls under a light load, and waits for 1 ms of work to judge it", () => {
    const light = work(300, 200_000, { everyUs: 10_000, count: 30 });
    const falls = run([tenant("normal", [work(100_000), light])]).clock.filter(([ms]) => ms > 60);
    expect(falls.map(([, mhz]) => mhz)).toEqual(MHZ.slice(0, -1).reverse());
    // It takes four launches to make 1 ms of work, and three once the clock is at 550 MHz.
    expect(falls.slice(0, 3).map(([ms]) => ms)).toEqual([240, 280, 310]);
  });

  test("days of idling or of one kernel take no more steps than a moment", () => {
    const days = 1e11;
    for (const perfHint of ["high", "normal", "low"]) {
      const kernels = [work(days), probe(5 * days), probe(9 * days)];
      let steps = 0;
      const { tenants } = simulate(
        { device: "adreno-740", tenants: [{ name: "a", perfHint, kernels }] },
        { onProgress: () => steps++ },
      );
      expect(steps).toBeLessThan(3);
      const { startUs, endUs } = tenants[0].kernels[2];
      expect(endUs - startUs).toBeCloseTo(perfHint === "high" ? FAST : SLOW);
    }
  });
});

describe("one level for the whole GPU", () => {
  test("a constraint overrides the governor for every process", () => {
    const other = tenant("normal", [probe(1000)], { process: "other" });
    expect(run([other]).ranUs).toEqual([[SLOW]]);
    expect(run([other, tenant("high", [probe(0)])]).ranUs[0]).toEqual([FAST]);
  });

  test("high replaces low at submission, even under a running block", () => {
    const { clock, tenants } = run([tenant("low", [work(1000)]), tenant("high", [probe(680)])]);
    expect(clock.flat()).toEqual([0, 220, 0.68, 680]);
    expect(tenants[0].maxUs).toBeCloseTo(680 + (1000 - 220));
  });

  test("low never replaces high, and keeps it alive after its owner has left", () => {
    const low = (everyUs) =>
      run([tenant("high", [probe(0)]), tenant("low", [work(FAST, 1000, { everyUs, count: 4 })])]);
    expect(low(70_000).ranUs[1]).toEqual([FAST, FAST, FAST, FAST]);
    expect(low(100_000).ranUs[1]).toEqual([FAST, SLOW, SLOW, SLOW]);
  });

  test("low holds unconstrained work at the bottom until it lapses after 80 ms", () => {
    const { clock } = run([tenant("low", [probe(0)]), tenant("normal", [work(100_000)])]);
    expect(clock.flat()).toEqual([0, 220, 80, 680]);
  });

  test("a constraint lapses at the first evaluation after its timeout", () => {
    const { clock } = run([
      tenant("normal", [work(100_000)]),
      tenant("low", [work(1, 3000)], { priority: "high" }),
    ]);
    // The low launch waits for the whole of the other, and its constraint with it.
    expect(clock).toEqual([[0, 220]]);
    const early = run([tenant("normal", [probe(0), work(100_000, 4000)]), tenant("low", [probe(3000)])]);
    expect(early.clock.flat()).toEqual([0, 220, 90, 680]);
  });

  test("a constraint is extended while its last submission has not retired", () => {
    const { clock, ranUs } = run([tenant("low", [work(55_000)]), tenant("normal", [work(100_000)])]);
    expect(ranUs[0]).toEqual([170_000]);
    expect(clock.flat()).toEqual([0, 220, 240, 680]);
  });
});

describe("hint changes", () => {
  const changing = (from, kernels, ...hintChanges) => tenant(from, kernels, { hintChanges });

  test("setting a hint moves the clock only at the next submission", () => {
    const result = run([changing("low", [probe(0), probe(5000)], { atUs: 1000, perfHint: "high" })]);
    expect(result.clock.flat()).toEqual([0, 220, 5, 680]);
    expect(result.found("hint-in-flight")).toEqual([]);
    expect(result.events).toContainEqual(expect.objectContaining({ name: "perfHint high", ts: 1000 }));
  });

  test("setting the owner's hint clears its constraint, and setting another's does not", () => {
    const change = { atUs: 1000, perfHint: "high" };
    const low = [probe(2000)];
    expect(run([changing("high", [probe(0)], change), tenant("low", low)]).ranUs[1]).toEqual([SLOW]);
    const bystander = changing("high", [probe(9000)], change);
    expect(run([tenant("high", [probe(0)]), tenant("low", low), bystander]).ranUs[1]).toEqual([FAST]);
  });

  const backlog = [probe(0), probe(10), probe(100)];

  test("with a finish, earlier work ends at the old level and later work runs at the new", () => {
    const down = run([changing("high", backlog, { atUs: 100, perfHint: "low", finish: true })]);
    const up = run([changing("low", backlog, { atUs: 100, perfHint: "high", finish: true })]);
    expect([down.ranUs[0], up.ranUs[0]]).toEqual([
      [FAST, FAST, SLOW],
      [SLOW, SLOW, FAST],
    ]);
    expect([...down.found("hint-in-flight"), ...up.found("hint-in-flight")]).toEqual([]);
  });

  test("without a finish, work in flight runs at either level, with a warning", () => {
    const { ranUs, found } = run([changing("high", backlog, { atUs: 100, perfHint: "low" })]);
    expect(ranUs[0]).toEqual([FAST, SLOW, SLOW]);
    expect(found("hint-in-flight")).toMatchObject([
      { severity: "warning", tenant: "t0", path: "tenants[0].hintChanges[0]" },
    ]);
    expect(run([changing("high", backlog, { atUs: 100, perfHint: "high" })]).found("hint-in-flight")).toEqual(
      [],
    );
  });

  test("changes are made in order of time, and one after the end is reported", () => {
    const changes = [
      { atUs: 1e9, perfHint: "low" },
      { atUs: 1000, perfHint: "high" },
      { atUs: 0, perfHint: "low" },
    ];
    const { ranUs, found } = run([changing("high", [probe(0), probe(1000)], ...changes)]);
    expect(ranUs[0]).toEqual([SLOW, FAST]);
    expect(found("hint-change-unused")).toMatchObject([{ path: "tenants[0].hintChanges[0]" }]);
  });

  test.each([
    [{ atUs: -1, perfHint: "low" }, "invalid-value", "atUs"],
    [{ atUs: 1, perfHint: "lowest" }, "invalid-value", "perfHint"],
    [{ perfHint: "low" }, "missing-member", "atUs"],
    [{ atUs: 1, perfHint: "low", finish: "yes" }, "wrong-type", "finish"],
  ])("%j is refused", (change, code, member) => {
    expect(() => run([changing("high", [probe(0)], change)])).toThrow(
      problem(code, `tenants[0].hintChanges[0].${member}`),
    );
  });
});

describe("dispatch", () => {
  test("kernels go by priority, then by arrival, and none is interrupted", () => {
    const { tenants } = run(
      ["low", "low", undefined, "high", "high"].map((priority, index) => ({
        priority,
        kernels: [work(100, index)],
      })),
    );
    expect(tenants.map(({ kernels }) => kernels[0].startUs)).toEqual([0, 400, 300, 100, 200]);
    expect(tenants[3]).toMatchObject({ waitedFor: "t0", waits: { otherTenantsUs: 97 } });
  });

  test.each([
    [{ threads: 256 }, 4],
    [{ threads: 65 }, 8],
    [{ sharedBytes: 10_000 }, 3],
    [{ blocksPerUnit: 7 }, 7],
  ])("a CU holds of %j %i blocks", (shape, each) => {
    const ranUs = (blocks) => run([tenant("high", [work(100, 0, { ...shape, blocks })])]).ranUs[0][0];
    expect([ranUs(6 * each), ranUs(6 * each + 1)]).toEqual([100, 200]);
  });

  test("a block that fits no CU is refused", () => {
    expect(() => run([tenant("high", [work(1, 0, { threads: 1025 })])])).toThrow(
      problem("block-too-large", "tenants[0].kernels[0].threads"),
    );
  });
});

describe("energy", () => {
  const volts = (corner) => 0.6 + (0.4 * (corner - 64)) / 352;
  const atBottom = (volts(52) / volts(192)) ** 2;

  test("relative energy is 1 at the top, less below, and labelled as an assumption", () => {
    expect(run([tenant("high", [probe(0)])]).figures).toEqual({ relativeEnergy: 1, meanClockMhz: 680 });
    const { figures, found } = run([tenant("low", [probe(0)])]);
    expect(figures).toEqual({ relativeEnergy: expect.closeTo(atBottom), meanClockMhz: 220 });
    expect(found("energy-assumed")[0].message).toMatch(/assumption.*each step's corner/);
    expect(found("model-limits")[0].message).toContain("No hardware measurement");
  });

  test("energy is weighed by work, and the mean clock by busy time", () => {
    const { figures } = run([tenant("low", [work(FAST, 0, { blocks: 3 })]), tenant("high", [probe(1e6)])]);
    expect(figures.relativeEnergy).toBeCloseTo((3 * atBottom + 1) / 4, 9);
    expect(figures.meanClockMhz).toBeCloseTo((220 * SLOW + 680 * FAST) / (SLOW + FAST), 9);
  });

  test("a table without corners says that voltage follows the clock", () => {
    const { figures, found } = run([tenant("low", [probe(0)])], "adreno-830");
    expect(figures.relativeEnergy).toBeCloseTo(0.36);
    expect(found("energy-assumed")[0].message).toContain("with the clock");
  });
});

describe("other devices", () => {
  test("without a clock table, hints change no time and there is no energy", () => {
    const { ranUs, figures, clock, found } = run([tenant("low", [probe(0)])], findDevice("adreno-x1-45"));
    expect([ranUs, figures, clock]).toEqual([[[FAST]], {}, []]);
    expect(found("no-clock-table")).toMatchObject([{ severity: "warning" }]);
  });

  test("without the extension, the governor has the clock", () => {
    const hintChanges = [{ atUs: 0, perfHint: "high" }];
    const { ranUs, found } = run([tenant("high", [probe(0)], { hintChanges })], { ...adreno, hints: [] });
    expect(ranUs).toEqual([[SLOW]]);
    expect(found("no-perf-hint")).toMatchObject([{ severity: "warning" }]);
  });

  test.each([undefined, "low"])("unknown support is reported once for perfHint %s", (level) => {
    expect(run([tenant(level, [probe(0)])], "adreno-x1-85").found("hint-support-unknown")).toHaveLength(1);
  });

  test("an OpenCL device that is no Adreno is refused", () => {
    expect(() => run([{ kernels: [probe(0)] }], plain)).toThrow(problem("unsupported-device", "device"));
  });
});

test("the example meets its deadlines, and its change of hint is clean", () => {
  const { tenants, diagnostics } = simulate(
    parse(readFileSync(fromRoot("examples/adreno-hints.yaml"), "utf8")),
  );
  expect(tenants[0]).toMatchObject({ launches: 30, missedDeadlines: 0 });
  expect(diagnostics.filter(({ severity }) => severity !== "info")).toMatchObject([
    { code: "low-slows-others", message: expect.stringContaining("from 300 ms") },
  ]);
});
