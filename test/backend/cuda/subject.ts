// The CUDA backend on a real GPU. It needs no test framework, so a script can run the suite on a GPU host.
import { readFileSync } from "node:fs";
import type { NativeOptions } from "../../../src/driver/native/runtime.node.ts";
import { cudaBackend } from "../../../src/vendors/cuda/backend/backend.node.ts";
import type { Subject } from "../conformance.ts";

/** From the project's root, which must be the working folder: a bundle of this file can lie anywhere. */
export const PTX_PATH = "test/fixtures/cuda/conformance.ptx";

export const conformancePtx = (): string => readFileSync(PTX_PATH, "utf8");

/** @param source The kernels, such as a cubin that ptxas made of the PTX. */
export function gpuSubject(
  options: NativeOptions = {},
  source: string | Uint8Array = conformancePtx(),
): Subject {
  return {
    backend: cudaBackend(options),
    controls: { groups: [0, 1], priority: "high" },
    kernels: { source },
    runsKernels: true,
  };
}
