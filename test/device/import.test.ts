import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { InputError } from "../../src/base/errors.ts";
import { findDevice, importDevices, saveDevices } from "../../src/vendors/devices.ts";
import { codes, refusal } from "../support/findings.ts";
import { AGENT_NAVI21, gpuAgent, KFD_NAVI21, kfdCpu, kfdGpu, otherAgent, rocminfo } from "./listings.ts";

const only = (text) => importDevices(text).devices[0];
const names = (text) => importDevices(text).devices.map(({ name }) => name);

/** A catalogue device without its bandwidth, which no listing gives. */
function asImported(name) {
  const { memoryBytesPerSecond: _bandwidth, ...device } = findDevice(name);
  return device;
}

describe("KFD properties", () => {
  test("gives per-die figures, and the UUID to the last bit", () => {
    const mi300x = asImported("mi300x");
    expect(importDevices(kfdGpu())).toStrictEqual({
      devices: [{ ...mi300x, uuid: "GPU-fedcba9876543211", pci: "0001:c1:01.2", renderMinor: 128 }],
      diagnostics: [],
    });
  });

  test.each([
    ["mi300x-cpx", { simd_count: 152, array_count: 4, num_xcc: 1 }],
    ["mi325x", { device_id: 0x74a5 }],
    ["gfx942-304cu", { device_id: 0x1234 }],
    ["gfx942-304cu", { device_id: undefined }],
    [
      "gfx90a-104cu",
      {
        simd_count: 416,
        array_count: 8,
        num_xcc: undefined,
        gfx_target_version: 90010,
        device_id: undefined,
        cu_per_simd_array: 14,
      },
    ],
    ["rx6900xt", KFD_NAVI21],
    ["rx6900xt", { ...KFD_NAVI21, device_id: undefined }],
    ["rx6800xt", { ...KFD_NAVI21, simd_count: 144 }],
  ])("names %s", (name, changes) => {
    expect(names(kfdGpu(changes))).toEqual([name]);
  });

  test("tells WGPs on a kernel without gfx_target_version, num_xcc or unique_id", () => {
    const device = only(
      kfdGpu({ ...KFD_NAVI21, gfx_target_version: undefined, num_xcc: undefined, unique_id: 0 }),
    );
    expect(device).toMatchObject({ dies: 1, enginesPerDie: 4, wgp: true });
    expect(device).not.toHaveProperty("gfx");
    expect(device).not.toHaveProperty("uuid");
  });

  test.each([
    [
      "an RX 6800's dead engine",
      { ...KFD_NAVI21, simd_count: 120 },
      { name: "rx6800", enginesPerDie: 3 },
      "engines-guessed",
    ],
    ["room for a dead engine", { ...KFD_NAVI21, simd_count: 112 }, { enginesPerDie: 4 }, "engines-guessed"],
    ["a missing num_xcc", { num_xcc: undefined }, { dies: 8, enginesPerDie: 4 }, "dies-guessed"],
  ])("says that it guesses about %s", (_, changes, expected, code) => {
    expect(importDevices(kfdGpu(changes))).toMatchObject({
      devices: [expected],
      diagnostics: [{ code, gpu: 0 }],
    });
  });

  test("reads a mixed host, with or without the file names that tail and grep add", () => {
    const nodes = [kfdCpu(), kfdGpu(KFD_NAVI21), kfdGpu()];
    const path = (node) => `nodes/${node}/properties`;
    expect(names(nodes.join(""))).toEqual(["rx6900xt", "mi300x"]);
    expect(names(nodes.map((text, node) => `==> ${path(node)} <==\n${text}\n`).join(""))).toEqual([
      "rx6900xt",
      "mi300x",
    ]);
    expect(names(nodes.map((text, node) => text.replace(/^(?=.)/gm, `${path(node)}:`)).join(""))).toEqual([
      "rx6900xt",
      "mi300x",
    ]);
  });

  test("undoes a shell's order of more than ten nodes", () => {
    const node = (number) =>
      number === 0 ? kfdCpu() : kfdGpu({ simd_id_base: 1000 + number, unique_id: number });
    const numbers = Array.from({ length: 13 }, (_, number) => number);
    const shuffled = importDevices(numbers.toSorted().map(node).join(""));
    const ordered = importDevices(numbers.map(node).join(""));
    expect(shuffled.devices).toEqual(ordered.devices);
    expect([codes(shuffled), codes(ordered)]).toEqual([["nodes-reordered"], []]);
  });

  test("says what a file without a GPU holds", () => {
    expect(importDevices(kfdCpu() + kfdCpu())).toMatchObject({
      devices: [],
      diagnostics: [{ code: "no-gpu", message: expect.stringContaining("2 CPU nodes with 48 cores") }],
    });
  });

  test.each([
    [{ simd_count: "1,216" }, "invalid-value", 2, /simd_count.*"1,216"/],
    [{ unique_id: "1.83648E+19" }, "invalid-value", 19, /unique_id/],
    [{ unique_id: 2n ** 64n }, "invalid-value", 19, /unique_id/],
    [{ gfx_target_version: 904 }, "invalid-value", 1, /904/],
    [{ simd_per_cu: 0 }, "inconsistent-device", 1, /simd_per_cu/],
    [{ num_xcc: 3 }, "inconsistent-device", 1, /num_xcc/],
    [{ simd_count: 1220 }, "inconsistent-device", 1, /305 CUs cannot be split/],
    [{ array_count: undefined }, "truncated", 1, /no array_count/],
    [{ simd_count: "1216\nsimd_count 8" }, "repeated-member", 3, /1216, then 8/],
  ])("refuses %o", (changes, code, line, message) => {
    expect(refusal(() => importDevices(kfdGpu(changes)))).toMatchObject({
      code,
      line,
      message: expect.stringMatching(message),
    });
  });

  test("refuses more than 256 GPUs", () => {
    expect(importDevices(kfdGpu().repeat(256)).devices).toHaveLength(256);
    expect(refusal(() => importDevices(kfdGpu().repeat(257))).code).toBe("limit-exceeded");
  });
});

describe("rocminfo", () => {
  test("takes the GPUs from among CPUs and NPUs, and divides the engines over the dies", () => {
    const result = importDevices(
      rocminfo(otherAgent("CPU"), gpuAgent(), otherAgent("DSP"), gpuAgent(AGENT_NAVI21)),
    );
    expect(result).toStrictEqual({
      devices: [
        { ...asImported("mi300x"), memoryBytes: 2 ** 30, uuid: "GPU-00000000000000a1" },
        { ...asImported("rx6900xt"), memoryBytes: 2 ** 30 },
      ],
      diagnostics: [],
    });
  });

  test("names a partition by its product's name alone", () => {
    const partition = gpuAgent({ "Chip ID": undefined, "Compute Unit": 76, "Shader Engines": 8 });
    expect(only(rocminfo(partition))).toMatchObject({ name: "mi300x-qpx", dies: 2, enginesPerDie: 4 });
  });

  test.each([
    [
      "arrays counted as engines",
      { "Shader Engines": 8 },
      { name: "rx6900xt", enginesPerDie: 4 },
      ["engines-guessed"],
    ],
    [
      "that and a dead engine",
      { "Shader Engines": 8, "Compute Unit": 60 },
      { name: "rx6800" },
      ["engines-guessed", "engines-guessed"],
    ],
    [
      "an overridden instruction set",
      {
        "Compute Unit": 7,
        "SIMDs per CU": 4,
        "Shader Engines": 1,
        "Shader Arrs. per Eng.": 1,
        "Wavefront Size": 64,
      },
      { units: 7, wgp: false, title: "AMD Radeon Graphics" },
      ["gfx-overridden"],
    ],
  ])("sees through %s", (_, changes, expected, found) => {
    const result = importDevices(rocminfo(gpuAgent({ ...AGENT_NAVI21, ...changes })));
    expect(result.devices).toMatchObject([expected]);
    expect(codes(result)).toEqual(found);
  });

  test.each(["GPU Cache Info:", "GPV", "G"])("refuses the type %s, and does not skip its agent", (type) => {
    expect(() => importDevices(rocminfo(otherAgent(type), gpuAgent()))).toThrow(
      `"Device Type" must be CPU, GPU or DSP, not "${type}".`,
    );
  });

  test.each([
    [rocminfo(otherAgent("CPU"), otherAgent("CPU"), otherAgent("DSP")), "2 CPU agents and 1 DSP agent"],
    ["\x1b[31mROCk module is NOT loaded, possibly no GPU devices\x1b[0m\n", "NOT loaded"],
  ])("says what a listing without a GPU holds", (text, held) => {
    expect(importDevices(text)).toMatchObject({
      devices: [],
      diagnostics: [{ code: "no-gpu", message: expect.stringContaining(held) }],
    });
  });

  test("warns of a missing agent", () => {
    expect(codes(importDevices(rocminfo(gpuAgent()).replace("Agent 1", "Agent 3")))).toEqual([
      "possibly-truncated",
    ]);
  });

  test.each([
    ["two listings", rocminfo(gpuAgent()).repeat(2), "several-listings"],
    ["filtered output", "  Marketing Name: AMD Instinct MI300X\n  Compute Unit: 304\n", "truncated"],
    ["a lost heading", rocminfo(gpuAgent(), gpuAgent()).replace("Agent 2", ""), "truncated"],
    ["a word for a number", rocminfo(gpuAgent({ "Compute Unit": "N/A" })), "invalid-value"],
    ["part of a die", rocminfo(gpuAgent({ "Shader Engines": 30 })), "inconsistent-device"],
  ])("refuses %s", (_, text, code) => {
    expect(refusal(() => importDevices(text))).toMatchObject({ code, line: expect.any(Number) });
  });
});

const HABITS = {
  "a byte-order mark": (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "empty lines": (text) => `\n${text.replaceAll("\n", "\n\n")}`,
  "no last line end": (text) => text.trimEnd(),
  "a prompt above": (text) => `[me@host ~]$ cat gpus\n${text}`,
  "a Markdown fence": (text) => `\`\`\`\n${text}\`\`\`\n`,
};
const LISTING_HABITS = {
  ...HABITS,
  "upper case": (text) => text.toUpperCase(),
  tabs: (text) => text.replace(/ +/g, "\t"),
  "no-break spaces": (text) => text.replaceAll(" ", "\u00a0"),
  colour: (text) => text.replace(/^.+$/gm, "\x1b[1;37m$&\x1b[0m"),
  quoting: (text) => text.replace(/^/gm, "> "),
  "a prompt below": (text) => `${text}me@host:~$ `,
};

describe.each([
  ["KFD properties", kfdCpu() + kfdGpu() + kfdGpu(KFD_NAVI21), LISTING_HABITS],
  ["rocminfo", rocminfo(otherAgent("CPU"), gpuAgent(), gpuAgent(AGENT_NAVI21)), LISTING_HABITS],
  ["a saved file", saveDevices([findDevice("mi300x"), findDevice("rx6900xt")]), HABITS],
])("%s as people save it", (_, text, habits) => {
  test.each(Object.entries(habits))("with %s", (_, change) => {
    expect(importDevices(change(text))).toEqual(importDevices(text));
  });

  test("is never taken as whole when cut short", () => {
    const whole = importDevices(text).devices;
    for (let length = 0; length < text.length; length++) {
      const cut = text.slice(0, length);
      // Nothing marks the end of a row of properties files.
      if (/ccompute \d+\n?$/.test(cut)) continue;
      try {
        const { devices, diagnostics } = importDevices(cut);
        if (!codes({ diagnostics }).includes("possibly-truncated")) expect(devices, cut).toEqual(whole);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
      }
    }
  });
});

test.each([
  ["", "empty-file"],
  ["GPU 0: something else\n", "unknown-format"],
])("names the formats when given %j", (text, code) => {
  expect(refusal(() => importDevices(text))).toMatchObject({
    code,
    message: expect.stringMatching(/JSON.*KFD.*rocminfo/),
  });
});

if (process.env.COREMASK_SAMPLES) {
  const root = join(process.env.COREMASK_SAMPLES, "amd/samples");
  const files = ["kfd", "rocminfo"].flatMap((folder) =>
    readdirSync(join(root, folder)).map((name) => `${folder}/${name}`),
  );
  const expected = {
    "kfd/cpu.properties": [],
    "kfd/gfx1102-28cu.properties": ["gfx1102-28cu"],
    "kfd/gfx1201-64cu.properties": ["rx9070xt"],
    "kfd/mi210.properties": ["mi210"],
    "kfd/mi300x-cpx.properties": ["mi300x-cpx"],
    "kfd/mi300x-spx.properties": ["mi300x"],
    "kfd/mi350x-spx.properties": ["mi350x"],
    "kfd/radeon-vii.properties": ["radeon-vii"],
    "kfd/vega10-old-kernel.properties": ["amd-6860-64cu"],
    "rocminfo/mi300x-docs.txt": ["mi300x"],
    "rocminfo/mi300x-x4.txt": ["mi300x", "mi300x", "mi300x", "mi300x"],
  };
  test.each(files)("the capture %s imports, or is said to hold no GPU", (file) => {
    const text = readFileSync(join(root, file), "utf8");
    const result = importDevices(text);
    expect(codes(result)).toEqual(result.devices.length === 0 ? ["no-gpu"] : []);
    expect(importDevices(saveDevices(result.devices)).devices).toEqual(result.devices);
    if (file in expected) expect(names(text)).toEqual(expected[file]);
  });
}
