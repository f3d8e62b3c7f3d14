// The public functions that take a device or a hint. They check their arguments, which those that they call trust.
import { picklist } from "valibot";
import { validate } from "../../base/validate.ts";
import { deviceArgument } from "../../device/argument.ts";
import type { Device } from "../../device/device.ts";
import * as devices from "./device.ts";
import { openclCatalogue } from "./devices/catalogue.ts";
import { openclDeviceSchema } from "./devices/schema.ts";
import * as hints from "./rules/hints.ts";

/** A catalogue name such as `"adreno-740"`, or the description of an OpenCL device. */
export type DeviceArgument = string | Device | devices.OpenClDevice;

export function openclDevice(device: unknown, path?: string): devices.OpenClDevice {
  return deviceArgument(
    { vendor: "opencl", noun: "OpenCL device", catalogue: openclCatalogue, schema: openclDeviceSchema },
    device,
    path,
  );
}

const checkedHint = (hint: hints.HintName) => validate(picklist(hints.HINT_NAMES), hint, "hint");
const checkedLevel = (level: hints.Level) => validate(picklist(hints.LEVELS), level, "level");

/** Undefined if the description does not say. */
export function supportsHint(device: DeviceArgument, hint: hints.HintName): boolean | undefined {
  return devices.supportsHint(openclDevice(device), checkedHint(hint));
}

/** Where the clock is expected while only contexts of this level are busy; null without a clock table. */
export function clockRange(device: DeviceArgument, level: hints.Level): devices.ClockRange | null {
  return devices.clockRange(openclDevice(device), checkedLevel(level));
}

/** The number that C passes for a level, such as the second argument of `clSetPerfHintQCOM`. */
export function hintValue(hint: hints.HintName, level: hints.Level): number {
  return hints.hintValue(checkedHint(hint), checkedLevel(level));
}
