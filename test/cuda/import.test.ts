import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { allocateSlices, explain, findDevice, importDevices, plan, saveDevices } from "../../src/index.ts";
import { gpuRecords, isSameGpu } from "../../src/verbs/lease/gpu-identity.ts";
import { CARDS, csvOf, DEVICE_QUERY, INSTANCES, SMI, tableRow } from "./listings.ts";

const MIB = 2 ** 20;
const unitsIn = (text) => importDevices(text).devices.map(({ units }) => units);
const codes = ({ diagnostics }) => diagnostics.map(({ code }) => code);
const refused = (code, message = /./) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });

test.each([
  ["table", [42, 14, 108], ["mig-needs-uuid"]],
  ["list", [42, 14, 108], []],
  ["query", [42, 14, 108], ["mig-needs-uuid"]],
  ["csv", [108, 108], ["mig-unlisted"]],
])("nvidia-smi's %s gives %j", (form, units, found) => {
  const imported = importDevices(SMI[form]);
  expect([unitsIn(SMI[form]), codes(imported)]).toEqual([units, found]);
  expect(imported.devices.at(-1).name).toBe("a100-40gb");
  expect(importDevices(saveDevices(imported.devices)).devices).toEqual(imported.devices);
  expect(unitsIn(`$ nvidia-smi\r\n${SMI[form].repeat(2).replaceAll("\n", "\r\n")}`)).toEqual(units);
});

test("the forms of one host add up, and those of two are refused", () => {
  const { devices, diagnostics } = importDevices(SMI.table + SMI.list);
  expect(diagnostics).toEqual([]);
  expect(devices).toMatchObject([
    { uuid: INSTANCES[0], migOf: CARDS[0], memoryBytes: 19968 * MIB, memoryBytesPerSecond: 1555e9 / 2 },
    { uuid: INSTANCES[1], name: "a100-40gb-mig-1g.5gb", mpsClients: 7 },
    { uuid: CARDS[1], pci: "0000:2b:00.0", title: "NVIDIA A100-SXM4-40GB", memoryBytes: 40960 * MIB },
  ]);
  expect(() => importDevices(SMI.list + csvOf(["Tesla T4", 15360]))).toThrow(refused("several-listings"));
});

test.each([
  [tableRow(0, "Tesla V100-SXM2...", 32510), [80]],
  [tableRow(0, "NVIDIA H100 80G...", 81559), [132]],
  [tableRow(0, "NVIDIA RTX PRO 6000 Blac...", 97887), [188]],
  [tableRow(0, "GeForce RTX 208...", 11019), [68]],
  [tableRow(0, "NVIDIA GeForce RTX 3080", 12288), [70]],
  [tableRow(0, "NVIDIA GeForce RTX 3080", 10240), [68]],
  ["NVIDIA L4, 23034 MiB\nNVIDIA L4, 23034 MiB", [58, 58]],
  ['"memory.total [MiB]";"name"\n"23028";"NVIDIA A10G"', [80]],
  ["index\tname\tserial\tmemory.total [MiB]\n0\t NVIDIA GeForce RTX 3080\t\t12288 MiB", [70]],
  ["name\n\tNVIDIA L4\n\tNVIDIA L4", [58, 58]],
  ["\tname\nNVIDIA L4", [58]],
  ["serial\tname\n1\tNVIDIA L4\n\tNVIDIA L4", [58, 58]],
  ["name\tmemory.total [MiB]\tserial\nNVIDIA GeForce RTX 3080\t12288 MiB\t", [70]],
  [
    `${csvOf(["Tesla T4", 15360])}gpu_name, pid\nTesla T4, 7\nTesla T4, 8\n"name" or "gpu_name"\nThe name.`,
    [40],
  ],
  ["timestamp, index, name\n1, 0, NVIDIA A2\n2, 0, NVIDIA A2", [10]],
  [
    "GPU 0: NVIDIA H200 (UUID: GPU-xxx)\nMIG 1g.18gb Device 0: (UUID: x)\nMIG 1g.35gb Device 1: (UUID: x)",
    [16, 26],
  ],
  ["NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", []],
])("%j has %j SMs", (text, units) => expect(unitsIn(text)).toEqual(units));

test.each([
  [tableRow(0, "NVIDIA GeForce ...", 24576), "unknown-model", /nvidia-smi -L/],
  [tableRow(0, "NVIDIA GeForce RTX 30...", 24576), "unknown-model", /84 SMs.*82 SMs/],
  [csvOf(["NVIDIA Prototype 7", 8192]), "unknown-model", /deviceQuery/],
  ["GPU 0: NVIDIA B200 (UUID: x)\nMIG 1g.23gb Device 0: (UUID: x)", "unknown-model", /nvidia-smi -q/],
  ["==============NVSMI LOG==============", "truncated", /unfiltered/],
  ["name, age\nAda, 36", "unknown-format", /nvidia-smi output/],
  [DEVICE_QUERY.replace("10.7", "6.1"), "unsupported-device", /6\.1/],
  [DEVICE_QUERY.replace(/.*Multiprocessors.*/, ""), "truncated", /multiprocessors/],
  [DEVICE_QUERY.repeat(2), "several-listings", /second/],
])("nothing is guessed for %j", (text, code, message) =>
  expect(() => importDevices(text)).toThrow(refused(code, message)),
);

test("says what a listing leaves open", () => {
  expect(codes(importDevices(tableRow(2, "Tesla T4", 15360)))).toEqual(["possibly-truncated"]);
  expect(codes(importDevices(csvOf(["Tesla T4", 15360], ["NVIDIA L4", 23034])))).toEqual([
    "gpu-order-assumed",
  ]);
  const empty = SMI.csv + SMI.list.replace(/.*MIG.*\n/g, "");
  expect([unitsIn(empty), codes(importDevices(empty))]).toEqual([[108], ["mig-unlisted"]]);
});

test("deviceQuery describes any card, and takes its UUID from nvidia-smi", () => {
  expect(importDevices(SMI.csv + DEVICE_QUERY).devices).toMatchObject([
    { name: "prototype-7", units: 24, blocksPerSm: 16, pci: "0000:2b:00.0", uuid: CARDS[1], mpsClients: 60 },
  ]);
});

const host = importDevices(SMI.list).devices;

test.each([
  [INSTANCES[1], [14], []],
  ["MIG-cccc", [42], []],
  ["0", [42], []],
  ["1", [108], []],
  [CARDS[0], [42], []],
  [CARDS[1], [108], []],
  ["2", [], ["gpu-out-of-range"]],
  ["MIG-eeee", [], ["unmatched-uuid"]],
  [INSTANCES.join(), [42, 14], ["one-mig-instance"]],
])("with MIG, CUDA_VISIBLE_DEVICES=%s gives %j", (list, units, found) => {
  const result = explain({ device: host, settings: { CUDA_VISIBLE_DEVICES: list } });
  expect([result.gpus.map(({ reachedUnits }) => reachedUnits), codes(result)]).toEqual([units, found]);
});

test("a lease is on one instance, by its own UUID", () => {
  const { env } = allocateSlices({ device: host, share: "50%", env: { CUDA_VISIBLE_DEVICES: INSTANCES[1] } });
  expect(env).toEqual({ CUDA_VISIBLE_DEVICES: INSTANCES[1], CUDA_MPS_ACTIVE_THREAD_PERCENTAGE: "50" });
  const [first, second] = gpuRecords(importDevices(SMI.query + SMI.list).devices);
  expect(isSameGpu(first, { ...second, gpu: 0 })).toBe(false);
});

test.each([
  ["13.0", 48],
  ["13.1", 60],
])("under CUDA %s, MPS takes %i clients", (version, most) => {
  const { devices } = importDevices(
    `CUDA Version: ${version}\n${tableRow(0, "NVIDIA GeForce RTX 4090", 24564)}`,
  );
  const leaseAfter = (count) => {
    const held = Array(count).fill({ gpu: 0, mask: null, units: 2, effectiveUnits: 2, percentage: 1.57 });
    return allocateSlices({ device: devices, units: 2, held }).slices.length;
  };
  expect([leaseAfter(most - 1), leaseAfter(most)]).toEqual([1, 0]);
  const isCrowded = (length) => {
    const tenants = Array.from({ length }, (_, at) => ({ name: `t${at}`, process: `p${at}`, units: 2 }));
    return codes(plan({ device: devices, granularity: "fine", mps: true, tenants })).includes(
      "too-many-clients",
    );
  };
  expect([isCrowded(most), isCrowded(most + 1)]).toEqual([false, true]);
});

test("a card of the catalogue keeps its measured split", () => {
  const [device] = importDevices(csvOf(["NVIDIA H200", 143771])).devices;
  expect(device).toMatchObject({ name: "h200", smallestGroups: findDevice("h200").smallestGroups });
});

if (process.env.COREMASK_SAMPLES) {
  const folder = join(process.env.COREMASK_SAMPLES, "field/samples/captures");
  const read = (name) => readFileSync(join(folder, name), "utf8");
  const instances = {
    "h200-mig.smi.txt": [16, 32, 32, 16, 16],
    "h100-mig.smi-q.txt": [60, 32, 16, 16],
    "a100-x4-mig.smi-L.txt": [14, 14, 14, 14, 108, 108, 108],
  };
  const captures = read("files.jsonl").trim().split("\n");
  test.each(captures.map((line) => JSON.parse(line)))("the real $file", ({ file, units }) =>
    expect(unitsIn(read(file))).toEqual(instances[file] ?? units),
  );
}
