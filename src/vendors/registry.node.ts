import type { Service, VendorHost } from "../driver/vendor-host.ts";
import { amdHost } from "./amd/vendor.node.ts";
import { ascendHost } from "./ascend/vendor.node.ts";
import { cudaHost } from "./cuda/vendor.node.ts";
import { openclHost } from "./opencl/vendor.node.ts";

/** The vendors that have a native backend, a daemon or devices in the file system. */
export const vendorHosts: readonly VendorHost[] = [cudaHost, amdHost, ascendHost, openclHost];

export const hostOf = (vendor: string): VendorHost | undefined => vendorHosts.find(({ id }) => id === vendor);

export const serviceOf = (vendor: string): Service | undefined => hostOf(vendor)?.service;
