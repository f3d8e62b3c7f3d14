import fc from "fast-check";
import { expect, test } from "vitest";
import { Mask } from "../../src/model/mask.ts";
import { catalogue } from "../../src/vendors/devices.ts";
import { calc } from "../../src/verbs/calc.ts";
import { coremask } from "../support/cli.ts";

test.each([
  ["0-31 minus 8-15", undefined, "0-7,16-31"],
  ["0-3, 8 or 0xf0 and 6-9", undefined, "0-3,6-8"],
  ["0-7 or 8-15 minus 4-11", undefined, "0-3,12-15"],
  ["(0-7|8-15)&0x180 ^ 0", undefined, "0,7-8"],
  ["export HSA_CU_MASK='0:0-3; 1:0xf' XOR hsa:{0x1u, 2}", undefined, "1-3,33"],
  ["not 0-49 and not 55", "radeon-vii", "50-54,56-59"],
  ["0-31 and die:1-2", "mi300x", "1-2,9-10,17-18,25-26"],
  ["engine:1 and 0-23", "rx7900xtx", "2-3,14-15"],
  ["all minus hip:0xffffffff", "rx7900xtx", "64-95"],
  ["ROC_GLOBAL_CU_MASK=0x6", "rx7900xtx", "2-5"],
])("%s on %s is %s", (expression, device, ranges) => {
  expect(calc(expression, { device }).formats.ranges).toBe(ranges);
});

test("every format that is printed reads back as the same mask", () => {
  const devices = catalogue()
    .map(({ device }) => device)
    .filter(({ vendor }) => vendor === "amd");
  const prefixes = {
    ranges: "",
    hex: "",
    hsa: "hsa:",
    hip: "hip:",
    HSA_CU_MASK: "HSA_CU_MASK=",
    ROC_GLOBAL_CU_MASK: "ROC_GLOBAL_CU_MASK=",
  };
  fc.assert(
    fc.property(
      fc.constantFrom(...devices),
      fc.array(fc.nat(151), { minLength: 1 }),
      fc.boolean(),
      (device, pairs, invert) => {
        const some = Mask.fromIndexes(
          pairs.flatMap((pair) => [2 * pair, 2 * pair + 1].map((cu) => cu % device.units)),
        );
        const { mask, formats, unavailable } = calc(`${invert ? "not " : ""}${some}`, { device });
        fc.pre(mask !== "0x0");
        for (const [name, text] of Object.entries(formats)) {
          if (text === null)
            expect([name, unavailable[name].code]).toEqual(["ROC_GLOBAL_CU_MASK", "unwritable-mask"]);
          else expect(calc(prefixes[name] + text, { device }).mask).toBe(mask);
        }
      },
    ),
    { numRuns: 300 },
  );
});

test("it prints every format, and says which need a device", async () => {
  expect((await coremask("calc 0-31 minus 8-15")).stdout).toMatchInlineSnapshot(`
    "count               24
    ranges              0-7,16-31
    hex                 0xffff00ff
    HSA_CU_MASK         0:0-7,16-31
    ROC_GLOBAL_CU_MASK  (needs --device)
    hsa                 0xffff00ff
    hip                 (needs --device)
    "
  `);
});

test("--json prints what the library returns", async () => {
  expect((await coremask("calc -d rx7900xtx --gpu 2 --json 0-14")).json()).toStrictEqual(
    calc("0-14", { device: "rx7900xtx", gpu: 2 }),
  );
});

test("--to prints the bare value, and findings go to standard error", async () => {
  expect(await coremask("calc -d rx7900xtx HSA_CU_MASK=0:0-15 --to roc-global-cu-mask")).toMatchObject({
    status: 0,
    stdout: "0xff\n",
    stderr: expect.stringContaining("wasted-cus"),
  });
  expect(await coremask("calc HSA_CU_MASK=0:1- --to count")).toMatchObject({ status: 1, stdout: "1\n" });
});

test("a setting is written for the GPUs that were named", async () => {
  expect((await coremask("calc HSA_CU_MASK=2-3:0-15 minus 0-7 --to HSA_CU_MASK")).stdout).toBe("2-3:8-15\n");
  expect((await coremask("calc HSA_CU_MASK=0:1;1:2 --gpu 1 --to HSA_CU_MASK")).stdout).toBe("1:2\n");
});

test("an engine leaves out the bits that depend on the chip", () => {
  expect(calc("engine:0", { device: "mi300x" })).toMatchObject({
    count: 72,
    diagnostics: [{ code: "harvest-dependent" }],
  });
  expect(calc("engine:0-3", { device: "mi300x" })).toMatchObject({ count: 304, diagnostics: [] });
});

test.each([
  ["-d mi300x-cpx 0-3,36-37 --to ROC_GLOBAL_CU_MASK", 1, /never reads the mask's highest digits/],
  ["-d mi250x 0-107 --to ROC_GLOBAL_CU_MASK", 1, /108 or more bits/],
  ["-d rx7900xtx 0-14 --to hip", 1, /splits a pair/],
  ["0-3 and 4 --to HSA_CU_MASK", 1, /empty mask/],
  ["0-3 --to hip", 2, /needs a device/],
  ["not 0-3", 2, /needs a device/],
  ["HSA_CU_MASK=0:1;1:2", 2, /--gpu 0/],
  ["HSA_CU_MASK=0:5-2", 2, /runs backwards/],
  ["-d mi210 0-104", 2, /CUs 0-103/],
  ["-d mi210 die:1", 2, /only die 0/],
  ["0-3 or", 2, /Expected a mask after "or"/],
  ["(0-3", 2, /"\)"/],
  ["0:0-3", 2, /HSA_CU_MASK=0:0-15/],
  ["hsa:0x100000000", 2, /32-bit word/],
  ["0-$LAST", 2, /unexpanded/],
  [`${"(".repeat(5000)}0`, 2, /limit is 100/],
])("refusal %#", async (line, status, message) => {
  const printed = await coremask(`calc ${line}`);
  expect([printed.status, printed.stdout]).toEqual([status, ""]);
  expect(printed.stderr.replace(/\s+/g, " ")).toMatch(message);
});
