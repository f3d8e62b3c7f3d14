// What `JSON.parse` does not tell: where a fault or a value stands, and that a member is repeated. It keeps no tree.
import { createScanner, printParseErrorCode, visit } from "jsonc-parser";
import { inputError } from "./errors.ts";
import { positionsIn, type Written } from "./places.ts";
import { quote } from "./text.ts";

/** Far deeper than any of our files, and shallow enough for a recursive parser. */
export const DEEPEST_NESTING = 64;
export const TOO_DEEP = `Values are nested more than ${DEEPEST_NESTING} deep.`;

export const givenTwice = (name: string): string => `${quote(name)} is given twice. Keep one.`;

export interface JsonFault {
  readonly code: "truncated" | "invalid-json";
  readonly message: string;
  readonly offset: number;
}

/** @param isInside Whether a list or object is open. What follows the last bracket is no sign of a cut. */
function faultOf(text: string, name: string, offset: number, length: number, isInside: boolean): JsonFault {
  // A missing end or a trailing comma is at the last thing that was written.
  const isAfterFault = /^[\]}]?$/.test(text.slice(offset, offset + length));
  const place = isAfterFault ? text.slice(0, offset).trimEnd().length : offset;
  const isAtEnd = offset + length >= text.trimEnd().length;
  if (isAtEnd && (length === 0 || (isInside && /^(?:UnexpectedEnd|InvalidSymbol)/.test(name))))
    return { code: "truncated", message: "The JSON stops early: the file was cut short.", offset: place };
  const words = name.replace(/\B[A-Z]/g, " $&").toLowerCase();
  return { code: "invalid-json", message: `This is not valid JSON: ${words}.`, offset: place };
}

/**
 * The first fault of syntax, if there is one.
 * @throws InputError if a member is repeated before that, or values are nested too deep.
 */
export function findJsonFault(text: string, onValue: () => void = () => {}): JsonFault | undefined {
  const positionAt = positionsIn(text);
  /** For each list or object that is open, the names that it has so far. */
  const open: Set<string>[] = [];
  const onBegin = (offset: number): void => {
    if (open.length > DEEPEST_NESTING) throw inputError("limit-exceeded", TOO_DEEP, positionAt(offset));
    onValue();
    open.push(new Set());
  };
  const onEnd = (): void => void open.pop();
  let fault: JsonFault | undefined;
  try {
    visit(
      text,
      {
        onObjectBegin: onBegin,
        onArrayBegin: onBegin,
        onObjectEnd: onEnd,
        onArrayEnd: onEnd,
        onLiteralValue: onValue,
        onObjectProperty(name, offset) {
          if (open.at(-1)?.has(name))
            throw inputError("repeated-member", givenTwice(name), positionAt(offset));
          open.at(-1)?.add(name);
        },
        onError(code, offset, length) {
          fault = faultOf(text, printParseErrorCode(code), offset, length, open.length > 0);
          throw fault;
        },
      },
      { disallowComments: true },
    );
  } catch (cause) {
    if (cause !== fault) throw cause;
  }
  return fault;
}

/** A value in valid JSON. Its parts are looked for when they are first asked for. */
export class WrittenJson implements Written {
  readonly offset: number;
  readonly #text: string;
  #starts: readonly number[] | undefined;
  #members: ReturnType<Written["members"]> | undefined;
  readonly #items = new Map<number, Written>();

  constructor(text: string, offset = text.search(/\S/)) {
    this.#text = text;
    this.offset = offset;
  }

  item(index: number): Written | undefined {
    const start = this.#text[this.offset] === "[" ? this.#partStarts()[index] : undefined;
    if (start !== undefined && !this.#items.has(index))
      this.#items.set(index, new WrittenJson(this.#text, start));
    return this.#items.get(index);
  }

  members(): ReturnType<Written["members"]> {
    const starts = this.#text[this.offset] === "{" ? this.#partStarts() : [];
    this.#members ??= Array.from({ length: starts.length / 2 }, (_, index) => {
      const [offset = 0, valueStart = 0] = starts.slice(2 * index, 2 * index + 2);
      const name: string = JSON.parse(this.#text.slice(offset, this.#text.lastIndexOf(":", valueStart)));
      return { name, offset, value: new WrittenJson(this.#text, valueStart) };
    });
    return this.#members;
  }

  /** Of each item, or of each name and each value. */
  #partStarts(): readonly number[] {
    if (this.#starts !== undefined) return this.#starts;
    const scanner = createScanner(this.#text, true);
    const starts: number[] = [];
    scanner.setPosition(this.offset + 1);
    for (let depth = 0; depth >= 0; ) {
      scanner.scan();
      const first = this.#text.charAt(scanner.getTokenOffset());
      if ("]}".includes(first)) depth--;
      else if (depth === 0 && !",:".includes(first)) starts.push(scanner.getTokenOffset());
      if (first === "[" || first === "{") depth++;
    }
    this.#starts = starts;
    return starts;
  }
}
