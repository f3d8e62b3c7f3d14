import { deviceArgument } from "../../../driver/devices/argument.ts";
import type { AscendDevice } from "../device.ts";
import { ascendCatalogue } from "./catalogue.ts";
import { ascendDeviceSchema } from "./schema.ts";

export function ascendDevice(device: unknown): AscendDevice {
  return deviceArgument(
    { vendor: "ascend", noun: "Ascend device", catalogue: ascendCatalogue, schema: ascendDeviceSchema },
    device,
  );
}
