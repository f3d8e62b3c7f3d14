import { expect, test } from "vitest";
import { catalogue, cuda, findDevice, importDevices, saveDevices } from "../../src/index.ts";
import { h100, recorded } from "./support.ts";

test.each([
  ["splits", 50],
  ["environment", 268],
])("the rule gives every split in h100-%s.jsonl", (file, count) => {
  const rows = recorded(file, "split");
  expect(rows).toHaveLength(count);
  for (const { kind, flags, minCount, ...made } of rows) {
    expect(cuda.splitByCount(h100, minCount, { fine: flags === 1 }), `${flags} ${minCount}`).toEqual(made);
  }
});

test("the catalogue's H100 has the figures that the driver reported", () => {
  const [{ name, sms, minPartition, alignment, threadsPerSm, blocksPerSm }] = recorded("splits", "device");
  expect(findDevice(name)).toMatchObject({
    name: "h100",
    units: sms,
    minPartition,
    alignment,
    threadsPerSm,
    blocksPerSm,
  });
});

test.each([
  ["a100", 1, [27, 4, 0]],
  ["a100", 5, [18, 6, 0]],
  ["l4", 0, [14, 4, 2]],
  ["rtx4090", 21, [5, 22, 18]],
  ["t4", 1, [20, 2, 0]],
  ["rtx3090", 0, [20, 4, 2]],
  ["h20", 0, [9, 8, 6]],
  ["b200", 9, [9, 16, 4]],
  ["h100", 2 ** 32 - 1, [0, 0, 0]],
])("%s split by %i follows its own minimum and step", (name, minCount, expected) => {
  const { groups, groupSize, remainder } = cuda.splitByCount(name, minCount);
  expect([groups, groupSize, remainder]).toEqual(expected);
});

test.each([
  [[h100, -1], /minCount must be a whole number/],
  [["hh100", 8], /no NVIDIA GPU "hh100".*Did you mean "h100"/],
  [[h100, 2 ** 32 + 8], /minCount must be a whole number/],
  [[h100, 8, { fien: true }], /Did you mean "fine"/],
  [[findDevice("mi300x"), 8], /Expected an NVIDIA GPU/],
])("bad arguments are named: %#", (args, message) => {
  expect(() => cuda.splitByCount(...args)).toThrow(message);
});

test("catalogue devices survive saving", () => {
  const devices = catalogue().flatMap(({ device }) => (device.vendor === "cuda" ? [device] : []));
  expect(importDevices(saveDevices(devices)).devices).toEqual(devices);
});

test.each([
  [{ units: 131 }, /units: Expected a multiple of 2/],
  [{ minPartition: 12 }, /minPartition: .*alignment/],
  [{ units: 4 }, /minPartition: .*does not fit/],
  [{ smallestGroups: 17 }, /smallestGroups: 17 groups of 8/],
  [{ computeCapability: 9 }, /computeCapability: Expected text in quotes/],
  [{ computeCapability: "6.1" }, /from "7.0" on/],
  [{ uuid: "GPU-1" }, /uuid: Expected a UUID/],
])("a description with %j is refused", (change, message) => {
  expect(() => importDevices(JSON.stringify({ ...h100, ...change }))).toThrow(message);
});
