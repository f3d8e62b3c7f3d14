import type { VendorHost } from "../../driver/vendor-host.ts";
import { openclBackend } from "./backend/backend.node.ts";

export const openclHost: VendorHost = { id: "opencl", backends: { opencl: openclBackend } };
