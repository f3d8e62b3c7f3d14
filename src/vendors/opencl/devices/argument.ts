import { deviceArgument } from "../../../driver/devices/argument.ts";
import type { Device } from "../../../model/device.ts";
import type { OpenClDevice } from "../device.ts";
import { openclCatalogue } from "./catalogue.ts";
import { openclDeviceSchema } from "./schema.ts";

/** A catalogue name such as `"adreno-740"`, or the description of an OpenCL device. */
export type DeviceArgument = string | Device | OpenClDevice;

export function openclDevice(device: unknown, path?: string): OpenClDevice {
  return deviceArgument(
    { vendor: "opencl", noun: "OpenCL device", catalogue: openclCatalogue, schema: openclDeviceSchema },
    device,
    path,
  );
}
