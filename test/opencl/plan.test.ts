import { expect, test } from "vitest";
import { plan } from "../../src/index.ts";
import { tenantsFromArguments } from "../../src/input/scenario/arguments.ts";
import { coremask } from "../support/cli.ts";
import { codes, problemCodes } from "../support/findings.ts";
import { hex } from "../support/hex.ts";
import { adreno, elements, khr, plain } from "./support.ts";

const planOf = (device, asks, gpus = 1) =>
  plan({ device, gpus, tenants: tenantsFromArguments(asks.split(" ")) });
const hints = ({ tenants }) =>
  tenants.map(({ controls }) => [controls.perfHint, controls.priority, controls.derived.join()]);

test("a slice is urgent, the rest yields, and all share the whole GPU", () => {
  const result = planOf("adreno-740", "ui=25% asr=2 cam=0-1 llm=rest other=whole");
  const urgent = ["high", "high", "perfHint,priority"];
  expect(hints(result)).toEqual([
    urgent,
    urgent,
    urgent,
    ["normal", "low", "perfHint,priority"],
    [null, null, ""],
  ]);
  for (const tenant of result.tenants) expect([tenant.mask, tenant.units, tenant.env]).toEqual([null, 6, {}]);
  expect(codes(result)).toEqual(["cannot-partition", "hints-only", "hints-derived", "own-context-only"]);
  const list = [0x40c2, 0x40c4, 0x40c9, 0x40cc, 0];
  expect(result.tenants[3].controls.contextProperties).toEqual({
    4: hex(elements(4, ...list)),
    8: hex(elements(8, ...list)),
  });
  expect(JSON.parse(JSON.stringify(result))).toStrictEqual(result);
});

test("an explicit control wins over the ask", () => {
  expect(hints(planOf(adreno, "a=50%:priority=normal b=rest:perfHint=high"))).toEqual([
    ["high", "normal", "perfHint"],
    ["high", "low", "priority"],
  ]);
  expect(codes(planOf(adreno, "a=50%:priority=low:perfHint=normal"))).not.toContain("hints-derived");
});

test.each([
  ["a=whole:perfHint=low", 1, []],
  ["a=whole:perfHint=low b=whole:perfHint=low", 1, []],
  ["a=whole:perfHint=low b=whole", 1, ["low-beside-high"]],
  ["a=whole:perfHint=low b=whole:perfHint=normal", 1, ["low-slows-others"]],
  ["a=whole:perfHint=low:gpu=0 b=whole:gpu=1", 2, []],
  ["a=50% b=50%", 1, ["cannot-partition", "equal-priorities"]],
])("tenants of one GPU share its level: %s", (asks, gpus, expected) => {
  expect(problemCodes(planOf(adreno, asks, gpus))).toEqual(expected);
});

test("a hint that the device lacks is reported, and kept out of the list", () => {
  const result = planOf(plain, "a=rest b=whole:perfHint=low");
  expect(result.tenants.map(({ controls }) => controls.contextProperties[4])).toEqual([
    "00000000",
    "00000000",
  ]);
  expect(result.diagnostics.filter(({ code }) => code === "unsupported-control")).toMatchObject([
    { path: "tenants[1].perfHint" },
  ]);
  expect(codes(result)).not.toContain("hints-only");
  expect(problemCodes(planOf("adreno-x1-85", "a=whole:perfHint=normal"))).toEqual(["hint-support-unknown"]);
});

test("priority goes to the queue where only the KHR hint exists", () => {
  const result = planOf({ ...khr, partitions: ["equally"] }, "a=whole:priority=low");
  expect(result.tenants[0].controls).toMatchObject({
    priority: "low",
    contextProperties: { 4: "00000000" },
    queueProperties: hex(elements(8, 0x1096, 4, 0)),
  });
  expect(codes(result)).toEqual(["sub-devices-unused", "own-context-only"]);
});

test("the streams format shows the C list", async () => {
  const { stdout } = await coremask("plan --device adreno-740 a=whole:perfHint=low --format streams");
  expect(stdout).toContain("{CL_CONTEXT_PERF_HINT_QCOM, CL_PERF_HINT_LOW_QCOM, 0}");
  expect(stdout).toContain("c2400000 c5400000 00000000");
});
