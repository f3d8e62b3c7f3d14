// Checks of the objects that callers hand to the library.
import { inputError } from "./errors.ts";
import { didYouMean } from "./suggest.ts";
import { listed, quote, show } from "./text.ts";

export function checkText(what: string, value: unknown): asserts value is string {
  if (typeof value !== "string")
    throw inputError("invalid-argument", `${what} must be text, not ${show(value)}.`);
}

/** `Array.from` would take a number, or any object, for an empty list. */
export function checkList<List>(what: string, value: List): List {
  if (typeof value === "object" && value !== null && (Symbol.iterator in value || "length" in value))
    return value;
  throw inputError("invalid-argument", `${what} must be a list, not ${show(value)}.`);
}

/** Refuses a Map, a Promise and the like too, which would otherwise pass for an object with no members. */
export function checkObject(what: string, value: unknown): Readonly<Record<string, unknown>> {
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (kind === "Object") return value as Record<string, unknown>;
  const found = show(value) === "an object" ? `an instance of ${kind}` : show(value);
  const hint = kind === "Map" ? " Object.fromEntries makes one of a Map." : "";
  throw inputError("invalid-argument", `${what} must be a plain object, not ${found}.${hint}`);
}

/** @param hintFor A sentence, after a space, on where an unknown member belongs; empty if there is none. */
export function checkMembers(
  what: string,
  value: unknown,
  known: readonly string[],
  hintFor: (member: string) => string = () => "",
): void {
  const unknown = Object.keys(checkObject(what, value)).find((member) => !known.includes(member));
  if (unknown === undefined) return;
  const hint = hintFor(unknown) || didYouMean(unknown, known) || ` Known: ${listed(known)}.`;
  throw inputError("unknown-member", `${what} cannot have the member ${quote(unknown)}.${hint}`);
}

/** The options that are no data: `signal`, and callbacks. Null is as good as none. */
export function checkCallbacks<Options extends object>(
  options: Options,
  names: readonly (keyof Options & string)[],
): void {
  for (const name of names) {
    const value: unknown = options[name];
    if (value === undefined || value === null) continue;
    const isSignal = name === "signal";
    if (typeof (isSignal ? (value as AbortSignal).addEventListener : value) === "function") continue;
    const wanted = isSignal ? "an AbortSignal" : "a function";
    throw inputError("invalid-argument", `${name} must be ${wanted}, not ${show(value)}.`);
  }
}

/** The members of an object of text, less those that are undefined. */
export function textMembers(noun: string, value: unknown): Record<string, string> {
  const members = Object.entries(checkObject(`The ${noun}s`, value)).filter(([, text]) => text !== undefined);
  for (const [name, text] of members) {
    checkText(`The ${noun} ${quote(name)}`, text);
  }
  return Object.fromEntries(members) as Record<string, string>;
}
