import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ascend, explain, formatCode } from "../../src/index.ts";
import { ATLAS_INFERENCE, onDouble } from "../backend/ascend/double.ts";
import { compilePasted } from "../support/c.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot } from "../support/files.ts";

const device = "ascend-310p3";
const hex = (attrs) => Buffer.from(ascend.packAttrs(attrs)).toString("hex") || "null";
const errorsOf = (settings) =>
  explain({ device, settings }).diagnostics.filter(({ severity }) => severity === "error");

function run(context, settings, kernel, flags = []) {
  const double = onDouble(context, ATLAS_INFERENCE);
  const program = compilePasted(
    context,
    formatCode({ device, settings }),
    "test/fixtures/ascend/paste/main.c",
    [`-I${fromRoot("test/fixtures/ascend/paste")}`, ...flags],
    [double.library],
  );
  execFileSync(program, ["\x7fELFplain 0 0\nmixed 3 65538\n", kernel]);
  return double;
}

test("the code of a split makes both launches with the core's bytes, between a fork and a join", (context) => {
  const attrs = { schemMode: 0, isDataDump: 1, timeoutUs: 2n ** 64n - 2n };
  const settings = `blockDim=100 kernelType=mix schemMode=0 isDataDump=1 timeoutUs=${attrs.timeoutUs}`;
  const double = run(context, settings, "mixed", ["-DSPLIT"]);
  const [main, side] = double.launches();
  expect([main, side]).toMatchObject([
    { blocks: 54, attrs: hex({ ...attrs, engineType: 0, blockDimOffset: 0 }) },
    { blocks: 46, attrs: hex({ ...attrs, engineType: 1, blockDimOffset: 54 }) },
  ]);
  const streams = (line) => [main, side].findIndex(({ stream }) => line.includes(stream));
  expect(
    double
      .calls(/Record|WaitEvent|Launch/)
      .map((line) => `${line.split(" ")[0].slice(5, 11)} ${streams(line)}`),
  ).toEqual(["Record 0", "Stream 1", "Launch 0", "Launch 1", "Record 1", "Stream 0"]);
  expect(double.calls(/Destroy/)).toHaveLength(3);
});

test.for([
  ["blockDim=4", "plain", [], 4, {}],
  ["dynUBufSize=4294967295", "plain", ["-DBLOCKS=3"], 3, { dynUBufSize: 2 ** 32 - 1 }],
  [
    "blockDim=46 engineType=1 blockDimOffset=54 localMemorySize=9 isBlockTaskPrefetch=1 timeout=65535",
    "mixed",
    [],
    46,
    { engineType: 1, blockDimOffset: 54, localMemorySize: 9, isBlockTaskPrefetch: 1, timeout: 65535 },
  ],
])(
  "the code of %s makes one launch with the core's bytes",
  ([settings, kernel, flags, blocks, attrs], context) => {
    expect(run(context, settings, kernel, flags).launches()).toMatchObject([{ blocks, attrs: hex(attrs) }]);
  },
);

test("the command prints only the code, and none for faulty settings or variables", async () => {
  const command = `explain --device ${device} --format c blockDim=4 timeout=1`;
  expect(await coremask(command)).toMatchObject({
    status: 0,
    stdout: formatCode({ device, settings: "blockDim=4 timeout=1" }),
    stderr: expect.stringContaining("timeout-ignored"),
  });
  expect(await coremask(`${command} timeoutUs=1`)).toMatchObject({ status: 1, stdout: "" });
  expect(() => formatCode({ device, settings: "schemMode=2" })).toThrow(/schemMode must be/);
  expect(() => formatCode({ device, settings: "kernelType=mix" })).toThrow(/Add blockDim/);
  expect(() => formatCode({ device: "h100", settings: {} })).toThrow(/environment variables/);
});

test.for([
  ["engineType=0 blockDimOffset=5", /must be 0/, "0"],
  ["blockDim=4 engineType=1 blockDimOffset=0", /from 8 to 34952/, undefined],
  ["blockDim=100 engineType=1 blockDimOffset=10", /blockDim=51 blockDimOffset=59/, undefined],
  ["blockDim=100 engineType=1 blockDimOffset=54", /only its own/, "46"],
  ["blockDim=65535 engineType=1 blockDimOffset=9", /at most 65535/, undefined],
])(
  "%s breaks the rule for engines, and the backend never launches it",
  ([settings, message, fix], context) => {
    const [found, ...others] = errorsOf(settings);
    expect([found.code, found.fix, others]).toEqual(["wrong-offset", fix, []]);
    expect(found.message).toMatch(message);
    const { blockDim = 1, ...attrs } = Object.fromEntries(
      settings.split(" ").map((pair) => [pair.split("=")[0], Number(pair.split("=")[1])]),
    );
    const double = onDouble(context, ATLAS_INFERENCE);
    expect(() => double.open().launch("mark", blockDim, attrs)).toThrow(/chosen when the launch is split/);
    expect(double.launches()).toEqual([]);
  },
);

test("an offset on the vector cores is sound exactly if the document's formula gives it", () =>
  fc.assert(
    fc.property(fc.integer({ min: 2, max: 400 }), fc.integer({ min: -1, max: 1 }), (whole, slip) => {
      const right = whole <= 15 ? Math.min(whole, 8) : Math.ceil((whole * 8) / 15);
      const offset = right + slip;
      fc.pre(offset < whole);
      expect(errorsOf(`blockDim=${whole - offset} engineType=1 blockDimOffset=${offset}`).length).toBe(
        Math.abs(slip),
      );
    }),
  ));

test("where localMemorySize acts, explain says that the document disagrees", () => {
  const codesOn = (device) =>
    explain({ device, settings: "localMemorySize=64" }).diagnostics.map(({ code }) => code);
  expect([codesOn("Ascend950PR_9599"), codesOn(device)]).toEqual([
    ["document-differs"],
    ["attribute-no-effect"],
  ]);
});
