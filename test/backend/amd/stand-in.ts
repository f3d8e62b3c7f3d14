// Builds what runs AMD's released runtimes without a GPU.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { loadAddon } from "../../../src/driver/native/addon.node.ts";
import { amdExplainer } from "../../../src/vendors/amd/explain/explainer.ts";
import { compileC } from "../../support/c.ts";
import { fromRoot, scratchFile } from "../../support/files.ts";

const ROCM = process.env.COREMASK_ROCM ?? join(homedir(), ".cache/coremask/rocm");
const fixture = (name) => `test/fixtures/amd/${name}`;

function compile(context, source, flags) {
  context.skip(
    !existsSync(`${ROCM}/lib/libamdhip64.so.6`),
    "needs ROCm 6.1, which .ci/install-amd.sh installs",
  );
  const linking = `-Wl,-rpath,${ROCM}/lib,--allow-shlib-undefined,--no-as-needed`;
  return compileC(context, source, ["-isystem", `${ROCM}/include`, `-L${ROCM}/lib`, linking, ...flags]);
}

export const buildClient = (context) => compile(context, fixture("queue-client.c"), ["-lhsa-runtime64"]);

export const buildHipProgram = (context, source, flags = []) =>
  compile(context, source, [...flags, "-lamdhip64"]);

export function buildKernels(context, gfx) {
  const compiler = compile(context, fixture("compile-kernels.c"), ["-lamd_comgr"]);
  const source = readFileSync(fromRoot(fixture("kernels.cl")), "utf8");
  return scratchFile("kernels.co", execFileSync(compiler, [`amdgcn-amd-amdhsa--${gfx}`, source]));
}

/** Returns a function that gives the variables for one process on these GPUs, with an empty log of its own. */
export function buildStandIn(context) {
  const library = compile(context, fixture("hsakmt-topology.c"), [
    "-shared",
    "-fPIC",
    `-Wl,-soname,libhsakmt.so.1,--version-script=${fromRoot(fixture("hsakmt.map"))}`,
    // ROCr counts on the driver's library to load this.
    "-ldrm_amdgpu",
    ...["hsakmt-queues.c", "hsakmt-stubs.c"].map((name) => fromRoot(fixture(name))),
  ]);
  let runs = 0;
  return (devices, settings = {}) => ({
    ...Object.fromEntries(amdExplainer.settings.map((name) => [name, undefined])),
    LD_PRELOAD: library,
    COREMASK_HSA_LIBRARY: `${ROCM}/lib/libhsa-runtime64.so.1`,
    COREMASK_HIP_LIBRARY: `${ROCM}/lib/libamdhip64.so.6`,
    HSA_DISABLE_IMAGE: "1",
    HSA_ENABLE_SDMA: "0",
    STAND_IN_GPUS: devices.map((name) => TOPOLOGIES[name]).join(" ") || undefined,
    STAND_IN_LOG: `${library}.${runs++}.log`,
    ...settings,
  });
}

/** By their names in the catalogue. hsakmt-topology.c gives the format. */
const TOPOLOGIES = {
  mi210: "90010,104,1,8,1",
  mi300x: "90402,304,8,4,1",
  rx6900xt: "100300,80,1,4,2",
  rx7900xtx: "110000,96,1,6,2",
  /** Not in the catalogue. Any ROC_GLOBAL_CU_MASK crashes HIP on it. */
  "gfx1102-28cu": "110002,28,1,2,2",
};

export function needAddon(context) {
  try {
    loadAddon();
  } catch {
    context.skip("needs the native addon");
  }
}
