import { inputError } from "../../../base/errors.ts";
import { deepFreeze } from "../../../base/freeze.ts";
import { checkLimit, limits } from "../../../base/limits.ts";
import { show } from "../../../base/text.ts";
import { listingLines } from "../../../device/listing.ts";
import type { ImportedDevices } from "../../vendor.ts";
import type { AmdDevice } from "../device.ts";
import { importKfd as readKfd } from "./import-kfd.ts";
import { importRocminfo as readRocminfo } from "./import-rocminfo.ts";

function importAs(format: string, read: typeof readKfd, text: string): ImportedDevices<AmdDevice> {
  if (typeof text !== "string") throw inputError("invalid-argument", `Expected text, not ${show(text)}.`);
  checkLimit("bytes in a device file", text.length, limits.fileBytes);
  const imported = read(listingLines(text));
  if (imported === undefined) throw inputError("unknown-format", `This is not ${format}.`);
  return deepFreeze(imported);
}

/** The GPUs in one or more KFD `properties` files. */
export function importKfd(text: string): ImportedDevices<AmdDevice> {
  return importAs("a KFD properties file", readKfd, text);
}

/** The GPUs in the output of `rocminfo`. */
export function importRocminfo(text: string): ImportedDevices<AmdDevice> {
  return importAs("rocminfo output", readRocminfo, text);
}
