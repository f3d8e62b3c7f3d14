// The public functions that take a device or a hint. They check their arguments, which those that they call trust.

import { picklist } from "valibot";
import { validate } from "../../base/validate.ts";
import * as devices from "./device.ts";
import { type DeviceArgument, openclDevice } from "./devices/schema.ts";
import * as hints from "./hints.ts";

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
