import { warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { splitLine } from "../../driver/settings/words.ts";
import { Collector, isVariableName, type PastedCommand, type PastedSettings } from "./collector.ts";
import { needsShellRules, readStatements } from "./statements.ts";

export type { PastedCommand, PastedSettings };

const withUnixLines = (text: string): string => text.replace(/\r\n?/g, "\n");

/** Turns offsets into line numbers. */
function lineFinder(text: string): (offset: number) => number {
  const breaks: number[] = [];
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) breaks.push(at);
  return (offset) => {
    let [low, high] = [0, breaks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((breaks[middle] as number) < offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}

/** The name of a lone `NAME=value`, whose value the user's own shell has already unquoted. */
function verbatimName(argument: string): string | undefined {
  const name = /^([A-Za-z_][\w.-]*)=/.exec(argument)?.[1];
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
 * @param known The names that the device's vendor understands, the most usual first.
 * @param foreign The names that only other vendors understand.
 * @throws InputError for an argument that assigns nothing, or a value past the limit.
 */
export function readArguments(
  args: readonly string[],
  known: readonly string[],
  foreign: readonly string[] = [],
): PastedSettings {
  const collector = new Collector({ known, foreign }, true);
  for (const [index, argument] of args.entries()) {
    if (/^(?:export|env)$/.test(argument) && index + 1 < args.length) continue;
    const before = collector.statements;
    const name = verbatimName(argument);
    if (name === undefined) readStatements(withUnixLines(argument), collector);
    else {
      collector.assign(name, argument.slice(name.length + 1), 0);
      collector.endStatement("", 0);
    }
    if (collector.statements === before) throw notAnAssignment(argument, known);
  }
  // One argument may hold a whole script, whose commands do not share their settings.
  const [only] = args;
  if (only !== undefined && args.length === 1 && collector.scopes.finish().length > 1)
    return collector.finish(lineFinder(withUnixLines(only)));
  return collector.finish();
}

/**
 * Reads settings from an env file, part of a script, a pasted block or a NUL-separated environment.
 * Variables that are not in `known` are ignored, unless they are `foreign` or look like misspellings.
 */
export function readSettingsText(
  text: string,
  known: readonly string[],
  foreign: readonly string[] = [],
): PastedSettings {
  checkLimit("characters in a settings file", text.length, limits.fileBytes);
  if (/^.{0,2}(?:[^\0]\0){4}/s.test(text)) {
    throw inputError("not-text", "This text looks like UTF-16 or binary data. Save it as UTF-8.");
  }
  if (text.trim() === "")
    return { values: {}, diagnostics: [warning("empty-input", "The input is empty, so it sets nothing.")] };
  if (text.includes("\0"))
    return readDump(text, known.filter(isVariableName), foreign.filter(isVariableName));
  const lines = withUnixLines(text);
  const collector = new Collector({ known, foreign }, false);
  readStatements(lines, collector);
  return collector.finish(lineFinder(lines));
}

function readDump(dump: string, known: readonly string[], foreign: readonly string[]): PastedSettings {
  const environment = splitEnvironment(dump);
  // A stray NUL in a file of lines would otherwise hide its settings inside another variable's value.
  const hidden = known.find((name) => !Object.hasOwn(environment, name) && dump.includes(`${name}=`));
  const { values, diagnostics } = readEnvironment(environment, known, foreign);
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
  known: readonly string[],
  foreign: readonly string[] = [],
): PastedSettings {
  const collector = new Collector({ known, foreign }, false);
  for (const [name, value] of Object.entries(environment)) {
    if (value !== undefined) collector.assign(name, value, 0);
  }
  return collector.finish();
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
