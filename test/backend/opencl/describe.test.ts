import * as v from "valibot";
import { expect, test } from "vitest";
import { openclLibraries } from "../../../src/vendors/opencl/backend/backend.node.ts";
import { checkControls } from "../../../src/vendors/opencl/backend/controls.ts";
import { describeDevice, type OpenClFacts } from "../../../src/vendors/opencl/backend/describe.node.ts";
import { queueRequest } from "../../../src/vendors/opencl/backend/queue.node.ts";
import { openclDeviceSchema } from "../../../src/vendors/opencl/devices/schema.ts";

const ADRENO: OpenClFacts = {
  platform: "4660",
  platformName: "QUALCOMM Snapdragon(TM)",
  name: "QUALCOMM Adreno(TM)",
  vendor: "QUALCOMM",
  version: "OpenCL 3.0 Adreno(TM) 740",
  extensions: "cl_khr_fp16 cl_qcom_perf_hint cl_qcom_priority_hint",
  typeBits: 4,
  units: 6,
  memoryBytes: 2 ** 32,
  partitionKeys: [0],
  pointerBytes: 8,
  hasSetter: true,
  hasQueueProperties: true,
};

test("describes an Adreno by its model, with the catalogue's clocks", () => {
  const description = v.parse(openclDeviceSchema(), describeDevice(ADRENO).description);
  expect(description).toMatchObject({ name: "adreno-740", family: "adreno", type: "gpu", partitions: [] });
  expect(description.hints).toEqual(["perfHint", "priority"]);
  expect(description.clocks?.length).toBeGreaterThan(1);
});

test.for([
  { hasSetter: false },
  { extensions: "cl_qcom_perf_hint_2" },
  { version: "OpenCL 1.0 Adreno(TM) 200" },
])("support needs the string, the function and OpenCL 1.1: %j", (change) => {
  const { controls, changeableControls, description } = describeDevice({ ...ADRENO, ...change });
  expect([...controls, ...changeableControls]).not.toContain("perfHint");
  expect(v.parse(openclDeviceSchema(), description).hints).not.toContain("perfHint");
});

test("lists a device whatever its driver answers", () => {
  const odd = { ...ADRENO, name: "", vendor: "", version: "", memoryBytes: 0 };
  expect(v.is(openclDeviceSchema(), describeDevice(odd).description)).toBe(true);
  expect(describeDevice({ ...odd, units: 0 }).description).toBeNull();
});

test("packs the context's list for a 32-bit host", () => {
  const request = queueRequest({ ...ADRENO, pointerBytes: 4 }, checkControls({ perfHint: "low" }), () => {});
  const words = new Uint32Array(Uint8Array.from(request.contextProperties).buffer);
  expect([...words]).toEqual([0x1084, 4660, 0x40c2, 0x40c5, 0]);
});

test("looks for the library where each system keeps it", () => {
  expect(openclLibraries("android", "arm64").slice(0, 2)).toEqual([
    "libOpenCL.so",
    "/vendor/lib64/libOpenCL.so",
  ]);
  expect(openclLibraries("android", "arm")).toContain("/system/vendor/lib/egl/libGLES_mali.so");
  expect(openclLibraries("win32", "arm64")).toEqual(["OpenCL.dll"]);
  expect(openclLibraries("linux", "x64")[0]).toBe("libOpenCL.so.1");
});
