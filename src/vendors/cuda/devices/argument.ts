import { deviceArgument } from "../../../driver/devices/argument.ts";
import type { Device } from "../../../model/device.ts";
import type { CudaDevice } from "../device.ts";
import { cudaCatalogue } from "./catalogue.ts";
import { cudaDeviceSchema } from "./schema.ts";

/** A catalogue name such as `"h100"`, or the description of an NVIDIA GPU. */
export type DeviceArgument = string | Device | CudaDevice;

export function cudaDevice(device: DeviceArgument): CudaDevice {
  return deviceArgument(
    { vendor: "cuda", noun: "NVIDIA GPU", catalogue: cudaCatalogue, schema: cudaDeviceSchema },
    device,
  );
}
