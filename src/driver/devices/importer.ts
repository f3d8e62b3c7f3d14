import { checkText } from "../../base/arguments.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { deepFreeze } from "../../base/freeze.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import type { Device } from "../../model/device.ts";
import { type Line, listingLines } from "./listing.ts";

export interface ImportedDevices<D extends Device = Device> {
  /** In the order in which the runtime numbers them. Empty if the input holds no accelerator. */
  readonly devices: readonly D[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Reads the output of one of a vendor's tools. */
export interface Importer<D extends Device = Device> {
  /** For messages: "rocminfo output". */
  readonly format: string;
  /** Undefined if the lines are not in this format. Throws if they are, but are damaged. */
  read(lines: readonly Line[]): ImportedDevices<D> | undefined;
}

export function checkDeviceText(text: string): void {
  checkText("A device file's content", text);
  checkLimit("bytes in a device file", text.length, limits.fileBytes);
}

/** For a caller who names the format. */
export function importWith<D extends Device>(
  { format, read }: Importer<D>,
  text: string,
): ImportedDevices<D> {
  checkDeviceText(text);
  const imported = read(listingLines(text));
  if (imported === undefined) throw inputError("unknown-format", `This is not ${format}.`);
  return deepFreeze(imported);
}
