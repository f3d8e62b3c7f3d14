import { checkText } from "../../base/arguments.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { withoutColours } from "../../base/file-text.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { deepFreeze } from "../../base/values.ts";
import type { Device } from "../../model/device.ts";

export interface Line {
  /** Counted from 1. */
  readonly number: number;
  /** Trimmed, with single spaces between words. */
  readonly text: string;
  /** The same with its tabs, if it has any. They divide the cells that a spreadsheet copies. */
  readonly tabbed?: string | undefined;
}

const MOST_CELLS = 1000;
const INVISIBLE = /[\p{Cc}\p{Cf}]/gu;
/** What Markdown adds to a pasted listing: a quotation mark before a line, a backslash after it. */
const MARKUP = /^[> ]+|\\$/g;

const tidied = (raw: string): string =>
  withoutColours(raw).replace(/\s+/g, " ").replace(INVISIBLE, "").trim().replace(MARKUP, "").trim();

/** The non-empty lines of a tool's output, without what terminals, editors and web pages add to them. */
export function listingLines(listing: string): Line[] {
  const lines: Line[] = [];
  listing.split(/\r\r\n|\r\n|\r|\n/).forEach((raw, index) => {
    if (raw === "") return;
    const text = tidied(raw);
    const tabbed = raw.includes("\t") ? raw.split("\t", MOST_CELLS).map(tidied).join("\t") : undefined;
    if (text !== "") lines.push({ number: index + 1, text, tabbed });
  });
  return lines;
}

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
