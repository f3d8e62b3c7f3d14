import { expect, test } from "vitest";
import { hipBackend, hsaBackend } from "../../../src/vendors/amd/backend/backend.node.ts";
import { hipSite } from "../../../src/vendors/amd/backend/host.ts";
import { hipMasking } from "../../../src/vendors/amd/backend/masks.ts";
import { runChecksInChild } from "../child.ts";
import { expectPassed } from "../vitest.ts";
import { buildKernels, buildStandIn, needAddon } from "./stand-in.ts";

async function check(context, gpus, settings, argument) {
  needAddon(context);
  const env = buildStandIn(context)(gpus, settings);
  expectPassed(await runChecksInChild({ module: "test/backend/amd/driver-checks.ts", argument, env }));
}

test("planned masks reach the driver through both backends, and masks that would not confine do not", (context) =>
  check(context, ["mi210", "mi300x", "rx7900xtx"], {}, { group: "plain" }));

test("a launch on the real HIP reaches the masked queue with its bytes", (context) =>
  check(
    context,
    ["mi210", "mi210", "rx6900xt"],
    {},
    { group: "launches", kernelFile: buildKernels(context, "gfx90a") },
  ));

test("a queue's mask combines with HSA_CU_MASK, numbered after ROCR_VISIBLE_DEVICES alone", (context) =>
  check(
    context,
    ["mi210", "rx6900xt"],
    { ROCR_VISIBLE_DEVICES: "1,0", HIP_VISIBLE_DEVICES: "1", HSA_CU_MASK: "0:0-14;1:0-31" },
    { group: "underHsaMask" },
  ));

test("a stream's mask combines with ROC_GLOBAL_CU_MASK, which HSA queues ignore", (context) =>
  check(context, ["rx6900xt"], { ROC_GLOBAL_CU_MASK: "0xff" }, { group: "underGlobalMask" }));

test("a plan holds with WGP mode off", (context) =>
  check(context, ["rx6900xt"], { GPU_ENABLE_WGP_MODE: "0" }, { group: "withoutWgpMode" }));

test.for([
  ["no driver", [], {}, ["/dev/kfd", "/dev/kfd"]],
  [
    "an HSA_CU_MASK that crashes ROCr",
    ["mi210"],
    { HSA_CU_MASK: "0:1,,2" },
    ["crashes ROCr", "crashes ROCr"],
  ],
  [
    "a ROCR_VISIBLE_DEVICES that crashes ROCr",
    ["mi210", "mi210"],
    { ROCR_VISIBLE_DEVICES: "0,,1" },
    ["an empty entry", "an empty entry"],
  ],
  [
    "a ROC_GLOBAL_CU_MASK that crashes HIP",
    ["gfx1102-28cu"],
    { ROC_GLOBAL_CU_MASK: "0xf" },
    ["^available$", "crashes HIP"],
  ],
])("%s is an ordinary answer", ([, gpus, settings, reasons], context) =>
  check(context, gpus, settings, { group: "unavailable", reasons }),
);

test("a missing library is an ordinary answer", (context) => {
  needAddon(context);
  for (const backend of [hipBackend, hsaBackend])
    expect(backend({ library: "/no/such.so" }).availability().reason).toContain("/no/such.so");
});

test("a stream's words follow HIP's release, and are refused if HIP read another environment", () => {
  const agent = {
    name: "gfx1030",
    productName: "",
    uuid: "GPU-XX",
    chipId: 0,
    domain: 0,
    bdf: 0x300,
    units: 80,
    dies: 1,
    engines: 4,
    arraysPerEngine: 2,
    simdsPerCu: 2,
    waveSize: 32,
    wavesPerCu: 32,
  };
  const wordsFor = (version, multiProcessorCount) => {
    const site = hipSite({
      hip: { index: 0, version, pci: "0000:03:00.0" },
      rocr: { agents: [agent], environment: {} },
      environment: {},
    });
    return hipMasking(site, multiProcessorCount, { mask: "0-7" }, (_control, reason) => expect.fail(reason))
      .words;
  };
  expect(wordsFor(50631061, 40)).toEqual([0xff, 0, 0]);
  expect(wordsFor(50731921, 40)).toEqual([0xf, 0]);
  expect(() => wordsFor(60140091, 80)).toThrow("HIP reports 80 multiprocessors");
});
