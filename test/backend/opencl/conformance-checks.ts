import { openclBackend } from "../../../src/vendors/opencl/backend/backend.node.ts";
import { type Check, conformanceChecks, type Subject } from "../conformance.ts";
import { workerChecks } from "../workers.ts";
import { readKernels } from "./kernels.ts";
import { liveHandles } from "./layer-checks.ts";

/** @param factory The bundled backend. With it, the checks of workers run too. */
export default ({
  factory,
  ...subject
}: Pick<Subject, "controls" | "update"> & { factory?: string }): Check[] => {
  const kernels = readKernels();
  const common = { backend: openclBackend(), kernels, runsKernels: true, sharesBuffers: false };
  const counts = process.env.LAYER_COUNT !== undefined && { liveHandles };
  return [
    ...conformanceChecks({ ...common, ...counts, ...subject }),
    ...(factory === undefined ? [] : workerChecks({ factory, kernels, runsKernels: true })),
  ];
};
