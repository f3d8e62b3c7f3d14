import type { VendorHost } from "../../driver/vendor-host.ts";
import { hipBackend, hsaBackend } from "./backend/backend.node.ts";
import { readKfdFolder, readKfdTree } from "./devices/kfd-tree.node.ts";

export const amdHost: VendorHost = {
  id: "amd",
  backends: { hip: hipBackend, hsa: hsaBackend },
  source: {
    name: "kfd",
    folderFormat: "KFD topology",
    discover: () => readKfdTree(),
    readFolder: readKfdFolder,
  },
};
