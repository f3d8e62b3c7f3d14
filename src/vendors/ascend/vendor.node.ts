import type { VendorHost } from "../../driver/vendor-host.ts";
import { ascendBackend } from "./backend/backend.node.ts";

export const ascendHost: VendorHost = { id: "ascend", backends: { ascend: ascendBackend } };
