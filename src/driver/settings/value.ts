// What holds for the value of any vendor's variable.
import { checkText } from "../../base/arguments.ts";
import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { InputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { endOfExpression } from "./words.ts";

export function checkValue(variable: string, text: unknown): void {
  checkText(`The value of ${variable}`, text);
}

export function tooLongError(variable: string): Diagnostic {
  const message = `${variable} is longer than the limit of ${limits.variableBytes / 1024} KiB, so it was not read. Linux would not start a program with it.`;
  return error("limit-exceeded", message, { variable });
}

/** Runs a reader that throws on bad input, and gives its problems as findings about the setting. */
export function tryReading<Value>(
  variable: string,
  read: () => Value,
): { value?: Value; faults: Diagnostic[] } {
  try {
    return { value: read(), faults: [] };
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    return { faults: cause.diagnostics.map((problem) => ({ ...problem, variable })) };
  }
}

const EXPRESSION = /(\$[({]|\{\{|`)|\$(?:env:)?\w+|\$[@*#?!$]|%[A-Za-z_]\w*%/i;

/** An error for the first part of a value that a shell or a template was meant to replace. */
export function findExpression(variable: string, value: string): Diagnostic | undefined {
  const match = EXPRESSION.exec(value);
  if (match === null) return undefined;
  const start = match.index;
  const end = match[1] === undefined ? start + match[0].length : endOfExpression(value, start);
  return error(
    "unexpanded-expression",
    `${variable} holds the unexpanded shell expression ${quote(value.slice(start, end))}. ` +
      "Neither coremask nor the runtime expands it: give the value that it stands for.",
    { variable, span: { start, end } },
  );
}
