// Changing settings where they stand in pasted text.
import type { Diagnostic, Span } from "../../base/diagnostic.ts";
import { InputError } from "../../base/errors.ts";
import type { Explainer } from "../../driver/explainer.ts";
import { isVariableName } from "../../input/settings/collector.ts";
import { quoteForShell } from "../../input/settings/write.ts";
import { fromText } from "./sources.ts";

type Values = Readonly<Record<string, string>>;

/** Where the last assignment of a setting has its value letter for letter. Undefined if escapes or variables are in the way. */
function findValue(text: string, name: string, value: string): Span | undefined {
  // A Kubernetes manifest has the value in a member of its own.
  const opening = new RegExp(`\\b${name}\\b["']?(?:[\\s,]*"?value"?:)?[\\s=:]*["']?`, "gi");
  const assignments = [...text.matchAll(opening)].reverse();
  const start = assignments
    .map((match) => match.index + match[0].length)
    .find((at) => text.startsWith(value, at));
  return start === undefined ? undefined : { start, end: start + value.length };
}

export function spanOfLine(text: string, line: number, column = 1): Span {
  const lines = text.split("\n");
  const start = lines.slice(0, line - 1).reduce((offset, { length }) => offset + length + 1, 0);
  const { length } = lines[line - 1] ?? "";
  return { start: start + (column <= length ? column - 1 : 0), end: start + length };
}

/** The part of the text that a finding is about. */
export function spanInText(
  text: string,
  values: Values,
  { variable, span, line, column }: Diagnostic,
): Span | undefined {
  const value = variable === undefined ? undefined : values[variable];
  const place = variable === undefined || value === undefined ? undefined : findValue(text, variable, value);
  if (place === undefined) return line === undefined ? undefined : spanOfLine(text, line, column);
  return span === undefined ? place : { start: place.start + span.start, end: place.start + span.end };
}

const asWord = (value: string): string => (/^[\w,:.%+-]+$/.test(value) ? value : quoteForShell(value));

/** Undefined if an edit has left text that is refused. */
function valuesIn(text: string, explainer: Explainer): Values | undefined {
  try {
    return fromText(text, explainer).values;
  } catch (cause) {
    if (cause instanceof InputError) return undefined;
    throw cause;
  }
}

/** In a script it is exported, and comes before the first command. */
function withAdded(text: string, name: string, value: string): string {
  const assignment = `${name}=${asWord(value)}`;
  const isList = text.split("\n").every((line) => /^(?:#(?!!).*|\w+=\S*)?$/.test(line.trim()));
  if (isList || !isVariableName(name)) return `${text.trimEnd()}\n${assignment}`.trimStart();
  return text.replace(/^(?:#.*\r?\n)*/, (comments) => `${comments}export ${assignment}\n`);
}

/** Takes out the assignment that holds, and its lines too if they have nothing else. */
function withRemoved(text: string, name: string, value: string): string {
  const place = findValue(text, name, value);
  const start = place ? text.lastIndexOf(name, place.start) : -1;
  if (place === undefined || start < 0) return text;
  const before = text.slice(0, start).replace(/(?:(?<!\S)(?:-e|--env)[ =]|\$env:)?["']?$/i, "");
  const after = text.slice(place.end).replace(/^["']?[ \t]*/, "");
  const lead = before.slice(before.lastIndexOf("\n") + 1);
  const isAlone = /^\s*(?:export|ENV|set|setenv|-|- name:)?\s*$/.test(lead) && /^(?:\r?\n|$)/.test(after);
  return isAlone
    ? before.slice(0, before.length - lead.length) + after.replace(/^\r?\n/, "")
    : before + after;
}

/**
 * The text with these settings changed, or removed where undefined. All else stays as it was typed, unless the
 * result would then be read otherwise: in that case the settings are written anew.
 */
export function withSettings(
  text: string,
  explainer: Explainer,
  changes: Readonly<Record<string, string | undefined>>,
): string {
  const { values } = fromText(text, explainer);
  const wanted = Object.entries({ ...values, ...changes }).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, value] as const],
  );
  let edited = text;
  for (const [name, value] of Object.entries(changes)) {
    const old = values[name];
    if (value === old) continue;
    const place = old === undefined ? undefined : findValue(edited, name, old);
    if (value === undefined) {
      // An earlier assignment holds once the last one is gone.
      for (
        let before = "", left = old;
        left !== undefined && before !== edited;
        left = valuesIn(edited, explainer)?.[name]
      ) {
        before = edited;
        edited = withRemoved(edited, name, left);
      }
    } else if (old === undefined) edited = withAdded(edited, name, value);
    else if (place === undefined) edited = `${edited.trimEnd()}\n${name}=${asWord(value)}`;
    else {
      const isQuoted = /["']/.test(edited[place.start - 1] ?? "");
      edited = edited.slice(0, place.start) + (isQuoted ? value : asWord(value)) + edited.slice(place.end);
    }
  }
  const [read, target] = [valuesIn(edited, explainer), Object.fromEntries(wanted)];
  if (read && explainer.settings.every((name) => read[name] === target[name])) return edited;
  return wanted.map(([name, value]) => `${name}=${asWord(value)}`).join("\n");
}
