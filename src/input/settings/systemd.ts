// A systemd unit, or a drop-in for one.

import { error, warning } from "../../base/diagnostic.ts";
import { indexAt } from "../../base/places.ts";
import { interpolate, unquote } from "./interpolate.ts";
import { type Launch, type Reading, type Surroundings, settingsIn, type Variables } from "./reading.ts";
import { keepLimits } from "./shell/daemon.ts";
import { startProgram } from "./shell/launch.ts";
import { MORE_OF_A_VALUE } from "./shell/slips.ts";
import { decoded, type Source, slice, startOf, UNKNOWN } from "./source.ts";
import { placeOfValue, sliceValue, splitAssignment, textOf, type Value } from "./value.ts";
import { escapeForSystemd } from "./write.ts";

const CONTINUATION = /\\[ \t]*\n(?:[ \t]*[#;].*\n){0,999}/g;
const DIRECTIVE = /^[ \t]*(Environment|UnsetEnvironment|Exec(?:Start\w*|Reload|Stop\w*))[ \t]*=(.*)/gm;
const WORD = /(?:"(?:[^"\\]|\\.){0,4096}"|'[^']*'|\\.|[^\s"'\\]+|\S){1,999}/g;

/** A specifier such as `%i` is filled in when the unit starts. */
function wordsOf(line: Source, expand: (text: Source) => Value): Value[] {
  const specified = line.text.replace(/%[%A-Za-z]/g, (found) => (found === "%%" ? "%\0" : UNKNOWN.repeat(2)));
  const plain = decoded({ ...line, text: specified }, specified.replaceAll("\0", ""), (text) => text);
  return Array.from(plain.text.matchAll(WORD), ({ 0: word, index }) =>
    unquote(slice(plain, index, index + word.length), expand, escapeForSystemd),
  );
}

export function readUnit(unit: Source, reading: Reading, around: Surroundings): void {
  const source = { ...unit, text: unit.text.replace(CONTINUATION, (gap) => " ".repeat(gap.length)) };
  // A part of a unit may have no heading.
  const headings = [{ index: 0, 1: "Service" }, ...source.text.matchAll(/^[ \t]*\[([\w-]+)\]/gm)];
  const starts = headings.map(({ index }) => index);
  const directives = Array.from(
    source.text.matchAll(DIRECTIVE),
    ({ 0: whole, 1: key, 2: rest = "", index }) => ({
      key,
      index,
      section: headings[indexAt(starts, index)]?.[1] ?? "",
      line: slice(source, index + whole.length - rest.length, index + whole.length),
    }),
  );
  const all = (wanted: RegExp) => directives.filter(({ key = "" }) => wanted.test(key));
  // The variables hold for every command, wherever they stand. `$` is plain text in them.
  const variables: Variables = new Map();
  const remove = (name: string, at: number, change?: string) => {
    reading.replace(variables.get(name), at, change);
    reading.understand(name, at);
    variables.delete(name);
  };
  for (const { line, section } of all(/^Environment$/)) {
    if (line.text.trim() === "") for (const name of variables.keys()) remove(name, startOf(line), "is unset");
    const words = wordsOf(line, (text) => [text]);
    for (const [index, word] of words.entries()) {
      const [name, value] = splitAssignment(word) ?? [];
      if (name === undefined || value === undefined) continue;
      if (/^(?:Unit|Install)$/.test(section)) {
        const message = `${name} does not reach the program, because systemd ignores Environment= under [${section}]. Move it to [Service].`;
        reading.assign(name, value, "children", [
          warning("setting-never-arrives", message, { variable: name }),
        ]);
        continue;
      }
      remove(name, placeOfValue(value));
      const message = `systemd cuts ${name} at the unquoted space, and ignores what follows. Put the whole assignment in quotes.`;
      const isCut = MORE_OF_A_VALUE.test(textOf(words[index + 1] ?? []));
      variables.set(
        name,
        reading.assign(
          name,
          value,
          "children",
          isCut ? [error("shell-cuts-value", message, { variable: name })] : [],
        ),
      );
    }
  }
  for (const { line } of all(/^Unset/))
    for (const word of wordsOf(line, (text) => [text])) remove(textOf(word), placeOfValue(word), "is unset");

  const first = all(/^(?:Environment|ExecStart)$/).at(-1)?.index;
  const add: Launch["add"] = (name, value) =>
    first === undefined
      ? undefined
      : source.edit(first, first, `Environment="${name}=${escapeForSystemd(value)}"\n`);
  for (const { key, index, line } of all(/^Exec/)) {
    const [program, ...args] = wordsOf(line, (text) => interpolate(text, variables));
    if (program === undefined) continue;
    const words = [sliceValue(program, /^[-@:+!]*/.exec(textOf(program))?.[0].length ?? 0), ...args];
    const role = key === "ExecStart" ? (around.role ?? "program") : "check";
    const own = new Map(variables);
    startProgram(words, { reading, role, add, variables: own, at: startOf(source, index) });
    if (key?.startsWith("ExecStart")) keepLimits(reading, own, variables);
  }
  const settings = settingsIn(variables);
  const role = around.role === "check" || settings.some((one) => reading.isShadowed(one)) ? "check" : "spare";
  reading.launch({ name: "service", at: startOf(source, first), settings, role, add });
}
