import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
  amd,
  ascend,
  catalogue,
  cuda,
  explain,
  findDevice,
  importDevices,
  opencl,
  plan,
  saveDevices,
} from "../../src/index.ts";
import { fromRoot } from "../support/files.ts";

const text = readFileSync(fromRoot("test/fixtures/devices/version-1-vendors.json"), "utf8");
const saved = JSON.parse(text);
const tenants = [{ name: "a", share: "rest" }];
const failure = (code) => expect.objectContaining({ code });

test("a version 1 file with a device of each vendor opens, plans and is saved unchanged", () => {
  const { devices } = importDevices(text);
  expect(devices).toEqual(saved.devices);
  expect(JSON.parse(saveDevices(devices))).toEqual(saved);
  expect(devices.map((device) => plan({ device, tenants }).tenants[0].units)).toEqual([132, 12, 3]);
});

test("devices of several vendors cannot be used together", () => {
  expect(() => plan({ device: saved, tenants })).toThrow(failure("mixed-vendors"));
  expect(() => explain({ device: saved, settings: {} })).toThrow(/cuda, ascend and opencl/);
  expect(plan({ device: saved, gpus: 1, tenants }).gpus).toMatchObject([{ device: "h100" }]);
});

describe.each([
  ["mi210", (device) => amd.bitPlaces(device)],
  ["h100", (device) => cuda.splitByCount(device, 8)],
  ["ascend-310p3", (device) => ascend.planLaunch(device, { blockDim: 20, kernelType: "mix" })],
  ["adreno-740", (device) => opencl.clockRange(device, "low")],
  ["adreno-740", (device) => opencl.supportsHint(device, "perfHint")],
  ["adreno-740", (device) => new opencl.ContextModel([device]).createContext({ perfHint: "low" })],
])("function %# of the vendor of %s", (name, call) => {
  test("takes a name as it takes a description", () => {
    expect(call(name.toUpperCase())).toEqual(call(findDevice(name)));
  });

  test("refuses any other device", () => {
    expect(() => call(`${name}q`)).toThrow(`Did you mean "${name}"?`);
    expect(() => call(findDevice(name === "h100" ? "mi210" : "h100"))).toThrow(failure("wrong-vendor"));
    expect(() => call({ ...findDevice(name), units: -1 })).toThrow(/units/);
    expect(() => call({ ...findDevice(name), name: "\x1b[2J" })).toThrow(/printable/);
    expect(() => call(undefined)).toThrow(failure("wrong-type"));
  });
});

test("an NVIDIA entry gives the address of its SM count, or calls it unverified", () => {
  for (const { device, source, unverified } of catalogue().filter(({ device }) => device.vendor === "cuda")) {
    const isRead = /^SMs and memory: (?:[^,]+ in https:|measured)/.test(source);
    expect([device.name, unverified.includes("units")]).toEqual([device.name, !isRead]);
  }
});
