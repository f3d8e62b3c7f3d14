import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { cuda } from "../../src/index.ts";
import { descriptionOf } from "../../src/vendors/cuda/backend/backend.node.ts";
import { architectureOf, cudaCatalogue } from "../../src/vendors/cuda/devices/catalogue.ts";
import { checkDevice, findDevice, lookUpDevice } from "../../src/vendors/devices.ts";
import { fromRoot } from "../support/files.ts";

function describedByDriver(name, units) {
  const { minPartition, alignment, ...perSm } = architectureOf("9.0");
  return descriptionOf({
    name,
    units,
    computeCapability: "9.0",
    ...perSm,
    memoryBytes: 2 ** 30,
    uuid: "0".repeat(32),
    pci: "0000:c1:00.0",
    mps: false,
    partitioning: { minPartition, alignment, smallestGroups: 1 },
    whyUndivided: null,
  });
}

test.each([
  ["Tesla T4", "t4"],
  ["NVIDIA T4", "t4"],
  ["Tesla V100-PCIE-16GB", "v100"],
  ["Tesla V100-SXM2-32GB", "v100-32gb"],
  ["NVIDIA A10", "a10"],
  ["NVIDIA A10G", "a10g"],
  ["NVIDIA A100-SXM4-80GB", "a100"],
  ["NVIDIA A100 80GB PCIe", "a100"],
  ["NVIDIA A100-SXM4-40GB", "a100-40gb"],
  ["NVIDIA A100-PG509-200", "a100-40gb"],
  ["NVIDIA L4", "l4"],
  ["NVIDIA L40S", "l40s"],
  ["NVIDIA H100 PCIe", "h100-pcie"],
  ["NVIDIA H100 NVL", "h100-nvl"],
  ["NVIDIA H200", "h200"],
  ["NVIDIA H800", "h800"],
  ["NVIDIA GH200 480GB", "gh200"],
  ["NVIDIA GH200 144G HBM3e", "gh200-144gb"],
  ["NVIDIA B200", "b200"],
  ["NVIDIA GB10", "gb10"],
  ["RTX 4090", "rtx4090"],
  ["NVIDIA GeForce RTX 5090", "rtx5090"],
  ["NVIDIA RTX A6000", "rtxa6000"],
  ["NVIDIA RTX 6000 Ada Generation", "rtx6000-ada"],
  ["NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "rtxpro6000"],
  ["NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtxpro6000-server"],
])("%s is %s, typed or from the driver", (reported, name) => {
  const device = findDevice(reported);
  expect([device.name, describedByDriver(reported, device.units).name]).toEqual([name, name]);
});

test("a card with a known name and other SMs keeps the driver's name", () => {
  expect(describedByDriver("Tesla T4", 20).name).toBe("tesla-t4");
});

test.each(["RTX 6000", "Quadro RTX 6000", "NVIDIA H800 PCIe", "NVIDIA GeForce RTX 3090 Ti"])(
  "%s is not taken for a card with a similar name",
  (name) => expect(lookUpDevice(name)).toBeUndefined(),
);

test.each([
  ["7.5", [2, 2, 1024, 16, 64]],
  ["8.7", [4, 2, 1536, 16, 164]],
  ["8.8", [4, 2, 1536, 16, 100]],
  ["10.7", [8, 8, 1024, 16, 228]],
  ["10.3", [8, 8, 2048, 32, 228]],
  ["11.0", [2, 2, 1536, 24, 228]],
  ["12.1", [8, 8, 1536, 24, 100]],
  ["7.2", [2, 2, 2048, 32, 96]],
  ["13.0", [8, 8, 1536, 24, 100]],
  ["6.1", [2, 2, 2048, 32, 96]],
])("capability %s has its own figures, or the nearest known", (capability, figures) => {
  const [minPartition, alignment, threadsPerSm, blocksPerSm, sharedKiB] = figures;
  expect(architectureOf(capability)).toEqual({
    minPartition,
    alignment,
    threadsPerSm,
    blocksPerSm,
    sharedBytesPerSm: sharedKiB * 1024,
  });
});

test("every card is valid, and in the manual with its figures and its split", () => {
  const manual = readFileSync(fromRoot("docs/nvidia.md"), "utf8").replace(
    /At most | \(measured\)|,(?=\d)/g,
    "",
  );
  for (const { device } of cudaCatalogue()) {
    expect(checkDevice({ ...device })).toEqual(device);
    const { name, computeCapability, units, memoryBytes, memoryBytesPerSecond } = device;
    const { groups, groupSize, remainder } = cuda.splitByCount(device, 0);
    const split = `${groups} of ${groupSize}${remainder > 0 ? `, and ${remainder}` : ""}`;
    const cells = [computeCapability, units, split, memoryBytes / 2 ** 20, memoryBytesPerSecond / 1e9];
    expect(manual).toContain(`| \`${name}\` | ${cells.join(" | ")} |`);
  }
});
