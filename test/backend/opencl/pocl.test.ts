// Each test has a process of its own, since the loader and PoCL read their variables once.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadAddon } from "../../../src/driver/native/addon.node.ts";
import { openclBackend } from "../../../src/vendors/opencl/backend/backend.node.ts";
import { compileC } from "../../support/c.ts";
import { fromRoot, scratchFolder } from "../../support/files.ts";
import { bundle, runChecksInChild } from "../child.ts";
import { expectPassed } from "../vitest.ts";

const POCL = "/etc/OpenCL/vendors/pocl.icd";

function needAddon(context) {
  try {
    loadAddon();
  } catch {
    context.skip("needs the native addon");
  }
}

function bare(context) {
  needAddon(context);
  context.skip(!existsSync(POCL), "needs PoCL");
  return {
    OCL_ICD_VENDORS: POCL,
    POCL_MAX_PTHREAD_COUNT: "4",
    POCL_CACHE_DIR: fromRoot("node_modules/.cache/pocl"),
  };
}

const layered = (context) => ({
  ...bare(context),
  OPENCL_LAYERS: compileC(context, "test/fixtures/opencl/layer.c", ["-shared", "-fPIC", "-pthread"]),
  LAYER_COUNT: join(scratchFolder(), "count"),
});

const run = async (name, env, argument?) =>
  expectPassed(await runChecksInChild({ module: `test/backend/opencl/${name}-checks.ts`, env, argument }));

test("bare PoCL refuses the hint cleanly, confines work to sub-devices and checks launches", (context) =>
  run("bare", bare(context)));

test("under the layer, hints are set, changed, read back and refused as the extension says", (context) =>
  run("layer", { ...layered(context), LAYER_LOG: join(scratchFolder(), "log") }));

test("conforms with the hint, and in workers", async (context) => {
  const env = layered(context);
  const factory = `${await bundle("src/vendors/opencl/backend/backend.node.ts")}#openclBackend`;
  await run("conformance", env, { controls: { perfHint: "low" }, update: { perfHint: "normal" }, factory });
});

test("conforms on a sub-device of bare PoCL", (context) =>
  run("conformance", bare(context), { controls: { partition: { counts: [2, 2], index: 1 } }, cycles: 1000 }));

test("says why there is no device", (context) => {
  needAddon(context);
  const library = join(scratchFolder(), "libOpenCL.so");
  expect(openclBackend({ library }).availability().reason).toContain(library);
});
