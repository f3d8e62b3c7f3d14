// Findings for a text that launches several commands. The result itself describes the last.
import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { quote } from "../../base/text.ts";
import type { PastedCommand } from "../../input/settings/read.ts";

type Values = PastedCommand["values"];

/** Both the reader of pasted text and the vendor notice an unexpanded expression. The reader knows its line. */
export function withoutKnown(explained: readonly Diagnostic[], pasted: readonly Diagnostic[]): Diagnostic[] {
  return explained.filter(
    ({ code, variable }) => !pasted.some((other) => other.code === code && other.variable === variable),
  );
}

const withLine = (diagnostic: Diagnostic, { line, lines }: PastedCommand): Diagnostic => ({
  ...diagnostic,
  line: lines[diagnostic.variable ?? ""] ?? line,
});

/** A span would point into the last command's value, so the message quotes the right one instead. */
function aboutOther({ span: _span, ...diagnostic }: Diagnostic, { line, values }: PastedCommand): Diagnostic {
  const { variable = "" } = diagnostic;
  const value = values[variable];
  const setting = value === undefined ? "" : `, with ${variable}=${quote(value)}`;
  return { ...diagnostic, message: `For the command on line ${line}${setting}: ${diagnostic.message}` };
}

/**
 * The findings of the last command, then the errors and warnings that only others have, each with its line.
 * @param explained The vendor's findings for the last command.
 */
export function findingsOfCommands(
  commands: readonly PastedCommand[],
  explained: readonly Diagnostic[],
  explain: (values: Values) => readonly Diagnostic[],
): Diagnostic[] {
  const last = commands.at(-1) as PastedCommand;
  const own = explained.map((diagnostic) => (diagnostic.variable ? withLine(diagnostic, last) : diagnostic));
  const identity = ({ code, message, line, variable, gpu }: Diagnostic) =>
    JSON.stringify([code, message, variable && line, variable, gpu]);
  const seen = new Set(own.map(identity));
  const others = commands.slice(0, -1).flatMap((command) =>
    explain(command.values)
      .filter(({ severity, code }) => severity !== "info" && code !== "unexpanded-expression")
      .map((diagnostic) => withLine(diagnostic, command))
      .filter((diagnostic) => seen.size < seen.add(identity(diagnostic)).size)
      .map((diagnostic) => aboutOther(diagnostic, command)),
  );
  const message =
    `This text has ${commands.length} commands or services with settings of their own. The figures are for the ` +
    "last, which is on this line; errors and warnings are listed for all.";
  return [info("several-commands", message, { line: last.line }), ...others, ...own];
}
