// The script of a worker thread in Node.

import { parentPort } from "node:worker_threads";
import { CoremaskError } from "../base/errors.ts";
import { vendorHosts } from "../vendors/registry.node.ts";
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
  backends: Object.fromEntries(vendorHosts.flatMap(({ backends }) => Object.entries(backends))),
});
