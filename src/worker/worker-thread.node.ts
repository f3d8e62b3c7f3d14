// The script of a worker thread in Node.
import { parentPort } from "node:worker_threads";
import { CoremaskError } from "../base/errors.ts";
import { hipBackend, hsaBackend } from "../vendors/amd/backend/backend.node.ts";
import { ascendBackend } from "../vendors/ascend/backend/backend.node.ts";
import { cudaBackend } from "../vendors/cuda/backend/backend.node.ts";
import { openclBackend } from "../vendors/opencl/backend/backend.node.ts";
import { pause } from "./platform.node.ts";
import { webWorkerScope } from "./platform.ts";
import { serve } from "./service.ts";
import { endpointOf } from "./thread.ts";

// Deno resolves this script for its web workers too.
const endpoint = parentPort === null ? webWorkerScope() : endpointOf(parentPort);
if (endpoint === undefined)
  throw new CoremaskError("bad-usage", "This script runs in a worker. Import coremask/worker to start one.");

serve(endpoint, {
  pause,
  backends: {
    cuda: cudaBackend,
    hip: hipBackend,
    hsa: hsaBackend,
    ascend: ascendBackend,
    opencl: openclBackend,
  },
});
