import { toJsonSchema } from "@valibot/to-json-schema";
import { Ajv } from "ajv";
import fc from "fast-check";
import { expect, test } from "vitest";
import { InputError } from "../../src/base/errors.ts";
import { checkScenario } from "../../src/input/scenario/check.ts";
import { scenarioSchema } from "../../src/input/scenario/schema.ts";
import { Mask } from "../../src/model/mask.ts";
import { findDevice, saveDevices } from "../../src/vendors/devices.ts";
import { refusal } from "../support/findings.ts";
import { problemsOf } from "./support.ts";

const jsonSchema = toJsonSchema(scenarioSchema(), { errorMode: "ignore", typeMode: "input" });
const fitsJsonSchema = new Ajv({ strict: true }).compile(jsonSchema);
const tenants = [{ name: "a" }];
const withTenant = (members: object) => ({ device: "mi300x", gpus: 2, tenants: [{ name: "a", ...members }] });
const places = (input: unknown) =>
  problemsOf(() => checkScenario(input)).map(({ path, code }) => `${path} ${code}`);
const kernel = { blocks: 1, threads: 64, blockUs: 1 };

test.each([
  ["25%", 0.25],
  ["12.5 %", 0.125],
  ["100%", 1],
  ["1/3", 1 / 3],
  [" 2 / 8 ", 0.25],
  [".5", 0.5],
  [0.25, 0.25],
  [1, 1],
])("reads the share %j", (share, fraction) => {
  expect(checkScenario(withTenant({ share })).tenants[0]?.ask).toEqual({ kind: "share", fraction });
  expect(fitsJsonSchema(withTenant({ share }))).toBe(true);
});

test.each([
  ["20GiB", 20 * 2 ** 30],
  ["512 MB", 512e6],
  ["16G", 2 ** 34],
  ["1.5gi", 1.5 * 2 ** 30],
  ["0.1 GB", 1e8],
  ["64 B", 64],
  [4096, 4096],
])("reads the memory %j", (memory, bytes) => {
  expect(checkScenario(withTenant({ memory })).tenants[0]?.memoryBytes).toBe(bytes);
  expect(fitsJsonSchema(withTenant({ memory }))).toBe(true);
});

test.each([
  [{ name: " " }, "name invalid-value"],
  [{ units: 0 }, "units invalid-value"],
  [{ units: 1.5 }, "units invalid-value"],
  [{ units: "16" }, "units wrong-type"],
  [{ share: 25 }, "share invalid-share"],
  [{ share: 0 }, "share invalid-share"],
  [{ share: "half" }, "share invalid-share"],
  [{ share: null }, "share wrong-type"],
  [{ mask: 15 }, "mask wrong-type"],
  [{ units: 8, share: "rest" }, "share conflicting-members"],
  [{ targetP99Us: 0 }, "targetP99Us invalid-value"],
  [{ gpu: -1 }, "gpu invalid-value"],
  [{ memory: "lots" }, "memory invalid-memory"],
  [{ memory: -1 }, "memory invalid-value"],
  [{ process: true }, "process wrong-type"],
  [{ shares: "25%" }, "shares unknown-member"],
  [{ kernels: [{ blocks: 1, threads: 64 }] }, "kernels[0].blockUs missing-member"],
  [{ kernels: [{ ...kernel, everyUs: 0 }] }, "kernels[0].everyUs invalid-value"],
  [{ kernels: [{ ...kernel, atUs: -1 }] }, "kernels[0].atUs invalid-value"],
])("refuses %j, as the JSON Schema does", (members, place) => {
  expect(places(withTenant(members))).toEqual([`tenants[0].${place}`]);
  expect(fitsJsonSchema(withTenant(members))).toBe(false);
});

test.each([
  [{ share: "150%" }, "share invalid-share"],
  [{ share: "1/0" }, "share invalid-share"],
  [{ share: Number.NaN }, "share wrong-type"],
  [{ mask: "0x0" }, "mask empty-mask"],
  [{ memory: "99999 TiB" }, "memory invalid-memory"],
  [{ gpu: 2 }, "gpu no-such-gpu"],
  [{ gpus: 3 }, "gpus too-few-gpus"],
  [{ gpu: 0, gpus: 2 }, "gpu conflicting-members"],
])("refuses %j", (members, place) => {
  expect(places(withTenant(members))).toEqual([`tenants[0].${place}`]);
});

test.each([
  [25, "25%"],
  ["25", "25%"],
  ["12,5%", "12.5%"],
])("gives the fix for the share %j", (share, fix) => {
  expect(problemsOf(() => checkScenario(withTenant({ share })))).toMatchObject([{ fix }]);
});

test("reports every problem at once", () => {
  const scenario = { device: "mi301x", tenants: [{ name: "a", unit: 3, mask: "9-2" }, null, { name: "a" }] };
  const problems = problemsOf(() => checkScenario(scenario));
  expect(problems.map(({ path }) => path).sort()).toEqual([
    "device",
    "tenants[0].mask",
    "tenants[0].unit",
    "tenants[1]",
    "tenants[2].name",
  ]);
  expect(problems[0]?.message).toContain('"units"?');
});

test("lists the faults of a tenant's kernels before those of the next tenant", () => {
  const faulty = [
    { name: "a", kernels: [{ blocks: 0, blockUs: 1 }] },
    { name: "b", units: "x" },
  ];
  const problems = problemsOf(() => checkScenario({ device: "mi300x", tenants: faulty }));
  expect(problems.map(({ path }) => path)).toEqual(["tenants[0].kernels[0].blocks", "tenants[1].units"]);
});

test("takes a device in each form", () => {
  const [large, small] = [findDevice("mi300x"), findDevice("mi210")];
  for (const [device, expected] of [
    [large, [large]],
    [
      [large, small],
      [large, small],
    ],
    [JSON.parse(saveDevices(small)), [small]],
  ]) {
    expect(checkScenario({ device, tenants }).devices).toEqual(expected);
    expect(fitsJsonSchema({ device, tenants })).toBe(true);
  }
  expect(places({ device: [large, { ...small, units: "x" }], tenants })).toEqual([
    "device[1].units wrong-type",
  ]);
  expect(places({ device: ["mi300x"], tenants })).toEqual(["device[0] wrong-type"]);
});

test("refuses a newer version before anything in it", () => {
  expect(places({ version: 2, novelty: true })).toEqual(["version unsupported-version"]);
});

test("takes from 1 to 1,024 tenants", () => {
  const many = (length: number) => ({
    device: "mi300x",
    tenants: Array.from({ length }, (_, index) => ({ name: `t${index}` })),
  });
  expect(checkScenario(many(1024)).tenants).toHaveLength(1024);
  expect(places(many(1025))).toEqual(["tenants limit-exceeded"]);
  expect(places(many(0))).toEqual(["tenants invalid-value"]);
});

test("throws nothing but InputError, and accepts nothing that the JSON Schema refuses", () => {
  const member = fc.constantFrom(
    "name",
    "units",
    "share",
    "mask",
    "gpu",
    "gpus",
    "memory",
    "process",
    "kernels",
    "device",
    "tenants",
    "version",
  );
  const members = fc.dictionary(
    member,
    fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(1, "1", "REST", [kernel])),
    { maxKeys: 2 },
  );
  const scenarios = fc.oneof(
    members.map(withTenant),
    members.map((top) => ({ ...withTenant({}), ...top })),
    fc.jsonValue(),
  );
  fc.assert(
    fc.property(scenarios, (scenario) => {
      try {
        checkScenario(scenario);
      } catch (cause) {
        if (cause instanceof InputError) return true;
        throw cause;
      }
      return fitsJsonSchema(scenario);
    }),
    { numRuns: 3000 },
  );
});

test.each([
  [{ units: "25%" }, 'A percentage is a share. Write "share" in place of "units".'],
  [{ units: "32" }, 'Expected a number, not "32". Write it without quotes.'],
  [{ mask: 15 }, expect.stringContaining("Put it in quotes")],
  [{ mask: Mask.full(8) }, expect.stringContaining("toHex()")],
  [{ mask: [0, 1] }, 'A mask must be text, such as "0-15" or "0xff00".'],
])("the advice for %j leads to what was meant", (ask, message) => {
  const scenario = { device: "mi300x", tenants: [{ name: "a", ...ask }] };
  expect(refusal(() => checkScenario(scenario))).toMatchObject({ code: "wrong-type", message });
});
