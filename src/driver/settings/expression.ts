import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { quote } from "../../base/text.ts";
import { endOfExpression } from "./words.ts";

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
