import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findDevice, formatCode } from "../../src/index.ts";
import { compileC, compilePasted } from "../support/c.ts";
import { scratchFolder } from "../support/files.ts";

const POCL = "/etc/OpenCL/vendors/pocl.icd";
const device = {
  ...findDevice("adreno-740"),
  hints: ["perfHint", "priority", "queuePriority", "queueThrottle"],
};

/** Gives a function that runs the code: on bare PoCL, or under the hint's double with these variables. */
function build(context, settings, flags = []) {
  context.skip(!existsSync(POCL) || !existsSync("/usr/include/CL/cl.h"), "needs PoCL and OpenCL's headers");
  const code = formatCode({ device, settings });
  const program = compilePasted(context, code, "test/fixtures/opencl/paste.c", flags, ["-l:libOpenCL.so.1"]);
  const layer = compileC(context, "test/fixtures/opencl/layer.c", ["-shared", "-fPIC", "-pthread"]);
  return (variables?) => {
    const log = join(scratchFolder(), "log");
    const env = {
      ...process.env,
      OCL_ICD_VENDORS: POCL,
      ...(variables && { OPENCL_LAYERS: layer, LAYER_LOG: log, ...variables }),
    };
    const printed = execFileSync(program, { env, encoding: "utf8" }).trim();
    return { printed, calls: readFileSync(log, { encoding: "utf8", flag: "a+" }).trim().split("\n") };
  };
}

test("the code sets the hints, changes one after clFinish, and does without what a driver lacks or refuses", (context) => {
  const run = build(context, "perfHint=low priority=high");
  expect(run({})).toEqual({
    printed: "40c2=40c5 40c9=40ca [0] 40c2=40c4 40c9=40ca",
    calls: [
      "clCreateContext 40c2=40c5 40c9=40ca",
      "clCreateCommandQueue",
      "clFinish",
      "clSetPerfHintQCOM 40c4",
    ],
  });
  expect(run().printed).toBe("[-64]");
  expect(run({ LAYER_POSE: "no-string" })).toEqual({
    printed: "[-64]",
    calls: ["clCreateContext", "clCreateCommandQueue"],
  });
  expect(run({ LAYER_POSE: "no-function" }).printed).toContain("[-64] 40c2=40c5");
  expect(run({ LAYER_POSE: "refuses-40c9" }).printed).toBe("40c2=40c5 [0] 40c2=40c4");
  expect(run({ LAYER_POSE: "refuses-40c2" }).printed).toMatch(/^\[0\]/);
});

test("the code gives a queue Khronos's hints where the device has them", (context) => {
  const run = build(context, "queuePriority=low queueThrottle=normal", ["-DQUEUE"]);
  expect(run({ LAYER_POSE: "khr" }).calls).toEqual([
    "clCreateContext",
    "queue hint 1096=4",
    "queue hint 1097=2",
  ]);
  expect(run().printed).toBe("[-64]");
});
