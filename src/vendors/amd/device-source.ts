import { listingLines } from "../../device/listing.ts";
import type { DeviceSource } from "../vendor.ts";
import type { AmdDevice } from "./device.ts";
import { amdCatalogue, summarise } from "./devices/catalogue.ts";
import { importKfd } from "./devices/import-kfd.ts";
import { importRocminfo } from "./devices/import-rocminfo.ts";
import { amdDeviceSchema } from "./devices/schema.ts";

export const amdDevices: DeviceSource<AmdDevice> = {
  catalogue: amdCatalogue,
  summarise,
  schema: amdDeviceSchema,
  importFormats: ["a KFD properties file", "rocminfo output"],
  importText(text) {
    const lines = listingLines(text);
    return importRocminfo(lines) ?? importKfd(lines);
  },
};
