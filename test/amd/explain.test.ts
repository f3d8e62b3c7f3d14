import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readCsv } from "../../bench/vectors.ts";
import { repairMask } from "../../src/vendors/amd/rules/check-mask.ts";
import { intendedHipBits } from "../../src/vendors/amd/rules/global-cu-mask.ts";
import { cusOfHipBits } from "../../src/vendors/amd/rules/hip-bits.ts";
import { intendedSets } from "../../src/vendors/amd/rules/intent.ts";
import { findDevice } from "../../src/vendors/devices.ts";
import { explain } from "../../src/verbs/explain/explain.ts";
import { problems } from "../support/findings.ts";

const codes = (result) => problems(result).map(({ severity, code }) => `${severity} ${code}`);
const column = ({ gpus }, member) => gpus.map((gpu) => gpu[member]);
const on = (device, settings, options, gpus) => explain({ device, settings, options, gpus });
const onFour = (settings, options) => on("mi210", settings, options, 4);

test("every measured count of units reached", () => {
  const rows = readCsv("amd/units-reached.csv").filter((row) => row.units_occupied !== "");
  expect(rows).toHaveLength(20);
  for (const { arch, unit, variable, value, units_occupied } of rows) {
    const [gpu] = on(arch === "gfx942" ? "mi300x" : "rx7800xt", { [variable]: value }).gpus;
    expect(gpu.reachedUnits, `${arch} ${value}`).toBe(units_occupied * (unit === "WGP" ? 2 : 1));
  }
});

describe("HSA_CU_MASK", () => {
  const VENDOR_EXAMPLE = "0,2-4,7:0-15,32-47; 3-9:0x337F";

  test.each([
    [
      "mi300x",
      1,
      "0:0-3",
      "error unrestricted-die",
      { mask: "0xf", reachedUnits: 156, outcome: "unrestricted" },
      "0:0-7",
    ],
    [
      "mi300x",
      1,
      "0:0-37",
      "warning wasted-cus",
      { reachedUnits: 38, effectiveUnits: 32, speed: 32 / 288 },
      "0:0-31",
    ],
    [
      "rx7900xtx",
      1,
      "0:0-14",
      "error split-wgp",
      { mask: null, reachedUnits: 96, outcome: "ignored" },
      "0:0-11",
    ],
    [
      "mi210",
      1,
      "0:0-3,,4-7",
      "error runtime-crash",
      { mask: null, reachedUnits: 0, outcome: "crash" },
      "0:0-7",
    ],
    [
      "mi300x",
      8,
      VENDOR_EXAMPLE,
      "error repeated-gpu",
      { mask: "0xffff0000ffff" },
      "0,2-4,7:0-15,32-47;5-6:0-7",
    ],
  ])("on %s (%i), %s is an %s with a clean fix", (device, gpus, value, finding, first, fix) => {
    const result = on(device, { HSA_CU_MASK: value }, {}, gpus);
    expect(result.gpus[0]).toMatchObject(first);
    expect(codes(result)).toEqual([finding]);
    expect(result.diagnostics[0]).toMatchObject({ variable: "HSA_CU_MASK", fix });
    expect(on(device, { HSA_CU_MASK: fix }, {}, gpus).diagnostics).toEqual([]);
  });

  test("the vendor's example loses its second set", () => {
    const result = on("mi210", { HSA_CU_MASK: VENDOR_EXAMPLE }, {}, 10);
    expect(result.gpus.filter(({ mask }) => mask !== null).map(({ index }) => index)).toEqual([
      0, 2, 3, 4, 7,
    ]);
    expect(result.diagnostics[0].message).toContain('ignores this set and all after it: "3-9:0x337F"');
  });

  test("a CU that only the larger GPU has leaves the smaller with all zeros", () => {
    const result = on([findDevice("mi210"), findDevice("rx6900xt")], { HSA_CU_MASK: "0-1:90-91" });
    expect(column(result, "mask")).toEqual([`0xc${"0".repeat(22)}`, "0x0"]);
    expect(column(result, "reachedUnits")).toEqual([2, 80]);
    expect(result.diagnostics.map(({ code, gpu, fix }) => [code, gpu, fix])).toEqual([
      ["cu-out-of-range", 1, "0:90-91;1:0-1"],
      ["empty-mask", 1, "0:90-91;1:0-1"],
    ]);
  });

  test("GPUs that share a finding share a diagnostic", () => {
    const { diagnostics } = on("mi300x", { HSA_CU_MASK: "0-255:0-3" }, {}, 256);
    expect(diagnostics).toMatchObject([
      { message: expect.stringMatching(/^GPUs 0-255: /), fix: "0-255:0-7" },
    ]);
  });

  test("HSA_CU_MASK_SKIP_INIT=1 leaves queues unmasked until HIP sets a mask", () => {
    const settings = { HSA_CU_MASK: "0:0-15", HSA_CU_MASK_SKIP_INIT: "1" };
    expect(on("mi210", settings)).toMatchObject({
      gpus: [{ mask: null }],
      diagnostics: [{ code: "mask-skipped" }],
    });
    expect(on("mi210", { ...settings, ROC_GLOBAL_CU_MASK: "0xff" }).gpus[0]).toMatchObject({
      mask: "0xff",
      hsaMask: null,
    });
    const misspelt = on("mi210", { ...settings, HSA_CU_MASK_SKIP_INIT: "true" });
    expect([column(misspelt, "mask"), codes(misspelt)]).toEqual([["0xffff"], ["error misread-switch"]]);
  });
});

describe("HIP's masks", () => {
  const both = { HSA_CU_MASK: "0:0-15", ROC_GLOBAL_CU_MASK: "0xffff00" };

  test("a bit is a WGP, unless WGP mode is off or ROCm is older than 5.7", () => {
    const figures = (settings, options) => {
      const [{ mask, multiProcessorCount }] = on(
        "rx6900xt",
        { ROC_GLOBAL_CU_MASK: "0xff", ...settings },
        options,
      ).gpus;
      return [mask, multiProcessorCount];
    };
    expect(figures({})).toEqual(["0xffff", 4]);
    expect(figures({ GPU_ENABLE_WGP_MODE: "0" })).toEqual(["0xff", 8]);
    expect(figures({ GPU_ENABLE_WGP_MODE: "TRUE" })).toEqual(["0xff", 8]);
    expect(figures({}, { rocm: "5.6.1" })).toEqual(["0xff", 4]);
    expect(figures({}, { rocm: "5.7" })).toEqual(["0xffff", 4]);
  });

  test("a split pair fails the queue", () => {
    const result = on("rx6900xt", { ROC_GLOBAL_CU_MASK: "0x1ff", GPU_ENABLE_WGP_MODE: "0" });
    expect(result).toMatchObject({
      gpus: [{ mask: null, outcome: "queue-fails" }],
      diagnostics: [{ code: "split-wgp", fix: "0xff" }],
    });
  });

  test("a global mask outside HSA_CU_MASK fails the queue before ROCm 7", () => {
    expect(on("mi210", both)).toMatchObject({
      gpus: [{ mask: "0xff00", hsaMask: "0xffff", outcome: "queue-fails", reachedUnits: 0 }],
      diagnostics: [{ severity: "error", code: "outside-hsa-mask", fix: "0xff00" }],
    });
    expect(on("mi210", both, { rocm: "7.0" })).toMatchObject({
      gpus: [{ mask: "0xff00", outcome: "masked", reachedUnits: 8 }],
      diagnostics: [{ severity: "warning", message: expect.stringContaining("unverified") }],
    });
    expect(codes(on("mi210", { ROC_GLOBAL_CU_MASK: "0xffffffffff" }, { rocm: "7" }))).toEqual([
      "warning long-mask-unverified",
    ]);
  });

  test("a stream's mask is ANDed with the global one, which replaces it if nothing is left", () => {
    const stream = (streamMask, settings = { ROC_GLOBAL_CU_MASK: "0xffff" }) => {
      const result = on("mi210", settings, { streamMask });
      return [result.gpus[0].mask, ...codes(result)];
    };
    expect(stream("hip:0xff,0")).toEqual(["0xff"]);
    expect(stream("8-23")).toEqual(["0xff00", "error outside-global-mask"]);
    expect(stream("16-23")).toEqual(["0xffff", "error outside-global-mask"]);
    expect(stream("0x0", {})).toEqual(["0x0", "error empty-mask"]);
    expect(stream("8-23", { HSA_CU_MASK: "0:0-15" })).toEqual(["0xff00", "error outside-hsa-mask"]);
  });

  test("one small GPU aborts HIP, unless it is hidden", () => {
    const host = [findDevice("rx7900xtx"), { ...findDevice("rx7900xtx"), units: 28, enginesPerDie: 2 }];
    expect(column(on(host, { ROC_GLOBAL_CU_MASK: "0x3f" }), "outcome")).toEqual(["crash", "crash"]);
    expect(column(on(host, { ROC_GLOBAL_CU_MASK: "0x3f", HIP_VISIBLE_DEVICES: "0" }), "outcome")).toEqual([
      "masked",
      "unmasked",
    ]);
  });
});

describe("visible devices", () => {
  test.each([
    ["3, 0x1,", [3, 1], []],
    ["", [], []],
    ["2,2,0", [2], ["error repeated-gpu"]],
    ["1,4,0", [1], ["error gpu-out-of-range"]],
    ["0-3", [], ["error bad-id"]],
    ["08", [], ["error bad-id"]],
    ["4294967297", [1], ["error misread-index"]],
    ["0,1,2,3,,", [0, 1, 2, 3], ["error gpu-out-of-range"]],
    ["0,,1", [0], ["error runtime-crash"]],
    ["GPU-ab12", [0], ["warning unknown-uuid"]],
  ])("ROCR_VISIBLE_DEVICES=%j shows %j", (value, physical, expected) => {
    const result = onFour({ ROCR_VISIBLE_DEVICES: value });
    expect([column(result, "physicalIndex"), codes(result)]).toEqual([physical, expected]);
  });

  test("a leading zero is octal for ROCr", () => {
    expect(on("mi210", { ROCR_VISIBLE_DEVICES: "010" }, {}, 12)).toMatchObject({
      gpus: [{ physicalIndex: 8 }],
      diagnostics: [{ code: "misread-index", fix: "10" }],
    });
  });

  test.each([
    [{ HIP_VISIBLE_DEVICES: "2,2,0," }, [1, null, 0, null], ["error repeated-gpu"]],
    [{ HIP_VISIBLE_DEVICES: "1, 2" }, [null, 0, null, null], ["error bad-id"]],
    [{ HIP_VISIBLE_DEVICES: "01" }, [null, null, null, null], ["error bad-id"]],
    [{ CUDA_VISIBLE_DEVICES: "3" }, [null, null, null, 0], []],
    [
      { HIP_VISIBLE_DEVICES: "", CUDA_VISIBLE_DEVICES: "3" },
      [null, null, null, null],
      ["error setting-ignored"],
    ],
    [{ GPU_DEVICE_ORDINAL: "3" }, [0, 1, 2, 3], ["warning opencl-only"]],
    [{ ROCR_VISIBLE_DEVICES: "2,3", HIP_VISIBLE_DEVICES: "2,3" }, [null, null], ["error gpu-out-of-range"]],
  ])("HIP numbers the GPUs under %j as %j", (settings, hipIndexes, expected) => {
    const result = onFour(settings);
    expect([column(result, "hipIndex"), codes(result)]).toEqual([hipIndexes, expected]);
  });

  test("UUIDs are prefixes: unique and in any case for ROCr, the first exact one for HIP from 6.2", () => {
    const host = ["aa01", "aa02", "bb03"].map((start) => ({
      ...findDevice("mi210"),
      uuid: `GPU-${start.padEnd(16, "0")}`,
    }));
    expect(column(on(host, { ROCR_VISIBLE_DEVICES: "gpu-BB,GPU-aa02" }), "physicalIndex")).toEqual([2, 1]);
    expect(codes(on(host, { ROCR_VISIBLE_DEVICES: "GPU-aa" }))).toEqual(["error ambiguous-uuid"]);
    expect(codes(on(host, { HIP_VISIBLE_DEVICES: "GPU-BB" }))).toEqual(["error unmatched-uuid"]);
    expect(column(on(host, { HIP_VISIBLE_DEVICES: "GPU-bb,GPU-aa" }), "hipIndex")).toEqual([1, null, 0]);
    expect(on(host, { HIP_VISIBLE_DEVICES: "GPU-bb" }, { rocm: "6.1" }).diagnostics).toMatchObject([
      { code: "bad-id", fix: "2" },
    ]);
    expect(on(host, { HSA_CU_MASK: "GPU-bb03:0-7" }).diagnostics).toMatchObject([
      { code: "bad-id", fix: "2:0-7" },
    ]);
  });

  test("only ROCR_VISIBLE_DEVICES renumbers GPUs for the mask", () => {
    expect(onFour({ ROCR_VISIBLE_DEVICES: "3", HSA_CU_MASK: "0:0-7" })).toMatchObject({
      gpus: [{ index: 0, physicalIndex: 3, mask: "0xff" }],
      diagnostics: [],
    });
    expect(onFour({ ROCR_VISIBLE_DEVICES: "3,1", HSA_CU_MASK: "1:0-7;3:8-15" }).diagnostics[0].fix).toBe(
      "0:8-15;1:0-7",
    );
    const byHipIndex = onFour({ HIP_VISIBLE_DEVICES: "1,2", HSA_CU_MASK: "0:0-7;1:8-15" });
    expect(column(byHipIndex, "mask")).toEqual(["0xff", "0xff00", null, null]);
    expect(byHipIndex.diagnostics).toMatchObject([{ code: "numbered-by-hip-index", fix: "1:0-7;2:8-15" }]);
    expect(codes(onFour({ HIP_VISIBLE_DEVICES: "1", HSA_CU_MASK: "3:0-7" }))).toEqual([
      "warning mask-on-hidden-gpu",
    ]);
    expect(codes(onFour({ HIP_VISIBLE_DEVICES: "2", HSA_CU_MASK: "0-3:0-7" }))).toEqual([]);
  });
});

describe("releases and systems", () => {
  test.each([
    ["4.3", null, "error setting-ignored"],
    ["5.2.3", "0x7fff", "error split-wgp"],
    ["5.3", null, "error split-wgp"],
  ])("on ROCm %s, a split pair sends %s to the driver", (rocm, mask, finding) => {
    const result = on("rx6900xt", { HSA_CU_MASK: "0:0-14" }, { rocm });
    expect([result.gpus[0].mask, result.gpus[0].reachedUnits, ...codes(result)]).toEqual([mask, 80, finding]);
  });

  test("Windows reads neither mask", () => {
    const settings = { HSA_CU_MASK: "0:0-11", ROC_GLOBAL_CU_MASK: "0x3f" };
    expect(on("rx7900xtx", settings).reaches).toEqual({
      HSA_CU_MASK: ["HIP", "OpenCL", "HSA", "profiled"],
      ROC_GLOBAL_CU_MASK: ["HIP"],
    });
    const result = on("rx7900xtx", settings, { os: "windows" });
    expect([result.gpus[0].mask, ...codes(result)]).toEqual([
      null,
      "error setting-ignored",
      "error setting-ignored",
    ]);
  });

  test.each([{ rocm: "latest" }, { os: "macos" }, { rcom: "6" }, { streamMask: "ff" }])(
    "the option %j is refused",
    (options) => {
      expect(() => on("mi210", {}, options)).toThrow(expect.objectContaining({ name: "InputError" }));
    },
  );
});

test.each([
  "HSA_CU_MASK",
  "ROC_GLOBAL_CU_MASK",
  "ROCR_VISIBLE_DEVICES",
  "HIP_VISIBLE_DEVICES",
  "HSA_CU_MASK_SKIP_INIT",
  "GPU_ENABLE_WGP_MODE",
])("an unexpanded expression in %s is one error", (variable) => {
  expect(codes(onFour({ HSA_CU_MASK: "0:0-7", [variable]: "1$((RANK * 8))" }))).toEqual([
    "error unexpanded-expression",
  ]);
});

describe("fixes", () => {
  const models = ["mi300x", "mi250x", "radeon-vii", "rx7900xtx", "rx6800xt", "mi300x-cpx"].map(findDevice);
  const host = fc.array(fc.constantFrom(...models), { minLength: 1, maxLength: 4 });
  const range = (most) => fc.tuple(fc.nat(most), fc.nat(most)).map(([first, last]) => `${first}-${last}`);
  const list = (most) =>
    fc.array(fc.oneof(fc.nat(most), range(most)), { minLength: 1, maxLength: 3 }).map(String);
  const hex = fc.bigInt({ min: 1n, max: 1n << 120n }).map((value) => `0x${value.toString(16)}`);
  const sets = fc.array(fc.tuple(list(4), fc.oneof(list(120), hex)), { minLength: 1, maxLength: 3 });
  const mistyped = (value) =>
    fc.tuple(value, fc.nat(), fc.constantFrom("", ...",;:- +\"'")).map(([text, at, slip]) => {
      const place = at % (text.length + 1);
      return text.slice(0, place) + slip + text.slice(place);
    });
  const hsaMask = mistyped(sets.map((all) => all.map((set) => set.join(":")).join(";")));

  const meansWholeGpu = (devices, text) =>
    devices.some((device) =>
      intendedSets(text, Math.max(...devices.map(({ units }) => units))).some(
        ({ cus }) => repairMask(device, cus).count() === device.units,
      ),
    );

  test("every faulty HSA_CU_MASK that names a CU gets one that explains clean, unless that is a whole GPU", () => {
    fc.assert(
      fc.property(host, hsaMask, fc.option(fc.nat(3)), (devices, HSA_CU_MASK, hipGpu) => {
        const others = hipGpu === null ? {} : { HIP_VISIBLE_DEVICES: `${hipGpu % devices.length}` };
        for (const { fix } of problems(on(devices, { ...others, HSA_CU_MASK }))) {
          if (fix === undefined) expect(meansWholeGpu(devices, HSA_CU_MASK), HSA_CU_MASK).toBe(true);
          else expect(on(devices, { ...others, HSA_CU_MASK: fix }).diagnostics).toEqual([]);
        }
      }),
      { numRuns: 1500 },
    );
  });

  test("every faulty ROC_GLOBAL_CU_MASK on one GPU gets one that explains clean, unless that is the whole GPU", () => {
    fc.assert(
      fc.property(
        fc.constantFrom(...models),
        fc.oneof(mistyped(hex), hsaMask, list(120)),
        (device, value) => {
          // These name no CU, so there is nothing to keep.
          fc.pre(!/^0(?:$|:x)/.test(value));
          for (const { fix } of problems(on(device, { ROC_GLOBAL_CU_MASK: value }))) {
            if (fix !== undefined) expect(codes(on(device, { ROC_GLOBAL_CU_MASK: fix }))).toEqual([]);
            else {
              const hip = { cus: device.units, wgpMode: device.wgp, bitsAreWgps: device.wgp };
              const meant = repairMask(device, cusOfHipBits(intendedHipBits(value, hip), hip));
              expect(meant.count(), value).toBe(device.units);
            }
          }
        },
      ),
      { numRuns: 1000 },
    );
  });

  test("a repair of HSA_CU_MASK keeps the CUs that the global mask needs", () => {
    const result = on("mi210", { HSA_CU_MASK: "0:0-8", ROC_GLOBAL_CU_MASK: "0x1fe" });
    expect(result.diagnostics).toMatchObject([{ code: "wasted-cus", fix: "0:1-8" }]);
  });
});
