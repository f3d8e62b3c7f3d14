// Tells the settings of a device from their misspellings, other vendors' settings and unrelated names.
import { type Diagnostic, error, warning } from "../../base/diagnostic.ts";
import { closest } from "../../base/suggest.ts";
import { listedUpTo, quote } from "../../base/text.ts";
import { remembering } from "../../base/values.ts";
import type { Daemon } from "../../driver/explainer.ts";

/** The names that a reader looks for. */
export interface Vocabulary {
  /** Those that the device's vendor understands, the most usual first. */
  readonly known: readonly string[];
  /** Those that only other vendors understand. They are reported wherever they are set. */
  readonly foreign?: readonly string[];
  /** Real names that look like misspellings of known ones. */
  readonly lookalikes?: readonly string[] | undefined;
  readonly daemon?: Daemon | undefined;
}

/** Any other name is a member of a vendor's API, a resource or a daemon's command, which no environment sets. */
export const isVariableName = (name: string): boolean => !/[a-z]/.test(name);

/** A name such as `timeout` is also a command, an option and an ordinary word. */
export const isPlainWord = (name: string): boolean => /^[a-z]+$/.test(name);

const firstWord = (name: string): string => name.split("_", 1)[0] ?? "";

const closestKnown = /* @__PURE__ */ remembering<string | undefined>();

function intendedName(name: string, { known, lookalikes }: Vocabulary): string | undefined {
  const match =
    name.includes("/") || lookalikes?.includes(name)
      ? undefined
      : closestKnown(known, name, () => closest(name, known));
  // MY_HSA_CU_MASK and CUDA_VISIBLE_DEVICES_2 are a script's own variables.
  if (match === undefined || name.endsWith(`_${match}`) || name.startsWith(`${match}_`)) return undefined;
  // AMD_VISIBLE_DEVICES and TPU_VISIBLE_DEVICES are other programs' variables, not slips.
  const sameEnding =
    name.includes("_") && name.slice(firstWord(name).length) === match.slice(firstWord(match).length);
  return sameEnding && closest(firstWord(name), known.map(firstWord)) === undefined ? undefined : match;
}

/** Whether a text could give any finding about a setting. It is far quicker than parsing. */
export function mayHoldSettings(text: string, vocabulary: Vocabulary): boolean {
  const { known, foreign = [] } = vocabulary;
  if ([...known, ...foreign].some((name) => !isPlainWord(name) && text.includes(name))) return true;
  return [...new Set(text.match(/[\w-]{6,48}/g))].some(
    (word) => /_|[a-z][A-Z]/.test(word) && intendedName(word, vocabulary) !== undefined,
  );
}

const MOST_LISTED = 16;

/**
 * What to say about a name that is not known, if anything.
 * @param isArgument It was given on its own, so it was surely meant as a setting.
 */
export function judgeName(name: string, vocabulary: Vocabulary, isArgument: boolean): Diagnostic | undefined {
  const { known, foreign } = vocabulary;
  if (foreign?.includes(name)) {
    const message = `${name} is for another vendor's devices, so it has no effect on this one.`;
    return warning("unsupported-setting", message);
  }
  const intended = intendedName(name, vocabulary);
  if (intended !== undefined) {
    // A script may well have a TIMEOUT of its own.
    const mayBeUnrelated = !isArgument && isVariableName(name) && !isVariableName(intended);
    const reason = intended.toLowerCase() === name.toLowerCase() ? ": letter case matters" : "";
    const message = `Nothing reads ${quote(name)}${reason}. Did you mean "${intended}"?`;
    return (mayBeUnrelated ? warning : error)("unknown-setting", message);
  }
  if (!isArgument) return undefined;
  const names = known.length > 0 ? ` It knows ${listedUpTo(MOST_LISTED, known, String)}.` : "";
  const message = `coremask leaves out ${quote(name)}, which it does not know for this device.${names}`;
  return warning("unrelated-setting", message);
}
