import { array, literal, optional, strictObject, string, unknown } from "valibot";
import { inputError } from "../base/errors.ts";
import { isRecord, joinPath, validate } from "../base/validate.ts";
import type { Device } from "./device.ts";

export const SAVED_FORMAT = "coremask-devices";
const SAVED_VERSION = 1;

/** The contents of a saved device file. */
export interface SavedDevices {
  readonly format: typeof SAVED_FORMAT;
  readonly version: typeof SAVED_VERSION;
  readonly devices: readonly Device[];
}

/** Whether a value is meant as a saved file, right or wrong, and not as one device. */
export function looksSaved(value: unknown): value is Readonly<Record<string, unknown>> {
  return isRecord(value) && ("format" in value || "devices" in value);
}

/** Checks the envelope and returns its devices, which only their vendors can check. */
export function openSaved(value: Readonly<Record<string, unknown>>, path = ""): readonly unknown[] {
  const { format, version } = value;
  if (format === undefined) {
    const message = `A saved device file has "format": "${SAVED_FORMAT}". Write one with: coremask devices --save FILE`;
    throw inputError("missing-member", message, { path: joinPath(path, "format") });
  }
  // This comes first, since a newer file may have members that this release would call mistakes.
  if (format === SAVED_FORMAT && typeof version === "number" && version > SAVED_VERSION) {
    const message = `This file has version ${version}, and this release reads up to version ${SAVED_VERSION}. Upgrade coremask.`;
    throw inputError("unsupported-version", message, { path: joinPath(path, "version") });
  }
  const envelope = strictObject({
    $schema: optional(string()),
    format: literal(SAVED_FORMAT),
    version: literal(SAVED_VERSION),
    devices: array(unknown()),
  });
  return validate(envelope, value, path).devices;
}

export function savedText(devices: readonly Device[]): string {
  const saved: SavedDevices = { format: SAVED_FORMAT, version: SAVED_VERSION, devices };
  // Innermost lists of numbers stay on one line, so that per-array counts can be read and edited.
  const text = JSON.stringify(saved, null, 2).replace(/\[\n[\d,\s]+\]/g, (list) =>
    list.replace(/\s/g, "").replaceAll(",", ", "),
  );
  return `${text}\n`;
}
