import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { catalogue, findDevice, importDevices, opencl, saveDevices } from "../../src/index.ts";
import { checkDevice } from "../../src/vendors/devices.ts";
import { fromRoot } from "../support/files.ts";
import { codes, refusal } from "../support/findings.ts";
import { adreno } from "./support.ts";

const ADRENO = {
  "Device Name": "QUALCOMM Adreno(TM)",
  "Device Vendor": "QUALCOMM",
  "Device Vendor ID": "0x12345678",
  "Device Version": "OpenCL 3.0 Adreno(TM) 730",
  "Device Type": "GPU",
  "Max compute units": 4,
  "Max clock frequency": "1MHz",
  "  Supported partition types": "None",
  "Global memory size": "4294967296 (4GiB)",
  "Device Extensions": "cl_khr_fp16 cl_khr_subgroups cl_qcom_perf_hint cl_qcom_priority_hint cl_qcom_ml_ops",
};
const CPU = {
  ...ADRENO,
  "Device Name": "cpu-Cortex",
  "Device Version": "OpenCL 1.2 PoCL",
  "Device Type": "CPU",
  "  Supported partition types": "equally, by counts",
  "Device Extensions": "cl_khr_fp64",
};

const row = ([label, value]) => (value === undefined ? "" : `  ${label.padEnd(48)}${value}\n`);

/** Each platform is its name, its extensions, and its devices. */
function clinfo(...platforms) {
  const heads = platforms.map(
    ([name, extensions]) => row(["Platform Name", name]) + row(["Platform Extensions", extensions]),
  );
  const bodies = platforms.map(
    ([name, , ...devices]) =>
      `${row(["Platform Name", name])}Number of devices    ${devices.length}\n${devices.map((device) => Object.entries(device).map(row).join("")).join("\n")}`,
  );
  return `Number of platforms    ${platforms.length}\n${heads.join("\n")}\n${bodies.join("\n")}\nNULL platform behavior\n${row(["  Device Name", "QUALCOMM Adreno(TM)"])}`;
}
const phone = (changes = {}) => clinfo(["QUALCOMM Snapdragon(TM)", "", { ...ADRENO, ...changes }]);
const names = ({ devices }) => devices.map(({ name }) => name);

/** Each device's name, CUs and hints, then the codes; or the error's message. */
function outcomeOf(text) {
  try {
    const imported = importDevices(text);
    return `${imported.devices.map(({ name, units, hints }) => `${name} ${units} ${hints}`)} ${codes(imported)}`;
  } catch (error) {
    return error.message;
  }
}

describe("clinfo output", () => {
  test("gives the model from the version, and its clocks from the catalogue instead of 1 MHz", () => {
    const imported = importDevices(phone());
    expect(imported.devices).toEqual([{ ...findDevice("adreno-730"), version: "3.0", memoryBytes: 2 ** 32 }]);
    expect(imported.diagnostics).toMatchObject([
      { code: "catalogue-clocks", message: expect.stringContaining("1 MHz"), line: 13 },
    ]);
    expect(importDevices(saveDevices(imported.devices)).devices).toEqual(imported.devices);
  });

  test.each([
    ["Qualcomm(R) Adreno(TM) X1-85 GPU", 6, "adreno-x1-85", ["catalogue-clocks"]],
    ["FD630", 2, "adreno-630", ["catalogue-clocks"]],
    ["QUALCOMM Adreno(TM) 740", 5, "adreno-740", ["units-differ", "catalogue-clocks"]],
    ["QUALCOMM Adreno(TM) 642L", 2, "adreno-642l", ["no-clock-table"]],
    ["QUALCOMM ", 6, "adreno", ["no-clock-table"]],
  ])("recognises %j", (given, units, name, expected) => {
    const imported = importDevices(
      phone({ "Device Name": given, "Device Version": "OpenCL 3.0", "Max compute units": units }),
    );
    expect(imported.devices).toMatchObject([{ name, units, family: "adreno" }]);
    expect([codes(imported), "clocks" in imported.devices[0]]).toEqual([
      expected,
      !expected.includes("no-clock-table"),
    ]);
  });

  test("takes support from the extension's whole name, of any version", () => {
    const hints = (changes) => importDevices(phone(changes)).devices[0].hints;
    expect(hints({ "Device Extensions": "cl_qcom_perf_hint_2 cl_khr_fp16" })).toEqual([]);
    const versioned = `cl_khr_fp16   0x400000 (1.0.0)\n${" ".repeat(50)}cl_qcom_perf_hint   0x400004 (1.0.4)`;
    expect(hints({ "Device Extensions": undefined, "Device Extensions with Version": versioned })).toEqual([
      "perfHint",
    ]);
    expect(
      hints({ "Device Extensions": "<printDeviceInfo:9: get CL_DEVICE_EXTENSIONS : error -30>" }),
    ).toBeUndefined();
  });

  test("reads another vendor's device, and does not trust its platform's hints", () => {
    const [device] = importDevices(clinfo(["PoCL", "cl_khr_icd cl_khr_throttle_hints", CPU])).devices;
    expect(device).toMatchObject({
      name: "cpu-cortex",
      type: "cpu",
      hints: [],
      partitions: ["equally", "counts"],
    });
    expect(device).not.toHaveProperty("family");
  });

  test("leaves out a CPU and OpenCLOn12's twin of the GPU", () => {
    const twin = ["OpenCLOn12", "cl_khr_priority_hints", { ...ADRENO, "Max compute units": 1 }];
    const imported = importDevices(clinfo(twin, ["PoCL", "", CPU], ["QUALCOMM Snapdragon(TM)", "", ADRENO]));
    expect(imported.devices).toEqual(importDevices(phone()).devices);
    expect(codes(imported)).toEqual(["device-skipped", "device-skipped", "catalogue-clocks"]);
    expect(importDevices(clinfo(twin)).devices[0].units).toBe(4);
  });

  test("reads the raw form", () => {
    const raw = [
      "#PLATFORMS  1",
      "[QCOM/*]  CL_PLATFORM_NAME  QUALCOMM Snapdragon(TM)",
      "[QCOM/*]  #DEVICES  1",
      ...[
        "NAME  QUALCOMM Adreno(TM) 730",
        "VERSION  OpenCL 3.0",
        "TYPE  CL_DEVICE_TYPE_GPU",
        "MAX_COMPUTE_UNITS  4",
        "PARTITION_PROPERTIES  CL_NONE",
        "GLOBAL_MEM_SIZE  4294967296",
        "EXTENSIONS  cl_qcom_perf_hint cl_qcom_priority_hint",
      ].map((line) => `[QCOM/0]  CL_DEVICE_${line}`),
    ];
    expect(opencl.importClinfo(raw.join("\n")).devices).toEqual(importDevices(phone()).devices);
  });

  test.each([
    ["a BOM, a prompt and CRLF", (text) => `\ufeff~ $ clinfo\n${text}~ $ `.replaceAll("\n", "\r\n")],
    ["a Markdown quotation", (text) => text.replace(/^/gm, "> ")],
    ["capitals", (text) => text.toUpperCase()],
    ["only the device's part", (text) => text.slice(text.indexOf("  Device Name"))],
    [
      "a terminal's wrapping",
      (text) => text.replace("cl_qcom_perf_hi", "$&\n").replace("cl_qcom_prio", "$&\n"),
    ],
  ])("is the same with %s", (_, change) => {
    expect(importDevices(change(phone())).devices).toEqual(importDevices(phone()).devices);
  });

  test("cut anywhere, never claims that a hint is missing, and says what it lacks", () => {
    const text = phone();
    for (let end = "Number of platforms    1".length; end < text.indexOf(" cl_qcom_ml_ops"); end++) {
      expect(outcomeOf(text.slice(0, end))).toMatch(
        /lacks|must be a whole number|^\S+ \d+ undefined possibly-truncated/,
      );
    }
  });

  test.each([
    [phone({ "Max compute units": "many" }), "invalid-value", 12],
    [phone({ "Device Name": undefined }), "truncated", 7],
    [
      phone({ "Device Version": "OpenCL 2.0 Adreno(TM) 506", "Max compute units": undefined }),
      "truncated",
      7,
    ],
    [phone() + phone(), "several-listings", 20],
    ["Platform #0: QUALCOMM Snapdragon(TM)\n `-- Device #0: QUALCOMM Adreno(TM)", "truncated", 1],
    ["Device Name: my laptop", "unknown-format", undefined],
  ])("refuses damaged listing %#", (text, code, line) => {
    const problem = refusal(() => importDevices(text));
    expect([problem.code, problem.line]).toEqual([code, line]);
  });

  test("says so when there is no platform", () => {
    const imported = importDevices("Number of platforms     0\n");
    expect([names(imported), codes(imported)]).toEqual([[], ["no-gpu"]]);
  });
});

describe("descriptions", () => {
  test.each([
    [[{ mhz: 680 }, { mhz: 220 }], /faster than the one before/],
    [[{ mhz: 680_000_000 }], /not Hz/],
    [[{ mhz: 1 }], /reports 1/],
  ])("refuse the clocks %j", (clocks, message) => {
    expect(refusal(() => checkDevice({ ...adreno, clocks })).message).toMatch(message);
  });

  test("the catalogue's corners and votes never fall as the clock rises, and the manual lists each model", () => {
    const manual = readFileSync(fromRoot("docs/opencl.md"), "utf8");
    for (const { device } of catalogue().filter(({ device }) => device.vendor === "opencl")) {
      for (const member of ["corner", "memoryVote"]) {
        const values = (device.clocks ?? []).flatMap((step) => step[member] ?? []);
        expect(values).toEqual(values.toSorted((a, b) => a - b));
      }
      const steps = device.clocks?.map(({ mhz, binned }) => (binned ? `(${mhz})` : mhz)).join(" ") ?? "none";
      expect(manual).toContain(`| \`${device.name}\` | ${device.units} | ${steps} |`);
    }
  });
});

if (process.env.COREMASK_SAMPLES) {
  const root = join(process.env.COREMASK_SAMPLES, "opencl/samples");
  const expected = {
    "adreno505-android.head.clinfo.txt": /Adreno 505" lacks "Max compute units" and "Device Extensions"/,
    "adreno650-android.clinfo.txt": /adreno-650 3 perfHint,priority catalogue-clocks$/,
    "adreno750-android.head.clinfo.txt": /adreno-750 6 undefined possibly-truncated/,
  };
  test.each(readdirSync(root).filter((name) => name.endsWith(".txt")))(
    "the capture %s imports, or says what it lacks",
    (file) => {
      expect(outcomeOf(readFileSync(join(root, file), "utf8"))).toMatch(expected[file] ?? /^adreno|lacks/);
    },
  );
}
