import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { catalogue, compare, findDevice, simulate, sweep } from "../../src/index.ts";
import { codesOf, kernel, scenarioOn } from "./gpu-support.ts";

/** A step of 1 ms on any slice, which touches no memory. */
const fixed = (requests, members = {}) => ({ kernels: [kernel(1, 32, 1000)], requests, ...members });
/** 4.32 GB at 90 % of an H200's bandwidth is 1 ms. */
const streaming = (requests, members = {}) => ({
  kernels: [kernel(100_000, 128, 0.001, { bytes: 4.32e9 })],
  requests,
  ...members,
});
const MEASURED = [
  { units: 8, us: 22148 },
  { units: 32, us: 6065 },
  { units: 132, us: 1747 },
];
const run = (...tenants) => simulate(scenarioOn("h200", tenants));
const first = (...tenants) => run(...tenants).tenants[0];

describe("a tenant's requests", () => {
  test("run back to back with a count alone, each of its steps", () => {
    expect(first(fixed({ count: 7, steps: 3 }))).toMatchObject({
      launches: 21,
      p50Us: 3000,
      p99RangeUs: [3000, 3000],
      load: null,
      requests: { count: 7, stepUs: 1000, perSecond: expect.closeTo(333.3, 0), basis: "kernels" },
    });
  });

  test("queue behind each other at the times of a log, in any order", () => {
    const tenant = first(fixed({ atUs: [5000, 0, 100, 200] }, { deadlineUs: 1500 }));
    expect(tenant).toMatchObject({ p50Us: 1000, maxUs: 2800, meanUs: 1675, missedDeadlines: 2 });
    expect(tenant.waits.backlogUs).toBe(675);
  });

  test.each([0.3, 0.6, 0.8])(
    "at random, with a load of %f, wait as Pollaczek and Khinchine have it",
    (load) => {
      const { waits, load: found } = first(fixed({ perSecond: 1000 * load, count: 400_000 }));
      expect(waits.backlogUs / ((1000 * load) / (2 * (1 - load)))).toBeCloseTo(1, 1);
      expect(found).toBeCloseTo(load);
    },
  );

  test("do not queue if they come evenly, and follow the seed if not", () => {
    expect(first(fixed({ perSecond: 1000, arrivals: "periodic" })).maxUs).toBeCloseTo(1000);
    const withSeed = (seed) =>
      simulate({ ...scenarioOn("h200", [fixed({ perSecond: 700 })]), seed }).tenants[0].meanUs;
    expect(new Set([1, 1, 2].map(withSeed)).size).toBe(2);
  });

  test.each([
    ["requests", (everyUs) => fixed({ perSecond: 1e6 / everyUs, count: 5 })],
    ["launches", (everyUs) => ({ kernels: [kernel(1, 32, 1000, { everyUs, count: 5 })] })],
    [
      "launches in a row",
      (everyUs) => ({ kernels: [0, 600].map((atUs) => kernel(1, 32, 500, { atUs, everyUs, count: 5 })) }),
    ],
  ])("%s that outrun their service are an error, however few", (_, tenantAt) => {
    expect(run(tenantAt(980)).diagnostics[0]).toMatchObject({
      code: "overloaded",
      severity: "error",
      tenant: "a",
    });
    expect(codesOf(run(tenantAt(1020)))).not.toContain("overloaded");
  });
});

describe("a step", () => {
  const stepUs = (tenant, units, device = "h200") =>
    simulate(scenarioOn(device, [{ ...tenant, units, requests: { count: 1 } }])).tenants[0].requests.stepUs;

  test("of written kernels takes their waves, as it does block by block", () => {
    const kernels = [kernel(64, 1024, 100), kernel(10, 256, 30, { count: 2 })];
    for (const units of [8, 16, 32]) {
      const { endUs } = simulate(scenarioOn("h200", [{ kernels, units }])).gpus[0];
      expect(Math.abs(stepUs({ kernels }, units) / endUs - 1)).toBeLessThan(0.03);
    }
  });

  test("that memory bounds follows the card's bandwidth, until too few units are left to load it", () => {
    expect(stepUs(streaming(), 132) / 1000).toBeCloseTo(1, 0);
    expect(stepUs(streaming(), 132, "h100") / stepUs(streaming(), 132)).toBeCloseTo(4.8 / 3.35, 0);
    expect(stepUs(streaming(), 64)).toBeLessThan(1.3 * stepUs(streaming(), 132));
    expect(stepUs(streaming(), 8) / stepUs(streaming(), 16)).toBeCloseTo(2, 0);
  });

  test("from another card's trace has its memory part scaled, and a wider range", () => {
    const traced = {
      kernels: [kernel(100_000, 128, 1, { tracedUs: [1000], kind: "streaming" })],
      traced: { device: "h200", units: [132] },
    };
    const on = (device) => simulate(scenarioOn(device, [{ ...traced, requests: { count: 1 } }]));
    const [own, other] = [on("h200").tenants[0], on("h100").tenants[0]];
    expect(other.p50Us / own.p50Us).toBeCloseTo(1.4, 1);
    expect(other.p99RangeUs[1] / other.p99Us).toBeGreaterThan(own.p99RangeUs[1] / own.p99Us);
    expect(on("h100").diagnostics[0].message).toContain('another card ("h200")');
  });

  test("on AMD goes by effective units", () => {
    const onMask = (mask) => simulate(scenarioOn("mi300x", [{ measured: MEASURED, mask }])).tenants[0].p50Us;
    expect(onMask("0-31")).toBe(6065);
    expect(onMask("0-75")).toBe(onMask("0-63"));
  });

  test("with measured times has them exactly, is never slower on more units, and stays inside its range", () => {
    const curve = fc.tuple(
      fc.double({ min: 1, max: 4.2, noNaN: true }),
      fc.double({ min: 1, max: 4, noNaN: true }),
      fc.integer({ min: 1, max: 7 }),
    );
    fc.assert(
      fc.property(curve, ([high, low, kept]) => {
        const all = [
          { units: 120, us: 1000 },
          { units: 32, us: 1000 * high },
          { units: 16, us: 1000 * high * Math.sqrt(low) },
        ];
        const measured = all.filter((_, index) => kept & (1 << index));
        const points = sweep(scenarioOn("h200", [{ measured }]), "a").points.map(
          ({ tenants: [tenant] }) => tenant,
        );
        for (const { units, us } of measured)
          expect(points.find((point) => point.units === units).requests.stepUs).toBeCloseTo(us);
        for (const [index, { p99Us, p99RangeUs }] of points.entries()) {
          expect(p99Us).toBeGreaterThanOrEqual((points[index + 1]?.p99Us ?? 0) - 1e-6);
          expect(p99RangeUs[0] < p99Us && p99Us < p99RangeUs[1]).toBe(true);
        }
      }),
      { numRuns: 15 },
    );
  });

  test("is trusted less, the less was seen of it", () => {
    const width = (measured, units, device = "h200") => {
      const [{ p99RangeUs, p99Us }] = simulate(scenarioOn(device, [{ measured, units }])).tenants;
      return p99RangeUs[1] / p99Us;
    };
    const widths = [
      width(MEASURED, 32),
      width(MEASURED, 64),
      width(MEASURED, 64, "h800"),
      width(MEASURED.slice(0, 1), 64),
    ];
    expect(widths).toEqual([...new Set(widths)].sort((a, b) => a - b));
  });

  test("can be served on every device of the catalogue", () => {
    for (const { device } of catalogue()) {
      const tenants = [
        { measured: [{ units: 1, us: 900 }], share: "50%" },
        fixed({ count: 2 }, { share: "rest" }),
      ];
      const result = simulate(scenarioOn(device.name, tenants));
      expect(
        result.tenants.map(({ p99Us }) => p99Us > 0),
        device.name,
      ).toEqual(device.units > 2 ? [true, true] : expect.anything());
    }
  });
});

describe("neighbours", () => {
  const victim = streaming({ count: 20 }, { units: 32 });
  const aloneUs = first(victim).p50Us;

  test("slow each other through memory, while they are busy", () => {
    const beside = (requests) => first(victim, streaming(requests, { share: "rest" }));
    expect(beside({ count: 200 })).toMatchObject({
      waitedFor: "b",
      waits: { otherTenantsUs: expect.any(Number) },
    });
    expect(beside({ count: 200 }).p50Us / aloneUs).toBeGreaterThan(1.4);
    expect(beside({ atUs: [1e6] }).maxUs).toBeCloseTo(aloneUs);
    expect(first(victim, fixed({ count: 200 }, { share: "rest" })).maxUs).toBeCloseTo(aloneUs);
  });

  test("that run out of work flatter the p99, but not the top of its range", () => {
    const long = streaming({ perSecond: 10, arrivals: "periodic" }, { units: 32 });
    const beside = (count) => run(long, streaming({ count }, { share: "rest" }));
    expect(beside(1).tenants[0].p99Us).toBeCloseTo(aloneUs);
    expect(beside(1).tenants[0].p99RangeUs[1]).toBeGreaterThan(1.4 * aloneUs);
    expect(codesOf(beside(1))).toContain("neighbour-ends-early");
    // Without a count, it goes on.
    expect(beside(undefined).tenants[0].p50Us).toBeGreaterThan(1.4 * aloneUs);
    expect(codesOf(beside(undefined))).not.toContain("neighbour-ends-early");
  });

  test("that are far quicker keep their load for as long as they are needed", () => {
    const quick = streaming({ perSecond: 100 }, { share: "rest" });
    const slowed = (perSecond) => first(streaming({ perSecond }, { units: 32 }), quick).waits.otherTenantsUs;
    expect(slowed(0.2) / slowed(20)).toBeCloseTo(1, 0);
  });

  test("whose work is not described count as busy at the top of the range", () => {
    const result = run(victim, { share: "rest", kernels: [] });
    expect(result.tenants[0].p99Us).toBeCloseTo(aloneUs);
    expect(result.tenants[0].p99RangeUs[1]).toBeGreaterThan(1.2 * first(victim).p99RangeUs[1]);
    expect(codesOf(result)).toContain("neighbour-assumed");
  });

  test("in other processes take turns without MPS", () => {
    const tenants = ["x", "y"].map((process) => fixed({ count: 400 }, { units: 8, process }));
    const result = run(...tenants);
    expect(result.tenants[0].meanUs).toBeCloseTo((1000 * 2 * (2048 + 228)) / 2048, -2);
    expect(codesOf(result)).toContain("time-sliced");
    expect(simulate({ ...scenarioOn("h200", tenants), mps: true }).tenants[0].maxUs).toBeCloseTo(1000);
  });

  test("that launch single kernels hold requests up, and are held up, only on shared units", () => {
    const chat = { kernels: [kernel(264, 1024, 100)], requests: { perSecond: 2000, count: 100 }, units: 64 };
    const hog = { kernels: [kernel(1056, 1024, 1000, { count: 10 })], share: "rest" };
    const { shared, prioritised, partitioned } = compare(scenarioOn("h200", [chat, hog]));
    const hogUs = (members) => first({ kernels: hog.kernels, ...members }).meanUs;
    expect(partitioned.tenants[0].waits.otherTenantsUs).toBe(0);
    expect(partitioned.tenants[1].meanUs).toBeCloseTo(hogUs({ units: 68 }), -1);
    expect(shared.tenants[0].p50Us).toBeGreaterThan(prioritised.tenants[0].p50Us);
    expect(prioritised.tenants[0].waits.otherTenantsUs).toBeGreaterThan(50);
    expect(shared.tenants[1].meanUs).toBeGreaterThan(1.01 * hogUs({}));
  });

  test("on other GPUs cost nothing", () => {
    const tenants = [{ ...victim, gpu: 0 }, streaming({ count: 200 }, { gpu: 1 })];
    expect(simulate({ ...scenarioOn(findDevice("h200"), tenants), gpus: 2 }).tenants[0].p50Us).toBe(aloneUs);
  });
});

test("a recording and a trace have each request, also beside launches that fill the recording", () => {
  const pieces = [];
  const tenants = [fixed({ atUs: [0, 500] }, { units: 8 }), { share: "rest", kernels: [kernel(10, 32, 5)] }];
  const { gpus } = simulate(scenarioOn("h200", tenants), {
    record: true,
    trace: (text) => pieces.push(text),
  });
  expect(Array.from(gpus[0].recording.launches[0].endUs)).toEqual([1000, 2000]);
  const requests = JSON.parse(pieces.join("")).traceEvents.filter(({ cat }) => cat === "request");
  expect(requests.map(({ args }) => args.latencyUs)).toEqual([1000, 1500]);
  tenants[1].kernels = [kernel(2_100_000, 32, 5)];
  const cut = simulate(scenarioOn("h200", tenants), { record: true }).gpus[0].recording;
  expect([cut.cutAtUs > 0, cut.launches[0].endUs.length]).toEqual([true, 2]);
});

test.each([
  [{ requests: { count: 1 }, kernels: [] }, "requests", "Requests need a step"],
  [fixed({ atUs: [1], count: 2 }), "requests.count", "atUs lists every arrival"],
  [fixed({ arrivals: "poisson" }), "requests.arrivals", "needs perSecond"],
  [fixed({ perSecond: 1e-3, count: 1e6 }), "requests.count", "the limit is"],
  [fixed({ rate: 5 }), "requests.rate", "no member"],
  [{ measured: [MEASURED[0], MEASURED[0]] }, "measured[1].units", "already a time"],
  [{ profile: "chat.json" }, "profile", "only a scenario file"],
  [
    { requests: {}, kernels: [kernel(1, 32, 5, { everyUs: 9 })] },
    "kernels[0].everyUs",
    "no pace of their own",
  ],
  [{ requests: {}, kernels: [kernel(1, 32, 5, { after: [0] })] }, "kernels[0].after", "earlier ones"],
  [
    { requests: {}, kernels: [kernel(1, 32, 5, { tracedUs: [1, 2] })] },
    "kernels[0].tracedUs",
    "Expected 1 time",
  ],
  [{ requests: {}, kernels: [kernel(1, 4096, 5)] }, "kernels[0].threads", "could never start"],
])("%j is refused at %s", (tenant, path, message) => {
  expect(() => run(tenant)).toThrow(
    expect.objectContaining({
      diagnostics: [
        expect.objectContaining({ path: `tenants[0].${path}`, message: expect.stringContaining(message) }),
      ],
    }),
  );
});
