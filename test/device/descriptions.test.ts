import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
  bandwidthOf,
  catalogue,
  checkDevice,
  findDevice,
  importDevices,
  resolveDevices,
  saveDevices,
} from "../../src/vendors/devices.ts";
import { codes, refusal } from "../support/findings.ts";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const versionOne = read("../fixtures/devices/version-1.json");
const [exact, paired] = JSON.parse(versionOne).devices;

describe("the catalogue", () => {
  test("holds valid devices, each found by all of its names and by no other's", () => {
    for (const { device, aliases, unverified } of catalogue()) {
      expect(checkDevice(device)).toStrictEqual(device);
      for (const name of [device.name.toUpperCase(), device.title, ...aliases])
        expect(findDevice(name)).toBe(device);
      expect(Object.keys(device)).toEqual(expect.arrayContaining([...unverified]));
    }
  });

  test.each([
    ["radeon-vii", 60, 1, 4, 1],
    ["mi210", 104, 1, 8, 1],
    ["mi250x", 110, 1, 8, 1],
    ["mi300x", 304, 8, 4, 1],
    ["mi300x-dpx", 152, 4, 4, 1],
    ["mi300x-cpx", 38, 1, 4, 1],
    ["mi300a", 228, 6, 4, 1],
    ["mi300a-tpx", 76, 2, 4, 1],
    ["rx6900xt", 80, 1, 4, 2],
    ["rx7800xt", 60, 1, 3, 2],
    ["rx7900xtx", 96, 1, 6, 2],
  ])("%s has %i CUs", (name, units, dies, enginesPerDie, arraysPerEngine) => {
    expect(findDevice(name)).toMatchObject({
      name,
      units,
      dies,
      enginesPerDie,
      arraysPerEngine,
      wgp: name.startsWith("rx"),
    });
  });

  test("gives a partition its share of the memory", () => {
    expect(findDevice("mi300x-cpx").memoryBytes).toBe(24 * 2 ** 30);
  });

  test.each([
    ["AMD Instinct™ MI300X", "mi300x"],
    [" mi-300x SPX ", "mi300x"],
    ["MI300X_CPX", "mi300x-cpx"],
    ["Radeon(TM) RX 7900 XTX", "rx7900xtx"],
    ["7900xtx", "rx7900xtx"],
    ["radeonvii", "radeon-vii"],
  ])("finds %j", (typed, name) => expect(findDevice(typed).name).toBe(name));

  test.each([
    ["AMD Instinct MI30X", "mi300x"],
    ["rx7900xt", "rx7900xtx"],
    ["RX 7900", "rx7900xtx"],
    ["mi300", undefined],
    ["AMD", undefined],
    ["constructor", undefined],
  ])("refuses %j", (typed, fix) => {
    const problem = refusal(() => findDevice(typed));
    expect([problem.code, problem.fix]).toEqual(["unknown-device", fix]);
  });

  test("offers each model that a short name could mean", () => {
    expect(() => findDevice("MI300")).toThrow('Did you mean "mi300a" or "mi300x"?');
  });

  test("cannot be changed through a result", () => {
    expect(() => Object.assign(findDevice("mi210"), { units: 1 })).toThrow(TypeError);
    catalogue().length = 0;
    expect(catalogue()).not.toEqual([]);
  });

  test("is in the manual", () => {
    const manual = read("../../docs/devices.md");
    for (const { device } of catalogue().filter(
      ({ device }) => device.vendor === "amd" && !/px$/.test(device.name),
    )) {
      const { name, gfx, units, dies, enginesPerDie } = device;
      expect(manual).toContain(`| \`${name}\` | ${gfx} | ${units} | ${dies} | ${enginesPerDie} |`);
    }
  });
});

describe("bandwidthOf", () => {
  const { memoryBytesPerSecond: _bandwidth, ...older } = findDevice("h100");

  test("knows every NVIDIA and AMD device", () => {
    const unknown = catalogue().filter(({ device }) => !(bandwidthOf(device) > 0));
    expect(new Set(unknown.map(({ device }) => device.vendor))).toEqual(new Set(["ascend", "opencl"]));
  });

  test.each([
    ["a whole card", findDevice("mi300x"), 5.3e12],
    ["a partition", findDevice("mi300x-cpx"), 5.3e12 / 8],
    ["a device with its own figure", { ...older, memoryBytesPerSecond: 1e12 }, 1e12],
    ["a device with none", older, 3.35e12],
    ["a device saved under the driver's name", { ...older, name: "gh200-480gb" }, 4e12],
    ["a device with other units", { ...older, units: 120 }, undefined],
    ["a device with another name", { ...older, name: "mine" }, undefined],
    ["a device with another vendor's name", { ...older, name: "mi300x", units: 304 }, undefined],
  ])("of %s, from a file", (_case, device, bandwidth) => {
    expect(importDevices(saveDevices(device)).devices.map(bandwidthOf)).toEqual([bandwidth]);
  });
});

describe("checkDevice", () => {
  const even = { ...exact, cusPerArray: undefined };

  test.each([
    [{ ...even, units: 77 }, "units", /equally over 2 dies/],
    [{ ...even, units: 130 }, "units", /do not fit in 8 shader arrays/],
    [{ ...even, units: 6 }, "units", /would be empty/],
    [{ ...even, units: "76" }, "units", /a number, not "76"/],
    [{ ...even, enginesPerDie: 9 }, "enginesPerDie", /at most 8/],
    [{ ...even, gfx: "gfx1100" }, "wgp", /must be true/],
    [{ ...even, memoryBytesPerSecond: 0 }, "memoryBytesPerSecond", /at least 1/],
    [{ ...even, uuid: "0123" }, "uuid", /16 lower-case/],
    [{ ...even, name: "\x1b[2J" }, "name", /printable/],
    [{ ...even, vendor: "AMD" }, "vendor", /Did you mean "amd"/],
    [{ ...paired, cuPerArray: [] }, "cuPerArray", /Did you mean "cusPerArray"/],
    [{ ...paired, units: 27 }, "units", /pairs/],
    [{ ...paired, units: 2 }, "units", /would be empty/],
    [{ ...paired, dies: 2 }, "dies", /1 die/],
    [
      {
        ...paired,
        cusPerArray: [
          [
            [8, 6],
            [7, 7],
          ],
        ],
      },
      "cusPerArray[0][1][0]",
      /pairs/,
    ],
    [{ ...paired, cusPerArray: [[[8, 6], [14]]] }, "cusPerArray[0][1]", /arraysPerEngine/],
    [{ ...paired, cusPerArray: [[[8, 6]]] }, "cusPerArray[0]", /enginesPerDie/],
    [
      {
        ...paired,
        cusPerArray: [
          [
            [8, 8],
            [8, 8],
          ],
        ],
      },
      "cusPerArray",
      /32 CUs, but units is 28/,
    ],
    [
      {
        ...paired,
        cusPerArray: [
          [
            [18, 2],
            [4, 4],
          ],
        ],
      },
      "cusPerArray[0][0][0]",
      /at most 16/,
    ],
    [{ ...exact, dies: 1 }, "cusPerArray", /as dies says/],
    [
      { ...exact, cusPerArray: [exact.cusPerArray[0], [[0], [0], [0], [0]]] },
      "cusPerArray[1]",
      /one working CU/,
    ],
  ])("refuses case %#", (device, path, message) => {
    expect(refusal(() => checkDevice(device, "device"))).toMatchObject({
      path: `device.${path}`,
      message: expect.stringMatching(message),
    });
  });

  test("allows unequal dies and an empty engine in exact counts, and freezes only its copy", () => {
    const device = { ...exact, units: 67, cusPerArray: [[[10], [0], [10], [9]], exact.cusPerArray[1]] };
    const checked = checkDevice(device);
    expect(checked).toEqual(device);
    expect([checked, device].map(({ cusPerArray }) => Object.isFrozen(cusPerArray[0][0]))).toEqual([
      true,
      false,
    ]);
  });
});

describe("saved files", () => {
  // The fixture stands for users' files: never edit it, add one for each new version.
  test("of version 1 open, and survive saving again", () => {
    const { devices } = importDevices(versionOne);
    expect(devices).toStrictEqual([exact, paired]);
    expect(JSON.parse(saveDevices(devices))).toStrictEqual(JSON.parse(versionOne));
  });

  test("may be a bare device or list", () => {
    expect(importDevices(JSON.stringify(exact)).devices).toEqual([exact]);
    expect(importDevices(JSON.stringify([paired, exact])).devices).toEqual([paired, exact]);
    expect(codes(importDevices(saveDevices([])))).toEqual(["no-gpu"]);
  });

  test("open as jq colours them", () => {
    const text = saveDevices(paired);
    expect(importDevices(text.replace(/"\w+"|[{}]/g, "\x1b[1;39m$&\x1b[0m"))).toEqual(importDevices(text));
  });

  test.each([
    ['"version": 1', '"version": 2, "links": []', "unsupported-version", 3],
    ['"version": 1', '"version": "1"', "invalid-value", 3],
    ['"format": "coremask-devices",', "", "missing-member", 1],
    ['"units": 28', '"units": 27', "invalid-value", 29],
    ['"units": 28,', "", "missing-member", 26],
    ['"units": 28', '"units": 28, "units": 32', "repeated-member", 29],
    ['"units": 28,', '"units": 28', "invalid-json", 30],
    ['"wgp": true', '"wgp": True', "invalid-json", 33],
    ["}\n  ]", "},\n  ]", "invalid-json", 34],
    ["  ]\n}", "", "truncated", 34],
    ["  ]\n}", "  ]\n}%", "invalid-json", 36],
  ])("with %j as %j are refused at their line", (from, to, code, line) => {
    expect(refusal(() => importDevices(versionOne.replace(from, to)))).toMatchObject({ code, line });
  });

  test("report the problems of every device", () => {
    const text = versionOne.replaceAll('"wgp"', '"wpg"');
    expect(() => importDevices(text)).toThrow(/devices\[0\]\.wpg.*\n.*devices\[1\]\.wpg/);
  });
});

describe("resolveDevices", () => {
  test("repeats one device without its identity", () => {
    const { uuid: _uuid, pci: _pci, ...model } = exact;
    expect(resolveDevices(exact, 3)).toStrictEqual([exact, model, model]);
    expect(resolveDevices("mi210", 256)).toHaveLength(256);
    expect(resolveDevices("mi210")).toEqual([findDevice("mi210")]);
  });

  test("takes all of several, or the first", () => {
    expect(resolveDevices(JSON.parse(versionOne))).toEqual([exact, paired]);
    expect(resolveDevices([paired, exact], 1)).toEqual([paired]);
  });

  test.each([
    [[exact, paired], 3, "too-few-gpus"],
    [[], undefined, "no-gpu"],
    ["mi210", 257, "limit-exceeded"],
    [Array(257).fill(paired), undefined, "limit-exceeded"],
    ["mi210", 0, "invalid-argument"],
    ["mi210", 1.5, "invalid-argument"],
    [null, 1, "wrong-type"],
  ])("refuses case %#", (device, count, code) => {
    expect(refusal(() => resolveDevices(device, count)).code).toBe(code);
  });
});
