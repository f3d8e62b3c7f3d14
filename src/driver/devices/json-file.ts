import { type JSONVisitor, printParseErrorCode, visit } from "jsonc-parser";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError, revised } from "../../base/errors.ts";
import { checkLimit } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { joinPath } from "../../base/validate.ts";

/** Far deeper than any device file, and shallow enough for a recursive parser. */
const DEEPEST = 64;
/** Several times what the most devices have. The place of each is kept. */
const MOST_VALUES = 250_000;

type Place = Pick<Diagnostic, "line" | "column">;

/** Parses JSON and hands the value to `check`. Each problem, of syntax or from `check`, gets its line. */
export function readJson<T>(text: string, check: (value: unknown) => T): T {
  const places = placesOfPaths(text);
  try {
    return check(JSON.parse(text));
  } catch (cause) {
    // The locating parser takes a few more kinds of space than JSON does.
    if (cause instanceof SyntaxError) throw inputError("invalid-json", "This is not valid JSON.");
    throw revised(cause, (all) => all.map((problem) => ({ ...problem, ...nearest(places, problem.path) })));
  }
}

/** A missing member has no place of its own, so it takes that of its object. */
function nearest(places: ReadonlyMap<string, Place>, path = ""): Place | undefined {
  return places.get(path) ?? places.get(path.replace(/\.?\w+$/, ""));
}

/** Checks the syntax, and refuses a repeated member, of which `JSON.parse` would keep the last without a word. */
function placesOfPaths(text: string): Map<string, Place> {
  const places = new Map<string, Place>();
  const at = (line: number, column: number): Place => ({ line: line + 1, column: column + 1 });
  const onValue: NonNullable<JSONVisitor["onArrayBegin"]> = (_offset, _length, line, column, path) => {
    checkLimit("values in a device file", places.size, MOST_VALUES);
    const steps = path();
    if (steps.length > DEEPEST) {
      throw inputError("limit-exceeded", `The JSON is nested more than ${DEEPEST} deep.`, at(line, column));
    }
    if (typeof steps.at(-1) !== "string") places.set(steps.reduce(joinPath, ""), at(line, column));
  };
  const visitor: JSONVisitor = {
    onObjectBegin: onValue,
    onArrayBegin: onValue,
    onLiteralValue: (_value, ...where) => onValue(...where),
    onObjectProperty(name, _offset, _length, line, column, parent) {
      const path = [...parent(), name].reduce(joinPath, "");
      if (places.has(path))
        throw inputError("repeated-member", `${quote(name)} is given twice.`, at(line, column));
      places.set(path, at(line, column));
    },
    onError(fault, offset, length, line, column) {
      const name = printParseErrorCode(fault);
      // A missing end or a trailing comma is at the last thing that was written.
      const before = text.slice(0, offset).trimEnd().split("\n");
      const isAfterFault = /^[\]}]?$/.test(text.slice(offset, offset + length));
      const place = isAfterFault ? at(before.length - 1, before.at(-1)?.length ?? 0) : at(line, column);
      const isAtEnd = offset + length >= text.trimEnd().length;
      if (isAtEnd && (length === 0 || /^(?:UnexpectedEnd|InvalidSymbol)/.test(name))) {
        throw inputError("truncated", "The JSON stops early: the file was cut short.", place);
      }
      const words = name.replace(/\B[A-Z]/g, " $&").toLowerCase();
      throw inputError("invalid-json", `This is not valid JSON: ${words}.`, place);
    },
  };
  visit(text, visitor, { disallowComments: true });
  return places;
}
