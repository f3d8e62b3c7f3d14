import { inputError } from "../base/errors.ts";
import { listed, quote } from "../base/text.ts";
import type { Vendor } from "../driver/vendor.ts";
import type { Control, ControlScope } from "../model/control.ts";
import type { Device } from "../model/device.ts";
import type { AmdQueueControls } from "./amd/backend/masks.ts";
import { amdVendor } from "./amd/vendor.ts";
import type { AscendQueueControls } from "./ascend/backend/controls.ts";
import { ascendVendor } from "./ascend/vendor.ts";
import type { CudaQueueControls } from "./cuda/backend/controls.ts";
import { cudaVendor } from "./cuda/vendor.ts";
import type { OpenClQueueControls } from "./opencl/backend/controls.ts";
import { openclVendor } from "./opencl/vendor.ts";

export const vendors: readonly Vendor[] = [amdVendor, cudaVendor, ascendVendor, openclVendor];

export function vendorOf(device: Pick<Device, "vendor">): Vendor {
  const vendor = vendors.find(({ id }) => id === device.vendor);
  if (vendor !== undefined) return vendor;
  const known = listed(vendors.map(({ id }) => id));
  throw inputError("unknown-vendor", `There is no vendor ${quote(device.vendor)}. Known: ${known}.`);
}

/** Every vendor's controls for one scope, each once. */
export function controlsFor(scope: ControlScope): Control[] {
  const all = vendors.flatMap((vendor) => vendor.controls()).filter(({ scopes }) => scopes.includes(scope));
  return [...new Map(all.map((control) => [control.name, control])).values()];
}

/** What `createQueue` and `update` take, by the backend's name. A device may support fewer, and change fewer still. */
export interface BackendControls {
  readonly cuda: CudaQueueControls;
  readonly hip: AmdQueueControls;
  readonly hsa: AmdQueueControls;
  readonly ascend: AscendQueueControls;
  readonly opencl: OpenClQueueControls;
}

/** For a device whose vendor is known only at run time. */
export type AnyVendorControls = BackendControls[keyof BackendControls];
