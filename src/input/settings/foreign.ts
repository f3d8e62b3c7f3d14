// Single statements that set a variable in PowerShell, cmd.exe, Python or an env file.
import { type Diagnostic, error, info } from "../../base/diagnostic.ts";
import { quote } from "../../base/text.ts";
import { endOfLine, matchAt, OPENING_QUOTE, type SplitLine, splitLine } from "../../driver/settings/words.ts";
import { interpolate, unquote } from "./interpolate.ts";
import { isVariableName } from "./names.ts";
import type { Variables } from "./reading.ts";
import { goesOnAsCommand, spacesAroundEquals } from "./shell/slips.ts";
import { decoded, type Source, slice, UNKNOWN } from "./source.ts";
import { computed, type Value } from "./value.ts";

export interface Statement {
  readonly name: string;
  readonly end: number;
  /** Absent if the variable is removed. */
  readonly value?: (variables: Variables) => Value;
  readonly findings?: readonly Diagnostic[];
  /** A shell would not export it. */
  readonly isBare?: boolean;
  /** It may be in a branch, so it does not rule out an earlier value. */
  readonly isConditional?: boolean;
}

const POWERSHELL_ASSIGNMENT = /\$\{?env:(\w+)\}?[ \t]*=[ \t]*/iy;
const POWERSHELL_REMOVAL = /Remove-Item[ \t]+(?:-Path[ \t]+)?Env:\\?(\w+)[^;\n]*;?/iy;
const SINGLE_QUOTED = /['‘’‚‛]([^'‘’‚‛]*(?:['‘’‚‛]{2}[^'‘’‚‛]*)*)['‘’‚‛][ \t]*(?:;|(?=[\n#])|$)/y;
const DOUBLE_QUOTED = /["“”„]([^"“”„`\n]*(?:(?:`.|["“”„]{2})[^"“”„`\n]*)*)["“”„][ \t]*(?:;|(?=[\n#])|$)/y;
// A digit after a semicolon is more of a mask, not the next statement.
const UNQUOTED = /([^;#\n]*(?:;[ \t]*\d[^;#\n]*)*);?/y;

const inPowerShell = (text: string): string => text.replace(/['‘’‚‛]/g, "$&$&");

export function readPowerShell(source: Source, at: number): Statement | undefined {
  const { text } = source;
  const removal = matchAt(POWERSHELL_REMOVAL, text, at);
  if (removal) return { name: removal[1] ?? "", end: at + removal[0].length };
  const [head, name] = matchAt(POWERSHELL_ASSIGNMENT, text, at) ?? [];
  if (head === undefined || name === undefined) return undefined;
  const start = at + head.length;
  const single = matchAt(SINGLE_QUOTED, text, start);
  const [quoted, inner = ""] = single ?? matchAt(DOUBLE_QUOTED, text, start) ?? [];
  if (quoted !== undefined) {
    const raw = slice(source, start + 1, start + 1 + inner.length);
    const piece = single
      ? decoded(raw, inner.replace(/['‘’‚‛](.)/g, "$1"), inPowerShell)
      : decoded(raw, inner.replace(/["“”„`](.)/g, "$1"), (meant) => meant.replace(/["“”„`$]/g, "`$&"));
    return {
      name,
      end: start + quoted.length,
      value: () => (single || !inner.includes("$") ? [piece] : computed(piece)),
    };
  }
  const [whole = "", written = ""] = matchAt(UNQUOTED, text, start) ?? [];
  const [value, end] = [written.trimEnd(), start + whole.length];
  const piece = decoded(
    slice(source, start, start + value.length),
    value,
    (meant) => `'${inPowerShell(meant)}'`,
  );
  if (value.toLowerCase() === "$null") return { name, end };
  if (/^\d+$|[$(]/.test(value))
    return { name, end, value: () => (/^\d+$/.test(value) ? [piece] : computed(piece)) };
  const message =
    `PowerShell evaluates ${quote(value)} as code, so ${name} would not get this text. ` +
    "Put the whole value in one pair of quotes.";
  return {
    name,
    end,
    value: () => [piece],
    findings: [error("unquoted-value", message, { variable: name, fix: value })],
  };
}

const CMD_QUOTED = /(@?set[ \t]+"([A-Za-z_]\w*)=)([^"\n]*)"[ \t]*&*/iy;
const CMD_PLAIN = /(@?set[ \t]+([A-Za-z_]\w*)=)([^&\n]*)(&*)/iy;

export function readCmd(source: Source, at: number): Statement | undefined {
  const [whole, head = "", name, written = "", chained] =
    matchAt(CMD_QUOTED, source.text, at) ?? matchAt(CMD_PLAIN, source.text, at) ?? [];
  if (whole === undefined || name === undefined) return undefined;
  // cmd.exe keeps the space before an &. Spaces that end a line are more likely left by pasting.
  const text = chained === "" ? written.trimEnd() : written;
  const [start, end] = [at + head.length, at + whole.length];
  if (text === "") return { name, end };
  const piece = decoded(slice(source, start, start + text.length), text, (meant) =>
    /["&|<>^%\n]/.test(meant) ? undefined : meant,
  );
  const value = () => (/%[\w~]|!\w+!|\$/.test(text) ? computed(piece) : [piece]);
  const fix = /^["'](.*)["'] *$/.exec(text)?.[1];
  const message = `cmd.exe keeps the quotes as part of ${name}. Write set "${name}=value" instead.`;
  return {
    name,
    end,
    value,
    findings: fix === undefined ? [] : [error("quotes-in-value", message, { variable: name, fix })],
  };
}

/** The text from `start` to a comment or the end of the line. */
function restOfLine(source: Source, start: number): Source {
  const line = source.text.slice(start, endOfLine(source.text, start));
  const comment = line.search(/\s#/);
  return slice(source, start, start + line.slice(0, comment < 0 ? undefined : comment).trimEnd().length);
}

/** An assignment to `os.environ`, or a line of a dictionary. */
const PYTHON_NAME =
  /os\.environ(?:\[|\.setdefault\()["'](\w+)["'](?:\][ \t]*=(?!=)|,)[ \t]*|["'](\w+)["'][ \t]*:[ \t]*/y;
const PYTHON_LITERAL = /([ru]|f(?![^\n]*\{))?(?:"([^"\n]*)"|'([^'\n]*)')[ \t]*(?:[;,)]|(?=[\n#}]|$))/iy;
const QUOTED_ASSIGNMENT = /(["'])([A-Za-z_]\w*)=([^"'\n]*)\1,?(?=[ \t]*$)/my;

const inString = (text: string): string => text.replace(/["'\\]/g, "\\$&").replaceAll("\n", "\\n");

export function readPython(source: Source, at: number): Statement | undefined {
  const string = (start: number, text: string) => () => [
    decoded(slice(source, start, start + text.length), text, inString),
  ];
  const [item, , key, own = ""] = matchAt(QUOTED_ASSIGNMENT, source.text, at) ?? [];
  if (item !== undefined && key !== undefined)
    return { name: key, end: at + item.length, value: string(at + key.length + 2, own) };
  const [head, assigned, name = assigned] = matchAt(PYTHON_NAME, source.text, at) ?? [];
  if (head === undefined || name === undefined) return undefined;
  const start = at + head.length;
  const [literal, prefix = "", double, text = double ?? ""] =
    matchAt(PYTHON_LITERAL, source.text, start) ?? [];
  if (literal !== undefined)
    return {
      name,
      end: start + literal.length,
      isConditional: true,
      value: string(start + prefix.length + 1, text),
    };
  const code = restOfLine(source, start);
  const number = /^\d+(?=,?$)/.exec(code.text)?.[0];
  const value = number
    ? string(start, number)
    : () => computed(decoded(code, code.text, (meant) => `"${inString(meant)}"`));
  return { name, end: start + code.text.length, isConditional: true, value };
}

const PLAIN = /([A-Za-z_][\w.-]*)([ \t]*)=([ \t]*)/y;

/** Whether a line that starts with `NAME=` needs a shell's rules, or gives its value as it stands. */
export function needsShellRules(text: string, valueStart: number, { words }: SplitLine): boolean {
  return matchAt(OPENING_QUOTE, text, valueStart) !== null || goesOnAsCommand(words);
}

/**
 * A line of an env file, whose value keeps its `;` and its spaces.
 * @param write How a new value goes there without quotes around it.
 */
export function readPlain(
  source: Source,
  at: number,
  write: (text: string) => string | undefined,
  isInShell: boolean,
): Statement | undefined {
  const { text } = source;
  const [head, name, before, after = ""] = matchAt(PLAIN, text, at) ?? [];
  if (head === undefined || name === undefined) return undefined;
  const start = at + head.length;
  const line = splitLine(text, at);
  const isSpaced = Boolean(before) || (after !== "" && start < line.end && !goesOnAsCommand(line.words));
  const rest = restOfLine(source, isSpaced ? start : start - after.length);
  const end = endOfLine(text, at);
  const isQuoted = /^(?:"[^"$`]*"|'[^']*')$/.test(rest.text);
  const isShell =
    isInShell ||
    line.end > end ||
    /^\(|\$\(|`/.test(rest.text) ||
    (!isQuoted && needsShellRules(text, start, line));
  if (isShell && !isSpaced) return undefined;
  const value = (variables: Variables) =>
    isQuoted
      ? unquote(
          rest,
          (inner) => [inner],
          (meant) => (/[$`\n]/.test(meant) ? undefined : meant.replace(/["\\]/g, "\\$&")),
        )
      : interpolate(decoded(rest, rest.text, write), variables);
  const message =
    `The quotes around ${name} are removed here, as a shell does. ` +
    "docker --env-file, and a list under Compose's environment, keep them as part of the value.";
  const note =
    isQuoted && isVariableName(name) && !rest.text.includes(UNKNOWN)
      ? [info("quotes-may-stay", message, { variable: name })]
      : [];
  return { name, end, value, isBare: true, findings: isSpaced ? [spacesAroundEquals(name, false)] : note };
}
