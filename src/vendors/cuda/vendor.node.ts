import type { VendorHost } from "../../driver/vendor-host.ts";
import { cudaBackend } from "./backend/backend.node.ts";
import { cudaProbe } from "./backend/probe.ts";
import { discoverCards } from "./devices/smi.node.ts";
import { mpsService } from "./mps/service.node.ts";
import { cudaMemoryInUse } from "./processes.node.ts";

export const cudaHost: VendorHost = {
  id: "cuda",
  backends: { cuda: cudaBackend },
  probe: cudaProbe,
  source: { name: "nvidia-smi", discover: discoverCards },
  service: mpsService,
  memoryInUse: cudaMemoryInUse,
};
