// Changing settings where they stand in pasted text.
import type { Diagnostic, Span } from "../base/diagnostic.ts";
import { InputError } from "../base/errors.ts";
import { quoteForShell } from "../settings/write.ts";
import type { Explainer } from "../vendors/explainer.ts";
import { fromText } from "./sources.ts";

type Values = Readonly<Record<string, string>>;

/** Where the last assignment of a setting has its value letter for letter. Undefined if escapes or variables are in the way. */
function findValue(text: string, name: string, value: string): Span | undefined {
  const assignments = [...text.matchAll(new RegExp(`\\b${name}\\b["']?[\\s=:]*["']?`, "gi"))].reverse();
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

function readsAs(text: string, explainer: Explainer, wanted: Values): boolean {
  try {
    const { values } = fromText(text, explainer);
    return explainer.settings.every((name) => values[name] === wanted[name]);
  } catch (cause) {
    if (cause instanceof InputError) return false;
    throw cause;
  }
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
    if (value === undefined || value === old) continue;
    const place = old === undefined ? undefined : findValue(edited, name, old);
    if (place === undefined) edited = `${edited.trimEnd()}\n${name}=${asWord(value)}`.trimStart();
    else {
      const isQuoted = /["']/.test(edited[place.start - 1] ?? "");
      edited = edited.slice(0, place.start) + (isQuoted ? value : asWord(value)) + edited.slice(place.end);
    }
  }
  if (readsAs(edited, explainer, Object.fromEntries(wanted))) return edited;
  return wanted.map(([name, value]) => `${name}=${asWord(value)}`).join("\n");
}
