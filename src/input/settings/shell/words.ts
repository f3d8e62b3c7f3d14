// Expands a shell's words as far as the script itself tells.
import type { ArithmeticExpression, ParameterExpansionPart, ParsedScript, WordPart } from "unbash";
import { withDefault } from "../interpolate.ts";
import type { Variable, Variables } from "../reading.ts";
import { decoded, type Escape, type Source, slice } from "../source.ts";
import { computed, isKnown, matchesIn, type Piece, referredTo, textOf, type Value } from "../value.ts";
import { asShellWord } from "../write.ts";

/** A word, or the body of a here-document. */
interface Written {
  readonly pos: number;
  readonly end: number;
  readonly text: string;
  readonly value?: string;
  readonly parts?: readonly WordPart[] | undefined;
}

export interface Scope {
  readonly source: Source;
  readonly variables: Variables;
  /** Follows the commands of a `$(…)`. */
  substitute(script: () => ParsedScript | undefined): void;
}

const bare: Escape = (text) => (text === "" ? text : asShellWord(text));
const inDouble: Escape = (text) => text.replace(/["\\$`]/g, "\\$&");
const inSingle: Escape = (text) => text.replaceAll("'", "'\\''");
export const inHereDocument: Escape = (text) => text.replace(/[\\$`]/g, "\\$&");

/** A longer list is not followed item by item. */
export const MOST_ITEMS = 64;

const OPERATORS: Readonly<Record<string, (a: number, b: number) => number>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => Math.trunc(a / b),
  "%": (a, b) => a % b,
};

/** An unknown item, or a pattern of files, may be any number of them. */
const countedItems = (variable: Variable | undefined) =>
  variable?.items?.every((item) => isKnown(item) && !/[*?[]/.test(textOf(item))) ? variable.items : undefined;

/** A whole number, the variable of that name if it holds one, or the length of an array. Otherwise NaN. */
function numberIn(text: string, variables: Variables): number {
  const array = /^\$\{#(\w+)\[[@*]\]\}$/.exec(text)?.[1];
  if (array !== undefined) return countedItems(variables.get(array))?.length ?? Number.NaN;
  const own = variables.get(text.trim().replace(/^\$\{(\w+)\}$|^\$/, "$1"));
  const digits = own === undefined ? text : textOf(own.value);
  return /^-?(?:0|[1-9]\d{0,14})$/.test(digits) ? Number(digits) : Number.NaN;
}

function calculate(node: ArithmeticExpression | undefined, variables: Variables, depth = 0): number {
  if (depth > MOST_ITEMS) return Number.NaN;
  const inner = (child: ArithmeticExpression) => calculate(child, variables, depth + 1);
  if (node?.type === "ArithmeticWord") return numberIn(node.value, variables);
  if (node?.type === "ArithmeticGroup") return inner(node.expression);
  if (node?.type !== "ArithmeticBinary") return Number.NaN;
  return OPERATORS[node.operator]?.(inner(node.left), inner(node.right)) ?? Number.NaN;
}

/** The numbers of `{0..3}` or `$(seq 0 3)`. */
function sequence(raw: Source, variables: Variables): Value[] {
  const [, first = "1", last = ""] =
    /^\{(\d+)\.\.(\d+)\}$/.exec(raw.text) ?? /^\$\(seq (?:(\S+) )?(\S+)\)$/.exec(raw.text) ?? [];
  return numbers(raw, numberIn(first, variables), numberIn(last, variables));
}

function numbers(raw: Source, from: number, to: number): Value[] {
  const length = to - from + 1;
  if (!(length > 0 && length <= MOST_ITEMS)) return [computed(raw)];
  return Array.from({ length }, (_, index) => computed(raw, String(from + index)));
}

const COUNTING =
  /^for ?\(\( ?(\w+) ?= ?([$\w{}]+) ?; ?\$?\1 ?<(=?) ?([$\w{}#[\]@]+) ?; ?(?:\1\+\+|\+\+\1) ?\)\)/;

/** The variable and the numbers of a loop that starts as `for ((i = 0; i < 4; i++))` does. */
export function counting(head: Source, variables: Variables): [name: string, items: Value[]] | undefined {
  const [, name, first = "", orEqual, end = ""] = COUNTING.exec(head.text) ?? [];
  const last = numberIn(end, variables) - (orEqual ? 0 : 1);
  return name === undefined ? undefined : [name, numbers(head, numberIn(first, variables), last)];
}

/** The key that a subscript such as `"$name"` gives. */
const keyIn = (subscript: string, variables: Variables): string =>
  subscript
    .replace(/["']/g, "")
    .replace(/\$\{?(\w+)\}?/g, (whole, name) => knownText(variables.get(name)?.value) ?? whole);

function expandParameter(part: ParameterExpansionPart, raw: Source, scope: Scope, write: Escape): Value[] {
  const { parameter, prefix, index, operation } = part;
  const variable = scope.variables.get(parameter);
  const items = index?.text === "@" && operation === undefined ? countedItems(variable) : undefined;
  if (items && prefix === "#") return [computed(raw, String(items.length))];
  if (items && prefix === "!") return items.map((_, at) => computed(raw, variable?.keys?.[at] ?? String(at)));
  if (prefix !== undefined || (operation !== undefined && (operation.type !== "Default" || index)))
    return [computed(raw)];
  if (operation?.type === "Default") {
    const word = () => expandWord(operation.operand, scope, write);
    return [withDefault(raw, variable?.value, operation.operator, word)];
  }
  if (index === undefined) return [referredTo(raw, variable?.value)];
  if (index.text === "@" && variable?.items) return variable.items.map((item) => referredTo(raw, item));
  const at =
    variable?.keys?.indexOf(keyIn(index.text, scope.variables)) ?? numberIn(index.text, scope.variables);
  return [referredTo(raw, variable?.items?.[at])];
}

/** What a part expands to: one value, or several for a list. */
function expandPart(part: WordPart, scope: Scope, write: Escape): Value[] {
  const { source, variables } = scope;
  const whole = slice(source, part.pos, part.end);
  const raw = decoded(whole, whole.text, write);
  switch (part.type) {
    case "Literal":
      return [[decoded(whole, part.value, write, true)]];
    case "SingleQuoted":
      return [[decoded(slice(whole, 1, 1 + part.value.length), part.value, inSingle)]];
    case "AnsiCQuoted":
      return [
        [
          decoded(
            slice(whole, 2, whole.text.length - 1),
            part.value,
            (text) => text.replace(/['\\]/g, "\\$&"),
            true,
          ),
        ],
      ];
    case "DoubleQuoted":
    case "LocaleString":
      if (part.parts.length === 0)
        return [[decoded(slice(source, part.end - 1, part.end - 1), "", inDouble)]];
      return expandParts(part.parts, scope, inDouble, false);
    case "SimpleExpansion": {
      const variable = variables.get(part.text.slice(1));
      if (part.text === "$@" && variable?.items) return variable.items.map((item) => referredTo(raw, item));
      return [referredTo(raw, variable?.value)];
    }
    case "ParameterExpansion":
      return expandParameter(part, raw, scope, write);
    case "ArithmeticExpansion": {
      const result = calculate(part.expression, variables);
      return [computed(raw, Number.isSafeInteger(result) ? String(result) : undefined)];
    }
    case "CommandExpansion":
    case "ProcessSubstitution":
      scope.substitute(() => part.script);
      return sequence(raw, variables);
    case "BraceExpansion":
      return sequence(raw, variables);
    default:
      return [[raw]];
  }
}

function expandParts(parts: readonly WordPart[], scope: Scope, write: Escape, splits: boolean): Value[] {
  const fields: Piece[][] = [];
  for (const part of parts) {
    const values = expandPart(part, scope, write);
    const isSplit = splits && (part.type === "SimpleExpansion" || part.type === "ParameterExpansion");
    // A list in the middle of a word multiplies it, which is not followed.
    const isProduct = values.length > 1 && parts.length > 1 && !part.text.includes("@");
    const items = isProduct ? [computed(slice(scope.source, part.pos, part.end))] : values;
    for (const [index, item] of (isSplit
      ? items.flatMap((value) => (/^\S+$/.test(textOf(value)) ? [value] : matchesIn(value, /\S+/g)))
      : items
    ).entries()) {
      if (index > 0 || fields.length === 0) fields.push([]);
      fields.at(-1)?.push(...item);
    }
  }
  return fields;
}

const literal = ({ pos, end, text, value = text }: Written, { source }: Scope, write: Escape): Value => [
  decoded(slice(source, pos, end), value, write, true),
];

/** A word where the shell does not split it, as in an assignment. */
export function expandWord(word: Written, scope: Scope, write = bare): Value {
  if (!word.parts?.length) return literal(word, scope, write);
  const [only, ...others] = expandParts(word.parts, scope, write, false);
  return only && others.length === 0
    ? only
    : computed(decoded(slice(scope.source, word.pos, word.end), word.text, write));
}

/** The arguments that a word turns into. */
export function expandFields(word: Written, scope: Scope): Value[] {
  return word.parts?.length ? expandParts(word.parts, scope, bare, true) : [literal(word, scope, bare)];
}

/** The text of a word that the script fixes, or else undefined. */
export const knownText = (value: Value | undefined): string | undefined =>
  value !== undefined && isKnown(value) ? textOf(value) : undefined;
