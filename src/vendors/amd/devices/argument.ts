import { deviceArgument } from "../../../driver/devices/argument.ts";
import type { Device } from "../../../model/device.ts";
import type { AmdDevice } from "../device.ts";
import { amdCatalogue } from "./catalogue.ts";
import { amdDeviceSchema } from "./schema.ts";

/** A catalogue name such as `"mi300x"`, or the description of an AMD GPU. */
export type DeviceArgument = string | Device | AmdDevice;

export function amdDevice(device: unknown): AmdDevice {
  return deviceArgument(
    { vendor: "amd", noun: "AMD device", catalogue: amdCatalogue, schema: amdDeviceSchema },
    device,
  );
}
