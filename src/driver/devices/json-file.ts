import { inputError, revised } from "../../base/errors.ts";
import { findJsonFault, WrittenJson } from "../../base/json-text.ts";
import { checkLimit } from "../../base/limits.ts";
import { offsetOfPath, positionsIn } from "../../base/places.ts";

/** Several times what the most devices have. */
const MOST_VALUES = 250_000;

/** Parses JSON and hands the value to `check`. Each problem, of syntax or from `check`, gets its line. */
export function readJson<T>(text: string, check: (value: unknown) => T): T {
  const positionAt = positionsIn(text);
  let values = 0;
  const fault = findJsonFault(text, () => checkLimit("values in a device file", ++values, MOST_VALUES));
  if (fault !== undefined) throw inputError(fault.code, fault.message, positionAt(fault.offset));
  try {
    return check(JSON.parse(text));
  } catch (cause) {
    // The locating parser takes a few more kinds of space than JSON does.
    if (cause instanceof SyntaxError) throw inputError("invalid-json", "This is not valid JSON.");
    const root = new WrittenJson(text);
    throw revised(cause, (all) =>
      all.map((problem) => ({ ...problem, ...positionAt(offsetOfPath(root, problem.path ?? "", true)) })),
    );
  }
}
