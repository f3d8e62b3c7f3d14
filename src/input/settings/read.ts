// Reads settings from arguments, a text or a real environment.
import { type Diagnostic, error, info, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { findExpression } from "../../driver/settings/value.ts";
import { splitLine } from "../../driver/settings/words.ts";
import { type ReadFile, readFile } from "./file.ts";
import { needsShellRules } from "./foreign.ts";
import { isVariableName, judgeName, type Vocabulary } from "./names.ts";
import type { Setting } from "./reading.ts";
import { ASSIGNMENT, isKnown, rangeOf, textOf } from "./value.ts";

export interface PastedSettings {
  /** Settings that have no place in a text, each as the runtime would receive it. They hold for every program. */
  readonly values: Readonly<Record<string, string>>;
  readonly diagnostics: readonly Diagnostic[];
  readonly read?: ReadFile | undefined;
}

/** Keeps a damaged environment from producing a finding for each of its entries. */
const MOST_ODD_NAMES = 20;

/** One environment, whose values are final, so that an expression in one is an error. */
class Given {
  readonly #vocabulary: Vocabulary;
  readonly #isArgument: boolean;
  readonly #settings = new Map<string, { value: string; findings: Diagnostic[] }>();
  readonly notes: Diagnostic[] = [];

  constructor(vocabulary: Vocabulary, isArgument: boolean) {
    this.#vocabulary = vocabulary;
    this.#isArgument = isArgument;
  }

  assign(name: string, value: string, given: readonly Diagnostic[] = []): void {
    if (!this.#vocabulary.known.includes(name)) {
      const hasRoom = this.notes.length < MOST_ODD_NAMES || this.#vocabulary.foreign?.includes(name);
      const finding = hasRoom && judgeName(name, this.#vocabulary, this.#isArgument);
      if (finding) this.notes.push(finding);
      return;
    }
    checkLimit(`bytes in ${name}`, new TextEncoder().encode(value).length, limits.variableBytes);
    const findings = [...given, findExpression(name, value) ?? []].flat();
    const earlier = this.#settings.get(name)?.value;
    const message = `${name} is set again, so its earlier value ${quote(earlier ?? "")} does not count.`;
    if (earlier !== undefined) findings.push(info("setting-overridden", message, { variable: name }));
    this.#settings.set(name, { value, findings });
  }

  /** What a file would leave open is taken as it is written. */
  take({ name, value, findings }: Setting, text: string): void {
    const { start, end } = rangeOf(value, { follows: false });
    const written = isKnown(value) ? textOf(value) : text.slice(start, end);
    if (isKnown(value) || findExpression(name, written)) {
      this.assign(
        name,
        written,
        findings.filter(({ code }) => code !== "quotes-may-stay"),
      );
      return;
    }
    const message = `${name} is set to the expression ${quote(written)}, which coremask does not run. Give the value that it stands for.`;
    this.notes.push(error("unexpanded-expression", message, { variable: name }));
  }

  finish(): PastedSettings {
    return {
      values: Object.fromEntries(Array.from(this.#settings, ([name, { value }]) => [name, value])),
      diagnostics: [...[...this.#settings.values()].flatMap(({ findings }) => findings), ...this.notes],
    };
  }
}

/** The name of a lone `NAME=value`, whose value the user's own shell has already unquoted. */
function verbatimName(argument: string, known: readonly string[]): string | undefined {
  const name = ASSIGNMENT.exec(argument)?.[1] ?? known.find((one) => argument.startsWith(`${one}=`));
  const isBlock = /\n[^\n=]*=/.test(argument);
  if (name === undefined || name === "Environment" || isBlock) return undefined;
  const line = splitLine(argument, 0);
  if (line.words[0]?.flaw === "unclosed-quote") return name;
  return needsShellRules(argument, name.length + 1, line) ? undefined : name;
}

function notAnAssignment(argument: string, known: readonly string[]): Error {
  const name = known.find((candidate) => argument.startsWith(candidate)) ?? known[0] ?? "NAME";
  const example = `${name}=${/^\d[\w,:; -]{0,40}$/.test(argument) ? argument : "value"}`;
  return inputError(
    "not-an-assignment",
    `${quote(argument)} is not an assignment. Write each setting as one argument, such as '${example}'.`,
  );
}

/**
 * Reads settings from a command's arguments. A plain `NAME=value` is taken verbatim.
 * @throws InputError for an argument that assigns nothing, or a value past the limit.
 */
export function readArguments(args: readonly string[], vocabulary: Vocabulary): PastedSettings {
  const given = new Given(vocabulary, true);
  for (const [index, argument] of args.entries()) {
    if (/^(?:export|env)$/.test(argument) && index + 1 < args.length) continue;
    const name = verbatimName(argument, vocabulary.known);
    if (name !== undefined) {
      given.assign(name, argument.slice(name.length + 1));
      continue;
    }
    const read = readFile(argument, vocabulary, undefined, true);
    if (read.statements === 0) throw notAnAssignment(argument, vocabulary.known);
    // One argument may hold a whole script, whose commands do not share their settings.
    if (args.length === 1 && read.launches.length > 1) return { values: {}, diagnostics: [], read };
    for (const setting of new Set(read.launches.flatMap(({ settings }) => settings)))
      given.take(setting, argument);
    given.notes.push(...read.notes.map(({ finding }) => finding));
  }
  return given.finish();
}

/**
 * Reads a script, a manifest, an env file, a pasted block or a NUL-separated environment.
 * Names that are not known are ignored, unless they are foreign or look like misspellings.
 * @param file Its name, which tells its kind.
 */
export function readSettingsText(text: string, vocabulary: Vocabulary, file?: string): PastedSettings {
  checkLimit("characters in a settings file", text.length, limits.fileBytes);
  if (/^.{0,2}(?:[^\0]\0){4}/s.test(text)) {
    throw inputError("not-text", "This text looks like UTF-16 or binary data. Save it as UTF-8.");
  }
  if (text.includes("\0")) return readDump(text, vocabulary);
  const diagnostics =
    text.trim() === "" ? [warning("empty-input", "The input is empty, so it sets nothing.")] : [];
  return { values: {}, diagnostics, read: readFile(text, vocabulary, file) };
}

/** Only variables can stand in a real environment. */
export const variablesOf = (vocabulary: Vocabulary): Vocabulary => ({
  ...vocabulary,
  known: vocabulary.known.filter(isVariableName),
  foreign: vocabulary.foreign?.filter(isVariableName) ?? [],
});

function readDump(dump: string, all: Vocabulary): PastedSettings {
  const vocabulary = variablesOf(all);
  const environment = splitEnvironment(dump);
  // A stray NUL in a file of lines would otherwise hide its settings inside another variable's value.
  const hidden = vocabulary.known.find(
    (name) => !Object.hasOwn(environment, name) && dump.includes(`${name}=`),
  );
  const { values, diagnostics } = readEnvironment(environment, vocabulary);
  if (hidden === undefined) return { values, diagnostics };
  const message = `This text has NUL characters, so it is read as an environment, and ${hidden} is only inside another entry.`;
  return {
    values,
    diagnostics: [...diagnostics, warning("unreadable-setting", message, { variable: hidden })],
  };
}

/** Picks the known settings from a real environment, with findings for misspelt names and expressions. */
export function readEnvironment(
  environment: Readonly<Record<string, string | undefined>>,
  vocabulary: Vocabulary,
): PastedSettings {
  const given = new Given(vocabulary, false);
  for (const [name, value] of Object.entries(environment)) if (value !== undefined) given.assign(name, value);
  return given.finish();
}

/** Splits NUL-separated `NAME=value` entries. Of two with one name the first wins, as with `getenv`. */
export function splitEnvironment(dump: string): Record<string, string> {
  const variables = new Map<string, string>();
  for (const entry of dump.replace(/^\ufeff/, "").split("\0")) {
    const equals = entry.indexOf("=");
    const name = entry.slice(0, equals);
    if (equals > 0 && !variables.has(name)) variables.set(name, entry.slice(equals + 1));
  }
  return Object.fromEntries(variables);
}
