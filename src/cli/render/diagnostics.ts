import type { Diagnostic, Severity, Span } from "../../base/diagnostic.ts";
import { placeOf } from "../../base/diagnostic.ts";
import { printable } from "../../base/text.ts";
import { isVariableName } from "../../input/settings/collector.ts";
import { quoteForShell } from "../../input/settings/write.ts";
import type { Terminal } from "../io.ts";
import { proseWidth, widthOf, wrap } from "./wrap.ts";

const INDENT = "  ";
const COLORS = { error: "red", warning: "yellow", info: "cyan" } as const satisfies Record<Severity, string>;

const keepStart = (text: string, room: number) =>
  text.length > room ? `${text.slice(0, room - 3)}...` : text;
const keepEnd = (text: string, room: number) => (text.length > room ? `...${text.slice(3 - room)}` : text);

/** The value around its span, in about `width` cells, and a line that points at the span. */
function excerpt(label: string, value: string, { start, end }: Span, width: number): [string, string] {
  const room = Math.max(24, width - label.length);
  const head = printable(value.slice(0, start));
  const marked = keepStart(printable(value.slice(start, end)), room - Math.min(head.length, 8) - 4);
  const tail = printable(value.slice(end));
  const spare = room - marked.length;
  const before = label + keepEnd(head, Math.max(4, spare >> 1, spare - tail.length));
  const after = keepStart(tail, Math.max(4, spare - (before.length - label.length)));
  return [before + marked + after, " ".repeat(widthOf(before)) + "^".repeat(Math.max(1, widthOf(marked)))];
}

function renderOne(terminal: Terminal, diagnostic: Diagnostic, value: string | undefined): string[] {
  const { severity, code, message, variable, span } = diagnostic;
  const { bold, dim, [COLORS[severity]]: color } = terminal.colors;
  const place = placeOf(diagnostic);
  const width = proseWidth(terminal, INDENT.length);
  const body = wrap(printable(message), width);
  if (value !== undefined && span !== undefined) {
    const [text, pointer] = excerpt(`${variable}=`, value, span, width - INDENT.length);
    body.push(INDENT + text, INDENT + color(pointer));
  }
  const heading = `${bold(color(severity))} ${dim(`[${code}]`)}${place && ` ${place}`}`;
  return [heading, ...body.map((line) => INDENT + line)];
}

/** Launch attributes and hints are arguments of calls, which no shell exports. */
const assignment = (name: string, value: string): string =>
  isVariableName(name) ? `export ${name}=${quoteForShell(value)}` : `${name}=${value}`;

const subjectOf = ({ variable, path, tenant, fix }: Diagnostic) =>
  JSON.stringify([variable, path, tenant, fix]);

/**
 * Findings for people, with an empty line between them. A fix that several share is printed once, after the last.
 * @param settings The values that spans point into, by variable.
 */
export function renderDiagnostics(
  terminal: Terminal,
  diagnostics: readonly Diagnostic[],
  settings: Readonly<Record<string, string>> = {},
): string[] {
  const lastWithFix = new Map(diagnostics.map((diagnostic, index) => [subjectOf(diagnostic), index]));
  return diagnostics.flatMap((diagnostic, index) => {
    const { variable, fix } = diagnostic;
    const value =
      variable !== undefined && Object.hasOwn(settings, variable) ? settings[variable] : undefined;
    const lines = renderOne(terminal, diagnostic, value);
    if (fix !== undefined && lastWithFix.get(subjectOf(diagnostic)) === index) {
      const text = variable === undefined ? fix : assignment(variable, fix);
      lines.push(`${INDENT}${terminal.colors.bold(terminal.colors.green("Fix:"))} ${printable(text)}`);
    }
    return index === 0 ? lines : ["", ...lines];
  });
}
