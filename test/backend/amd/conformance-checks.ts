import { readFileSync } from "node:fs";
import { hipBackend, hsaBackend } from "../../../src/vendors/amd/backend/backend.node.ts";
import { conformanceChecks } from "../conformance.ts";
import { workerChecks } from "../workers.ts";
import { liveQueues } from "./driver-log.ts";

export default ({ kernelFile, factory }) => {
  const common = { controls: { mask: "0-15" }, runsKernels: false, liveHandles: liveQueues };
  if (kernelFile === undefined)
    return conformanceChecks({ ...common, backend: hsaBackend(), update: { mask: "16-47" } });
  const kernels = { source: new Uint8Array(readFileSync(kernelFile)) };
  return [
    ...conformanceChecks({ ...common, backend: hipBackend(), kernels, spins: true }),
    ...workerChecks({ factory, kernels }),
  ];
};
