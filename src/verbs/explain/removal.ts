// Taking an assignment out of a text, so that what is around it still means the same.
import type { Edit } from "../../base/diagnostic.ts";
import type { Setting } from "../../input/settings/reading.ts";
import { rangeOf } from "../../input/settings/value.ts";

const LEAD = /(?:(?<!\S)(?:-e|-x|--env)[ =]|\$env:|os\.environ\[)?["']?$/i;
const ALONE = /^\s*(?:export|ENV|set|setenv|declare -x|Environment=|-|- name:|- \{ ?"?name"?:)?\s*$/;

const BETWEEN = /^[\s"'\]=:,>|-]*(?:"?value"?:[\s"'>|-]*)?$/;
const COMMAND_START = /(?<=(?:^|[;&|({)]|\b(?:then|do|else))[ \t]*)(?:(?:export|declare -x)[ \t]+)?$/;
const COMMAND_END = /^(?:[;)#]|&&|\|\||\r?\n|$)/;

const codeLines = (text: string): string[] =>
  text.split("\n").flatMap((line) => (/^\s*(?:#|$)/.test(line) ? [] : line.replace(/\s#.*/, "").trimEnd()));
const indentOf = (line: string): number => line.search(/\S|$/);

/** What must stand for a line that is all of its block, as neither a shell nor a YAML mapping may be left with none. */
function filler(before: string, line: string, after: string): string | undefined {
  const [above = "", below = ""] = [codeLines(before).at(-1), codeLines(after)[0]];
  const indent = line.slice(0, indentOf(line));
  if (/(?:\b(?:then|do|else)|[{(])$/.test(above) && /^\s*(?:(?:fi|done|else|elif)\b|[})])/.test(below))
    return /^\s*(?:export|declare|\w+=)/.test(line) ? `${indent}:` : undefined;
  const isItem = /^\s*-/.test(line);
  const hasSibling = indentOf(below) >= indent.length && (!isItem || /^\s*-/.test(below)) && below !== "";
  if (!/^\s*(?:- )?[\w"'.-]+:(?: &\S+)?$/.test(above) || hasSibling || indentOf(above) > indent.length)
    return undefined;
  return isItem ? `${indent}  []` : indentOf(above) < indent.length ? `${indent}{}` : undefined;
}

/** Takes out its lines too, if they have nothing else. Undefined if that cannot be done safely. */
export function removal(text: string, { name, value }: Setting): Edit[] | undefined {
  const place = rangeOf(value, { follows: false });
  const at = text.lastIndexOf(name, place.start);
  if (at < 0 || !BETWEEN.test(text.slice(at + name.length, place.start).slice(0, 400))) return undefined;
  const lineStart = text.lastIndexOf("\n", at) + 1;
  const lead = text.slice(lineStart, at).replace(LEAD, "");
  const end = place.end + (/^["']?(?: ?\}(?=\r?$)|,)?[ \t]*/m.exec(text.slice(place.end))?.[0].length ?? 0);
  const [before, after] = [text.slice(0, lineStart), text.slice(end)];
  const lineEnd = /^(?:\\?\r?\n|$)/.exec(after)?.[0];
  const cut = (start: number, stop: number, put = ""): Edit[] => [{ start, end: stop, text: put }];

  const continued = /[ \t]*\\\r?\n$/.exec(before.slice(-200))?.[0];
  if (continued !== undefined && lead.trim() === "" && lineEnd?.startsWith("\\") === false) {
    const start = lineStart - continued.length;
    return ALONE.test(text.slice(text.lastIndexOf("\n", start - 1) + 1, start)) ? undefined : cut(start, end);
  }
  const isCommented = after.startsWith("#");
  if (
    ALONE.test(lead) &&
    (isCommented || (lineEnd !== undefined && (!lineEnd.startsWith("\\") || lead.trim() === "")))
  ) {
    const put = filler(before, text.slice(lineStart, end), after);
    if (put !== undefined) return cut(lineStart, end, isCommented ? `${put} ` : put);
    return isCommented ? cut(lineStart + indentOf(lead), end) : cut(lineStart, end + (lineEnd?.length ?? 0));
  }
  const command = lead.length === at - lineStart && COMMAND_END.test(after) ? COMMAND_START.exec(lead) : null;
  if (command === null) return cut(lineStart + lead.length, end);
  return cut(lineStart + command.index, end, /^[;)\r\n]|^$/.test(after) ? ":" : ": ");
}
