import type { VendorHost } from "../../driver/vendor-host.ts";
import { hipBackend, hsaBackend } from "./backend/backend.node.ts";
import { isIntegrated } from "./devices/gfx.ts";
import { readKfdFolder, readKfdTree } from "./devices/kfd-tree.node.ts";
import { amdMemoryInUse } from "./processes.node.ts";

export const amdHost: VendorHost = {
  id: "amd",
  backends: { hip: hipBackend, hsa: hsaBackend },
  memoryInUse: amdMemoryInUse,
  source: {
    name: "kfd",
    discover() {
      const found = readKfdTree();
      return { ...found, isIntegrated: found.devices.every(({ gfx }) => isIntegrated(gfx)) };
    },
    folder: { format: "KFD topology", read: readKfdFolder },
  },
};
