import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ascend, explain } from "../../src/index.ts";
import { coremask } from "../support/cli.ts";
import { scratchFile } from "../support/files.ts";
import { codes } from "../support/findings.ts";
import { hex } from "../support/hex.ts";

const on = (device, settings, gpus) => explain({ device, settings, gpus });
const summary = ({ diagnostics }) => diagnostics.map(({ severity, code }) => `${severity} ${code}`);
const dump = hex(ascend.packAttrs({ schemMode: 1, timeoutUs: 2n ** 64n - 1n }));

describe("findings", () => {
  test.each([
    [
      "310p3",
      "blockDim=100 schemMode=1 timeout=1",
      ["warning timeout-ignored", "warning batch-over-cores", "info could-split"],
    ],
    ["910b2", "blockDim=24 schemMode=batch", []],
    ["910b2", "numBlocks=25 schemMode=1", ["warning batch-over-cores"]],
    ["910b2", "blockDim=48 schemMode=1 kernelType=vector", []],
    ["910b2", "blockDim=65535", []],
    ["910b2", "blockDim=65536", ["error block-dim-out-of-range"]],
    ["910b2", "blockDim=0", ["error block-dim-out-of-range"]],
    ["910b2", "blockDim=25 schemMode=1 barrier=true", ["error barrier-hang"]],
    ["910b2", "blockDim=24 barrier=true", ["warning barrier-deadlock"]],
    ["910b2", "blockDim=24 schemMode=0", ["info barrier-deadlock"]],
    ["910b2", "blockDim=24 schemMode=1 barrier=true", []],
    ["910b2", "timeoutUs=5", ["warning timeout-rounded"]],
    ["910b2", "timeout=60", ["info timeout-rounded"]],
    ["910b2", "timeout=65535", ["warning timeout-clamped"]],
    ["910b2", "timeout=0", ["info timeout-forever"]],
    ["910b2", "timeout=65536", ["error attribute-out-of-range"]],
    ["910b2", "timeout=1s", ["error invalid-value"]],
    ["910b2", "timeout=0 timeoutUs=0", ["error conflicting-attributes"]],
    [
      "910b2",
      "engineType=AIV blockDimOffset=4",
      ["warning attribute-no-effect", "warning attribute-unsupported"],
    ],
    ["910b2", "dynUBufSize=0x400", ["warning attribute-no-effect"]],
    ["950", "dynUBufSize=229376", []],
    ["950", "dynUBufSize=229377", ["warning buffer-too-large"]],
    ["950", "localMemorySize=262145", ["info document-differs", "error buffer-too-large"]],
    ["310p3", "blockDim=46 engineType=1 blockDimOffset=54", []],
    ["310p3", "kernelType=mix engineType=0", ["error engine-attributes-missing"]],
    [
      "310p3",
      `kernelType=mix attrs=${hex(ascend.packAttrs({ isDataDump: 1 }))}`,
      ["error engine-attributes-missing"],
    ],
    ["310p3", "kernelType=aicore engineType=1", ["warning attribute-no-effect"]],
    ["310p3", "blockDim=4 schemMode=1 engineType=1 blockDimOffset=8 barrier=1", ["error barrier-in-split"]],
    ["Ascend910B", "blockDim=1", ["warning ambiguous-product"]],
  ])("%s with %s", (device, settings, expected) => expect(summary(on(device, settings))).toEqual(expected));

  test("the report says what each scheduling mode and each flag does", async () => {
    const report = async (value) =>
      (await coremask(`explain -d 910b2 schemMode=${value} isBlockTaskPrefetch=${value} isDataDump=${value}`))
        .stdout;
    expect(await report(0)).toMatch(/once any core is idle.*may be prefetched.*dump off/s);
    expect(await report(1)).toMatch(/once all its cores are idle.*no prefetch, by 8 empty tasks.*dump on/s);
  });

  test("--json is plain data, equal to the library's, with all 64 bits", async () => {
    const settings = { blockDim: "100", kernelType: "mix", timeoutUs: "18446744073709551615" };
    const args = Object.entries(settings).map((pair) => pair.join("="));
    const printed = (await coremask(["explain", "-d", "ascend-310p3", "--json", ...args])).json();
    expect(printed).toStrictEqual(on("ascend-310p3", settings));
    expect(printed.gpus).toMatchObject([{ index: 0, mask: null, reachedUnits: 8, effectiveUnits: 8 }]);
    expect(printed.gpus[0].launches[1].attrs).toEqual({
      timeoutUs: settings.timeoutUs,
      engineType: 1,
      blockDimOffset: 54,
    });
  });
});

describe("ASCEND_RT_VISIBLE_DEVICES", () => {
  test.each([
    ["1,2,3", [1, 2, 3]],
    ["01,2,3,", [1, 2, 3]],
    ["1, 2,3", [1], "device-list-cut", "1,2,3"],
    ["1,,2", [1], "device-list-cut", "1,2"],
    ["1x,2", [1], "device-list-cut"],
    ["1-3", [1], "device-list-cut", "1,2,3"],
    ["1,3,8,4", [1, 3], "no-such-device"],
    ["1,4294967298", [1], "no-such-device"],
    ["0,1,2,3,4,5,6,7,0", [0, 1, 2, 3, 4, 5, 6, 7], "device-list-cut", "0,1,2,3,4,5,6,7"],
    [`${"0".repeat(126)},12`, [0, 1], "device-list-cut"],
    ["3,1", [], "devices-out-of-order", "1,3"],
    ["1,1", [], "repeated-device", "1"],
    ["", [], "no-visible-device"],
    ["-1", [], "device-list-cut"],
    [" 1", [], "device-list-cut", "1"],
    ["8", [], "no-such-device"],
  ])("%j shows %j", (...[text, visible, code, fix]) => {
    const result = on("910b2", { ASCEND_RT_VISIBLE_DEVICES: text }, 8);
    expect(result.gpus.map(({ physicalIndex }) => physicalIndex)).toEqual(visible);
    expect(result.diagnostics.map((one) => [one.code, one.severity, one.fix])).toEqual(
      code ? [[code, visible.length > 0 ? "warning" : "error", fix]] : [],
    );
  });

  test("a fix is read without complaint", () => {
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(..."0123,,, -é"), maxLength: 9 }), (text) => {
        const fix = ascend.readVisibleDevices(text, { devices: 16 }).diagnostics[0]?.fix;
        if (fix !== undefined)
          expect(ascend.readVisibleDevices(fix, { devices: 16 }).diagnostics).toEqual([]);
      }),
      { numRuns: 1000 },
    );
  });
});

describe("where settings come from", () => {
  const attrs = { schemMode: 1, timeoutUs: "18446744073709551615" };
  const run = async (args, io) => (await coremask(["explain", "--json", "-d", ...args], io)).json();

  test.each([
    [[dump]],
    [[`0x${dump}`]],
    [dump.match(/../g)],
    [[dump.replace(/../g, "\\x$&")]],
    [[`attrs=${dump}`]],
  ])("a hex dump as arguments, form %#", async (words) =>
    expect(await run(["910b2", "blockDim=4", ...words])).toMatchObject({ attrs, bytes: dump }),
  );

  test("a file may hold a dump and assignments", async () => {
    const file = scratchFile(
      "launch.txt",
      `blockDim=4\r\nunsigned char attrs[] = {\r\n${dump.replace(/../g, "0x$&, ")}\r\n};\r\n`,
    );
    const result = await run(["910b2", file]);
    expect([result.settings, codes(result)]).toEqual([{ blockDim: "4", attrs: dump }, ["timeout-clamped"]]);
  });

  test("a named attribute overrides a dump's, and is checked against it", () => {
    expect(on("910b2", { attrs: dump, schemMode: "0" }).attrs.schemMode).toBe(0);
    expect(codes(on("910b2", { attrs: dump, timeout: "1" }))).toEqual(["conflicting-attributes"]);
    expect(on("910b2", { attrs: dump.slice(2) })).toMatchObject({
      attrs: null,
      diagnostics: [{ code: "wrong-length" }],
    });
  });

  test("an environment's or a script's own timeout is not an attribute", async () => {
    expect(codes(await run(["910b2"], { env: { timeout: "5", TIMEOUT: "5" } }))).toEqual(["nothing-set"]);
    expect(codes(on("910b2", "blockDim=4\ntimeout 30 python run.py --timeout=5\n"))).toEqual([]);
  });

  test("another vendor's setting is reported from every source", async () => {
    const results = [
      await run(["910b2", "HSA_CU_MASK=0:1"]),
      await run(["910b2"], { env: { HSA_CU_MASK: "0:1" } }),
      on("910b2", { HSA_CU_MASK: "0:1" }),
      on("mi210", "export ASCEND_RT_VISIBLE_DEVICES=0\n"),
      on("mi210", "schemMode: 1\n"),
      on("mi210", dump),
    ];
    expect(results.map(codes)).toEqual(Array(6).fill(["unsupported-setting", "nothing-set"]));
    expect((await run(["910b2", "--rocm", "6"])).diagnostics[0].message).toMatch(
      /no option "rocm". It is for amd/,
    );
  });
});

test.each(["kernelType=mix barrier=ture blockDim=8", "kernelType=mxi blockDim=9", "blockDim=many"])(
  "an unreadable setting gives no launch, and not one with its default: %s",
  (settings) => {
    const result = on("310p3", settings);
    expect(summary(result)).toEqual(["error invalid-value"]);
    expect(result.gpus).toMatchObject([{ launches: [], reachedUnits: 0 }]);
  },
);

test.each([
  ["$DEVICES", "unexpanded-expression"],
  ["0,".repeat(70_000), "limit-exceeded"],
])("device list %# gets the finding that every vendor's variables get", (text, code) => {
  expect(codes(ascend.readVisibleDevices(text, { devices: 8 }))).toEqual([code]);
});
