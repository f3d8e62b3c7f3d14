import { looseObject, picklist } from "valibot";
import { checkText } from "../base/arguments.ts";
import { type Diagnostic, warning } from "../base/diagnostic.ts";
import { InputError, inputError } from "../base/errors.ts";
import { withoutColours } from "../base/file-text.ts";
import { checkInteger, checkLimit, limits } from "../base/limits.ts";
import { counted, listed, quote, show } from "../base/text.ts";
import { isRecord, joinPath, validate } from "../base/validate.ts";
import { deepFreeze } from "../base/values.ts";
import { checkDeviceText, type ImportedDevices, listingLines } from "../driver/devices/importer.ts";
import { readJson } from "../driver/devices/json-file.ts";
import { deviceNamed, unknownName } from "../driver/devices/names.ts";
import type { Vendor } from "../driver/vendor.ts";
import { type CatalogueEntry, type Device, withoutIdentity } from "../model/device.ts";
import { looksSaved, openSaved, SAVED_FORMAT, type SavedDevices, savedText } from "../model/saved-devices.ts";
import { vendorOf, vendors } from "./registry.ts";

/** A shell prompt may start with a bracket too, so one alone does not mean JSON. */
const JSON_START = /^\s*(?:\{|\[\s*[{\]])/;

const catalogues = new Map<Vendor, readonly CatalogueEntry[]>();

function catalogueOf(vendor: Vendor): readonly CatalogueEntry[] {
  const entries = catalogues.get(vendor) ?? deepFreeze(vendor.devices.catalogue());
  catalogues.set(vendor, entries);
  return entries;
}

/** Every device that can be asked for by name. */
export function catalogue(): CatalogueEntry[] {
  return vendors.flatMap(catalogueOf);
}

/** Builds no more of the catalogue than it must, which shortens the command's start. */
function exactlyNamed(name: string): Device | undefined {
  for (const vendor of vendors) {
    const entry = catalogueOf(vendor).find(({ device }) => device.name === name);
    if (entry !== undefined) return entry.device;
  }
  return undefined;
}

/** The catalogue's device of that name, if there is one. Case, spaces, dashes and the brand are ignored. */
export function lookUpDevice(name: string): Device | undefined {
  return exactlyNamed(name) ?? deviceNamed(name, catalogue());
}

/** The catalogue's device of that name. An unknown name is an `InputError` that suggests the nearest. */
export function findDevice(name: string): Device {
  checkText("A device's name", name);
  const device = lookUpDevice(name);
  if (device !== undefined) return device;
  throw unknownDevice(name, `There is no device ${quote(name)} in the catalogue.`);
}

/** Peak bytes a second. Imports and older files have no figure, and take that of their catalogue entry. */
export function bandwidthOf(device: Device): number | undefined {
  if (device.memoryBytesPerSecond !== undefined) return device.memoryBytesPerSecond;
  const known = lookUpDevice(device.name);
  return known?.vendor === device.vendor && known.units === device.units
    ? known.memoryBytesPerSecond
    : undefined;
}

/** An `unknown-device` error that goes on to suggest a name. */
export function unknownDevice(name: string, problem: string): InputError {
  // People also name a card by one of its traits, such as gfx942.
  const alike = catalogue().filter(({ device }) => Object.values(device).includes(name.trim().toLowerCase()));
  if (alike.length > 0) {
    const names = alike.map(({ device }) => device.name);
    return inputError("unknown-device", `${problem} Name the model: ${listed(names, "or")}.`);
  }
  return unknownName(name, catalogue(), problem, " For the names, run: coremask devices --catalogue");
}

/** A frozen copy of a description, checked by its vendor's rules. The catalogue's own need neither. */
export function checkDevice(value: unknown, path = ""): Device {
  const own = [...catalogues.values()].flat().find(({ device }) => device === value);
  if (own !== undefined) return own.device;
  const tagged = validate(looseObject({ vendor: picklist(vendors.map(({ id }) => id)) }), value, path);
  return deepFreeze(validate(vendorOf(tagged).devices.schema(), value, path));
}

/** Reports the problems of all the devices at once. */
function checkDevices(values: readonly unknown[], path: string): readonly Device[] {
  checkLimit("devices", values.length, limits.devices);
  const problems: Diagnostic[] = [];
  const devices = Array.from(values).flatMap((value, index) => {
    try {
      return [checkDevice(value, joinPath(path, index))];
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      problems.push(...cause.diagnostics);
      return [];
    }
  });
  const [first, ...others] = problems;
  if (first !== undefined) throw new InputError([first, ...others]);
  return Object.freeze(devices);
}

/** The devices of a saved file, a list or one description. */
function describedDevices(value: unknown, path = ""): readonly Device[] {
  if (Array.isArray(value)) return checkDevices(value, path);
  if (looksSaved(value)) return checkDevices(openSaved(value, path), joinPath(path, "devices"));
  if (isRecord(value)) return Object.freeze([checkDevice(value, path)]);
  const message = `Expected a device's name or description, not ${show(value)}.`;
  throw inputError("wrong-type", message, { path: path || undefined });
}

/** The text of a device file, which `importDevices` reads back. */
export function saveDevices(devices: Device | readonly Device[]): string {
  return savedText(describedDevices(devices, Array.isArray(devices) ? "devices" : ""));
}

const importers = () => vendors.flatMap(({ devices }) => devices.importers);

/** Reads a saved file, a description in JSON, or the output of a vendor's tool. */
export function importDevices(text: string): ImportedDevices {
  checkDeviceText(text);
  if (text.trim() === "") throw inputError("empty-file", `The file is empty. ${formatsHint()}`);
  const plain = withoutColours(text);
  if (JSON_START.test(plain)) return importJson(plain);
  const lines = listingLines(text);
  for (const { read } of importers()) {
    const imported = read(lines);
    if (imported !== undefined) return deepFreeze(imported);
  }
  if (plain.includes(`"${SAVED_FORMAT}"`)) return importJson(withoutSurroundings(plain));
  throw inputError("unknown-format", `This is not a description of devices. ${formatsHint()}`);
}

/** Drops a prompt, a title or a Markdown fence around a saved file, and keeps the line numbers. */
function withoutSurroundings(text: string): string {
  const start = Math.max(0, text.search(/^[ \t]*\{/m));
  return text.slice(0, start).replace(/[^\n]+/g, "") + text.slice(start).replace(/^```/m, "");
}

function importJson(text: string): ImportedDevices {
  const devices = readJson(text.replace(/^\ufeff/, ""), (value) => describedDevices(value));
  const diagnostics =
    devices.length > 0 ? [] : [warning("no-gpu", "This holds no GPU: its list of devices is empty.")];
  return deepFreeze({ devices, diagnostics });
}

function formatsHint(): string {
  const formats = [
    "a saved device file (JSON)",
    ...importers()
      .map(({ format }) => format)
      .sort(),
  ];
  return `Expected ${listed(formats, "or")}.`;
}

/**
 * The GPUs of one host, all of one vendor.
 * @param count Repeats a single device, or takes the first of several.
 * @param path The place of `device` in a larger document, for messages.
 */
export function resolveDevices(
  device: string | Device | readonly Device[] | SavedDevices,
  count?: number,
  path = "",
): readonly Device[] {
  const given = typeof device === "string" ? [findDevice(device)] : describedDevices(device, path);
  const details = { path: path || undefined };
  const [first] = given;
  if (first === undefined) throw inputError("no-gpu", "The list of devices is empty.", details);

  if (typeof count === "number") checkLimit("devices", count, limits.devices);
  const wanted =
    count === undefined ? given.length : checkInteger("The number of GPUs", count, 1, limits.devices);
  // A repeated UUID, address or node would make the choice of a GPU by it ambiguous.
  if (given.length === 1) return Object.freeze([first, ...Array(wanted - 1).fill(withoutIdentity(first))]);
  if (wanted > given.length) {
    const message = `${counted(wanted, "GPU")} were asked for, but the description has ${given.length}.`;
    throw inputError("too-few-gpus", message, details);
  }
  const devices = given.slice(0, wanted);
  const ids = [...new Set(devices.map(({ vendor }) => vendor))];
  if (ids.length > 1) {
    throw inputError(
      "mixed-vendors",
      `The devices must be of one vendor, but these are of ${listed(ids)}.`,
      details,
    );
  }
  return Object.freeze(devices);
}
