// Reads a device's settings from each place where they can stand.
import { info, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { withoutColours } from "../../base/file-text.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import type { Explainer } from "../../driver/explainer.ts";
import {
  extractHexDump,
  hasHexDump,
  holdsHexDump,
  readHexDump,
  toHex,
} from "../../driver/settings/hex-dump.ts";
import { isVariableName } from "../../input/settings/collector.ts";
import {
  type PastedSettings,
  readArguments,
  readEnvironment,
  readSettingsText,
} from "../../input/settings/read.ts";
import { vendors } from "../../vendors/registry.ts";

type Values = Readonly<Record<string, string | undefined>>;

/** Each word takes a few hundred bytes to read, so dense text within the size limit could exhaust memory. */
const MOST_WORDS = 500_000;

function countWords(text: string): number {
  let count = 0;
  for (const word = /\w+/g; word.test(text); ) count++;
  return count;
}

function foreignTo({ settings }: Explainer): string[] {
  return vendors.flatMap(({ explainer }) => explainer.settings).filter((name) => !settings.includes(name));
}

function withDump(pasted: PastedSettings, setting: string, bytes: Uint8Array): PastedSettings {
  if (setting in pasted.values) {
    throw inputError(
      "bad-usage",
      `There is both a hex dump and ${setting}=. Give the bytes once, in one of these ways.`,
    );
  }
  return { ...pasted, values: { ...pasted.values, [setting]: toHex(bytes) } };
}

/** Whether an argument is a hex dump, or a word of one, for this device. */
export function isDumpArgument(argument: string, { dumpSetting }: Explainer): boolean {
  if (dumpSetting === undefined) return false;
  return (
    /^(?:[\da-f]{2})+$/i.test(argument) || (hasHexDump(argument) && !/^\w+=|^[^\s]+\.[a-z]+$/i.test(argument))
  );
}

/** `NAME=value` arguments, and the words of a hex dump. */
export function fromArguments(args: readonly string[], explainer: Explainer): PastedSettings {
  const words = args.filter((argument) => isDumpArgument(argument, explainer));
  const assignments = args.filter((argument) => !isDumpArgument(argument, explainer));
  const pasted = readArguments(assignments, explainer.settings, foreignTo(explainer));
  if (explainer.dumpSetting === undefined || words.length === 0) return pasted;
  // An argument with spaces is a whole line, which may end in a column of text.
  const dump = words.join(words.some((word) => /\s/.test(word)) ? "\n" : " ");
  return withDump(pasted, explainer.dumpSetting, readHexDump(dump));
}

/** A file or a pasted block, which may hold assignments, a hex dump or both. */
export function fromText(text: string, explainer: Explainer): PastedSettings {
  checkLimit("characters in a settings file", text.length, limits.fileBytes);
  checkLimit("words in a settings file", countWords(text), MOST_WORDS);
  // An environment's entries never passed through a terminal, so an escape in one is real.
  const plain = text.includes("\0") ? text : withoutColours(text);
  const pasted = fromPlainText(plain, explainer);
  if (plain === text) return pasted;
  const removed = info(
    "colours-removed",
    "A terminal's colour codes are removed here. A shell or docker --env-file would keep them in a name or a value.",
  );
  return { ...pasted, diagnostics: [...pasted.diagnostics, removed] };
}

function fromPlainText(text: string, explainer: Explainer): PastedSettings {
  const { settings, dumpSetting } = explainer;
  const read = (part: string) => readSettingsText(part, settings, foreignTo(explainer));
  if (dumpSetting === undefined) {
    const pasted = read(text);
    if (Object.keys(pasted.values).length > 0 || !holdsHexDump(text)) return pasted;
    const unread = warning(
      "unsupported-setting",
      "This looks like a hex dump, and none is read for this device.",
    );
    return { ...pasted, diagnostics: [...pasted.diagnostics, unread] };
  }
  const { bytes, rest } = extractHexDump(text);
  if (bytes === undefined) return read(text);

  const pasted = rest.trim() === "" ? { values: {}, diagnostics: [] } : read(rest);
  // The command or declaration above a dump may happen to use the same name.
  const diagnostics = pasted.diagnostics.filter(({ variable }) => variable !== dumpSetting);
  return withDump({ ...pasted, diagnostics }, dumpSetting, bytes);
}

/** Settings by name, as a program gives them. */
export function fromValues(values: Values, explainer: Explainer): PastedSettings {
  return readEnvironment(values, explainer.settings, foreignTo(explainer));
}

/** A process's real environment, where only variables count. */
export function fromEnvironment(environment: Values, explainer: Explainer): PastedSettings {
  const [known, foreign] = [explainer.settings, foreignTo(explainer)];
  return readEnvironment(environment, known.filter(isVariableName), foreign.filter(isVariableName));
}
