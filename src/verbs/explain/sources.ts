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
import { kindOf } from "../../input/settings/kinds.ts";
import type { Vocabulary } from "../../input/settings/names.ts";
import {
  type PastedSettings,
  readArguments,
  readEnvironment,
  readSettingsText,
  variablesOf,
} from "../../input/settings/read.ts";
import { isKnown } from "../../input/settings/value.ts";
import { vendors } from "../../vendors/registry.ts";

type Values = Readonly<Record<string, string | undefined>>;

/** Each word takes a few hundred bytes to read, so dense text within the size limit could exhaust memory. */
const MOST_WORDS = 500_000;

function countWords(text: string): number {
  let count = 0;
  for (const word = /\w+/g; word.test(text); ) count++;
  return count;
}

export function vocabularyOf({ settings, lookalikes, daemon }: Explainer): Vocabulary {
  const foreign = vendors
    .flatMap(({ explainer }) => explainer.settings)
    .filter((name) => !settings.includes(name));
  return { known: settings, foreign, lookalikes, daemon };
}

const settingsIn = ({ read }: PastedSettings) => read?.launches.flatMap(({ settings }) => settings) ?? [];

function withDump(pasted: PastedSettings, setting: string, bytes: Uint8Array): PastedSettings {
  if (
    setting in pasted.values ||
    settingsIn(pasted).some(({ name, value }) => name === setting && isKnown(value))
  ) {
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
  const pasted = readArguments(assignments, vocabularyOf(explainer));
  if (explainer.dumpSetting === undefined || words.length === 0) return pasted;
  // An argument with spaces is a whole line, which may end in a column of text.
  const dump = words.join(words.some((word) => /\s/.test(word)) ? "\n" : " ");
  return withDump(pasted, explainer.dumpSetting, readHexDump(dump));
}

/** A file or a pasted block, which may hold assignments, a hex dump or both. */
export function fromText(text: string, explainer: Explainer, file?: string): PastedSettings {
  checkLimit("characters in a settings file", text.length, limits.fileBytes);
  checkLimit("words in a settings file", countWords(text), MOST_WORDS);
  // An environment's entries never passed through a terminal, so an escape in one is real.
  const plain = text.includes("\0") ? text : withoutColours(text);
  const pasted = withAnyDump(text, plain, explainer, file);
  if (plain === text) return pasted;
  const removed = info(
    "colours-removed",
    "A terminal's colour codes are removed here. A shell or docker --env-file would keep them in a name or a value.",
  );
  return { ...pasted, diagnostics: [...pasted.diagnostics, removed] };
}

function withAnyDump(text: string, plain: string, explainer: Explainer, file?: string): PastedSettings {
  const { dumpSetting } = explainer;
  const read = (part: string) => readSettingsText(part, vocabularyOf(explainer), file);
  if (kindOf(plain.replace(/^\ufeff/, ""), file) !== "pasted") return read(text);
  if (dumpSetting === undefined) {
    const pasted = read(text);
    if (Object.keys(pasted.values).length + settingsIn(pasted).length > 0 || !holdsHexDump(plain))
      return pasted;
    const unread = warning(
      "unsupported-setting",
      "This looks like a hex dump, and none is read for this device.",
    );
    return { ...pasted, diagnostics: [...pasted.diagnostics, unread] };
  }
  const { bytes, rest } = extractHexDump(plain);
  if (bytes === undefined) return read(text);
  if (rest.trim() === "") return withDump({ values: {}, diagnostics: [] }, dumpSetting, bytes);
  // Blanks take the dump's place, so that offsets still hold.
  const kept = rest.split("\n");
  const lines = text.split("\n").map((line, index) => (kept[index]?.trim() ? line : line.replace(/./g, " ")));
  return withDump(read(lines.join("\n")), dumpSetting, bytes);
}

/** Settings by name, as a program gives them. */
export function fromValues(values: Values, explainer: Explainer): PastedSettings {
  return readEnvironment(values, vocabularyOf(explainer));
}

/** A process's real environment, where only variables count. */
export function fromEnvironment(environment: Values, explainer: Explainer): PastedSettings {
  return readEnvironment(environment, variablesOf(vocabularyOf(explainer)));
}
