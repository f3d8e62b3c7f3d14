import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Mask, plan } from "../../src/index.ts";
import { coremask } from "../support/cli.ts";
import { codes, problems } from "../support/findings.ts";
import { h100, PERCENTAGE, recorded } from "./support.ts";

const named = (asks) => asks.map((ask, index) => ({ name: `t${index}`, ...ask }));
const onH100 = (asks, more = {}) => plan({ device: "h100", tenants: named(asks), ...more });
const column = ({ tenants }, member) => tenants.map((tenant) => tenant[member]);
const REST = { share: "rest" };

const asks = fc
  .array(
    fc.oneof(
      fc.record({ units: fc.integer({ min: 1, max: 24 }) }),
      fc.record({ share: fc.integer({ min: 1, max: 18 }).map((percent) => `${percent}%`) }),
    ),
    { minLength: 1, maxLength: 4 },
  )
  .chain((some) => fc.constantFrom(some, [...some, REST]));

describe("H100 plans agree with the driver", () => {
  const splits = recorded("splits", "split");
  const parts = recorded("splits", "group").filter(({ flags }) => flags === 0);
  const clients = recorded("environment", "percentage").filter(({ mps }) => mps);

  test("a plan's one split is one that the driver gave, and no part of it is handed out twice", () => {
    fc.assert(
      fc.property(asks, fc.constantFrom("normal", "fine"), (tenants, granularity) => {
        const result = onH100(tenants, { granularity });
        const controls = column(result, "controls");
        const [{ split }] = controls;
        expect(splits).toContainEqual({
          kind: "split",
          status: 0,
          ...split,
          flags: Number(granularity === "fine"),
        });
        const taken = controls.flatMap(({ groups, remainder }) => (remainder ? [...groups, -1] : groups));
        expect(new Set(taken).size).toBe(taken.length);
        expect(Math.max(...taken)).toBeLessThan(split.groups);
        for (const { controls: own, units } of result.tenants) {
          expect(own.split).toEqual(split);
          expect(own.groups.length * split.groupSize + (own.remainder ? split.remainder : 0)).toBe(units);
        }
      }),
    );
  });

  test("the recorded SMs of each tenant's groups are as many as planned, and disjoint", () => {
    fc.assert(
      fc.property(asks, (tenants) => {
        const result = onH100(tenants);
        const reached = column(result, "controls").map(({ groups, remainder }) =>
          parts
            .filter((part) => (part.remainder ? remainder : groups.includes(part.index)))
            .flatMap(({ smIds }) => smIds),
        );
        expect(reached.map(({ length }) => length)).toEqual(column(result, "units"));
        expect(new Set(reached.flat()).size).toBe(reached.flat().length);
      }),
    );
  });

  test("each percentage gave an MPS client the slice's SMs", () => {
    for (let units = 8; units <= 132; units += 2) {
      const [{ env }] = onH100([{ units }], { granularity: "fine" }).tenants;
      expect(clients.find(({ text }) => text === env[PERCENTAGE]).sms).toBe(units);
    }
  });
});

test("masks count logical SMs, with the remainder last", () => {
  const result = onH100([{ units: 16, priority: "high" }, REST]);
  expect(column(result, "mask").map((mask) => Mask.parse(mask).toRanges())).toEqual(["0-15", "16-131"]);
  expect(result.tenants[0].controls).toEqual({
    split: { minCount: 8, flags: 0, groups: 15, groupSize: 8, remainder: 12 },
    groups: [0, 1],
    remainder: false,
    priority: -1,
  });
  expect(codes(result)).toEqual(["one-split", "driver-decides", "uses-remainder", "needs-mps"]);
  expect(problems(result)).toEqual([]);
});

test("a tenant without a slice gets an ordinary stream and no limit", () => {
  const result = onH100([{}]);
  expect(result.tenants[0]).toMatchObject({ units: 132, controls: { split: null, priority: 0 } });
  expect([result.tenants[0].env, codes(result)]).toEqual([{}, []]);
});

test.each([
  ["0-9", ["partial-group"], "0-15"],
  ["120-127", ["partial-group"], "120-131"],
  ["120-139", ["sm-out-of-range"], "120-131"],
  ["200", ["sm-out-of-range"], "0-7"],
  ["8-15,32-39", [], undefined],
])("the fixed mask %s gives %j", (mask, found, fix) => {
  const result = onH100([{ mask }, REST]);
  const faults = (planned) => problems(planned).filter(({ code }) => code !== "remainder-only");
  expect(faults(result).map((problem) => [problem.code, problem.fix])).toEqual(
    found.map((code) => [code, fix]),
  );
  const [fixed, rest] = column(result, "controls");
  expect(fixed.groups.filter((group) => rest.groups.includes(group))).toEqual([]);
  expect(faults(onH100([{ mask: fix ?? mask }, REST]))).toEqual([]);
});

describe("granularity", () => {
  const sixteenOfEight = Array(16).fill({ units: 8 });

  test.each([
    [[{ units: 16 }, REST], false],
    [[{ units: 15 }, REST], false],
    [[{ units: 4 }, REST], true],
    [Array(4).fill({ share: "25%" }), true],
    [[...sixteenOfEight, { units: 4 }], true],
  ])(
    "the finer one is offered where rounding mattered or the request was refused: %#",
    (tenants, isOffered) => {
      const offer = onH100(tenants).diagnostics.find(({ code }) => code === "finer-granularity");
      expect(offer?.message.includes("clusters") ?? false).toBe(isOffered);
    },
  );

  test("fine fits what normal cannot, and states its cost", () => {
    const tenants = [...sixteenOfEight, { units: 4 }];
    expect(onH100(tenants).tenants).toEqual([]);
    const result = onH100(tenants, { granularity: "fine" });
    expect(column(result, "units")).toEqual(tenants.map(({ units }) => units));
    expect(codes(result)).toContain("fine-granularity");
  });

  test("the command takes it as an option", async () => {
    const { stdout } = await coremask("plan --device h100 a=10 --granularity fine --format streams");
    expect(stdout).toMatch(/flags 1, minCount 2\n.*66 groups of 2 SMs\n.*groups 0-4\n/);
  });
});

describe("processes", () => {
  test("separate ones are told that they need MPS, which reserves nothing", () => {
    const result = onH100([
      { units: 16, process: "a" },
      { units: 104, process: "b" },
    ]);
    expect(column(result, "env")).toEqual([{ [PERCENTAGE]: "13" }, { [PERCENTAGE]: "79" }]);
    expect(problems(result).map(({ code }) => code)).toEqual(["needs-mps"]);
    expect(codes(result)).toContain("percentage-reserves-nothing");
  });

  test("with mps: true nothing asks for a daemon", () => {
    for (const process of ["a", "b"]) {
      const result = onH100(
        [
          { units: 16, process: "a" },
          { units: 16, process },
        ],
        { mps: true },
      );
      const inPairs = process === "b" ? ["fine-granularity"] : [];
      expect(codes(result)).toEqual([
        "one-split",
        "driver-decides",
        ...inPairs,
        "percentage-reserves-nothing",
      ]);
    }
  });

  test("those with a GPU each get no warning, and their GPU by index, unless the cards are unlike", () => {
    const tenants = named([
      { share: "75%", process: "a" },
      { share: "75%", process: "b" },
    ]);
    const host = [0, 1].map((gpu) => ({ ...h100, uuid: `GPU-0000000${gpu}-0000-0000-0000-000000000000` }));
    const listsOf = (result) => column(result, "env").map((env) => env.CUDA_VISIBLE_DEVICES);
    const result = plan({ device: "h100", gpus: 2, tenants });
    expect([listsOf(result), problems(result)]).toEqual([["0", "1"], []]);
    expect(listsOf(plan({ device: host, tenants }))).toEqual(["0", "1"]);
    const unlike = host.map((card, gpu) => ({ ...card, name: `card-${gpu}` }));
    expect(listsOf(plan({ device: unlike, tenants }))).toEqual(host.map(({ uuid }) => uuid));
  });

  test.each([
    [[{ units: 4, process: "a" }], "8 SMs here, not 4"],
    [
      [
        { units: 16, gpu: 0, process: "a" },
        { units: 64, gpu: 1, process: "a" },
      ],
      "64 SMs here, not 16",
    ],
    [
      [
        { units: 4, gpu: 0, process: "a" },
        { units: 4, gpu: 0, process: "a" },
      ],
      undefined,
    ],
  ])("a percentage that gives more than the slice is reported: %#", (tenants, words) => {
    const messages = problems(onH100(tenants, { gpus: 2, granularity: "fine" })).map(
      ({ message }) => message,
    );
    expect(messages).toEqual(words ? [expect.stringContaining(words)] : []);
  });
});

test("low priority is reported where it equals a neighbour's normal one", () => {
  expect(problems(onH100([{}, { priority: "low" }]))).toMatchObject([
    { code: "no-low-priority", path: "tenants[1].priority" },
  ]);
  expect(problems(onH100([{ priority: "high" }, { priority: "low" }]))).toEqual([]);
});

test("a clustered GPU without a recorded split gets a warning", () => {
  const found = (device) =>
    problems(plan({ device, tenants: named([{ units: 16 }]) })).map(({ code }) => code);
  expect([found("h100-pcie"), found("h100"), found("a100")]).toEqual([["driver-decides"], [], []]);
});
