// The public functions that take a device. They check their arguments, which those that they call trust.

import type { Diagnostic } from "../../base/diagnostic.ts";
import { deviceArgument } from "../../driver/devices/names.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { AmdDevice } from "./device.ts";
import { amdCatalogue } from "./devices/catalogue.ts";
import { amdDeviceSchema } from "./devices/schema.ts";
import * as checks from "./rules/check-mask.ts";
import * as globalCuMask from "./rules/global-cu-mask.ts";
import * as layout from "./rules/layout.ts";
import * as streamWords from "./rules/stream-words.ts";

/** A catalogue name such as `"mi300x"`, or the description of an AMD GPU. */
export type DeviceArgument = string | Device | AmdDevice;

export function amdDevice(device: unknown): AmdDevice {
  return deviceArgument(
    { vendor: "amd", noun: "AMD device", catalogue: amdCatalogue, schema: amdDeviceSchema },
    device,
  );
}

/** Findings about a CU mask on one GPU, however it is applied. Each `fix` is a repaired mask, in ranges. */
export function checkMask(device: DeviceArgument, mask: Mask): Diagnostic[] {
  return checks.checkMask(amdDevice(device), Mask.from(mask));
}

/** Where a CU mask that reached the driver lands, and what it is worth. `null` is no mask. */
export function layOutMask(device: DeviceArgument, mask: Mask | null): layout.MaskLayout {
  return layout.layOutMask(amdDevice(device), mask === null ? null : Mask.from(mask));
}

/** The die, engine, array and CU that each bit enables, in order of bits. */
export function bitPlaces(device: DeviceArgument): layout.BitPlace[] {
  return layout.bitPlaces(amdDevice(device));
}

/**
 * A CU mask as the two calls that mask one queue take it.
 * @throws InputError if the mask is empty, splits a WGP or names a CU that the GPU lacks.
 */
export function toStreamWords(device: DeviceArgument, mask: Mask): streamWords.StreamWords {
  return streamWords.toStreamWords(amdDevice(device), Mask.from(mask));
}

/**
 * The value of `ROC_GLOBAL_CU_MASK` that HIP reads back as exactly these CUs, with WGP mode at its default.
 * @throws InputError that says why, if there is none.
 */
export function formatGlobalCuMask(device: DeviceArgument, mask: Mask): string {
  return globalCuMask.formatGlobalCuMask(amdDevice(device), Mask.from(mask));
}
