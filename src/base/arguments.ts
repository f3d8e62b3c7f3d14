// Checks of the objects that callers hand to the library.
import { boolean, type GenericSchema, type InferInput, is } from "valibot";
import { inputError, invalidArgument } from "./errors.ts";
import { didYouMean } from "./suggest.ts";
import { listed, quote, show } from "./text.ts";

function refuse(what: string, wanted: string, value: unknown): never {
  throw invalidArgument(`${what} must be ${wanted}, not ${show(value)}.`);
}

/** @param wanted What the schema takes, in words that follow "must be". */
export function checkArgument<S extends GenericSchema>(
  what: string,
  value: unknown,
  schema: S,
  wanted: string,
): InferInput<S> {
  return is(schema, value) ? value : refuse(what, wanted, value);
}

export const checkFlag = (what: string, value: unknown): boolean =>
  checkArgument(what, value, boolean(), "true or false");

export const checkChoice = <Choice extends string>(
  what: string,
  value: unknown,
  choices: readonly Choice[],
): Choice =>
  choices.includes(value as Choice)
    ? (value as Choice)
    : refuse(what, listed(choices.map(quote), "or"), value);

// This check and the next use no schema, which keeps valibot out of a page that only uses masks.
export function checkText(what: string, value: unknown): asserts value is string {
  if (typeof value !== "string") refuse(what, "text", value);
}

/** `Array.from` would take a number, or any object, for an empty list. */
export function checkList<List>(what: string, value: List): List {
  if (typeof value === "object" && value !== null && (Symbol.iterator in value || "length" in value))
    return value;
  return refuse(what, "a list", value);
}

/** Refuses a Map, a Promise and the like too, which would otherwise pass for an object with no members. */
export function checkObject(what: string, value: unknown): Readonly<Record<string, unknown>> {
  const kind = classOf(value);
  if (kind === "Object") return value as Record<string, unknown>;
  const found = show(value) === "an object" ? `an instance of ${kind}` : show(value);
  const hint = kind === "Map" ? " Object.fromEntries makes one of a Map." : "";
  throw invalidArgument(`${what} must be a plain object, not ${found}.${hint}`);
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
    refuse(name, isSignal ? "an AbortSignal" : "a function", value);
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

/** The built-in class, such as `Map` or `Object`, also of a value from another realm. */
export function classOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}
