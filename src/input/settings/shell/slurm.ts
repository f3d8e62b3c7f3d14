// Slurm's `--export`, on a command line and after `#SBATCH`, and the `-v` of PBS and Grid Engine, which is alike.
import { error } from "../../../base/diagnostic.ts";
import { quote } from "../../../base/text.ts";
import { interpolate, unquote } from "../interpolate.ts";
import type { Reading, Variable, Variables } from "../reading.ts";
import { type Source, slice } from "../source.ts";
import { isKnown, sliceValue, textOf, type Value } from "../value.ts";

/** An item, and the pieces after it that cannot be names, so that they were meant as more of its value. */
const ITEM = /(?:^|,)([A-Za-z_][\w.-]*)(?:=(?:'([^']*)'|"([^"]*)"|([^,]*)((?:,(?:\d|GPU-)[^,]*){0,999})))?/g;

/**
 * The items of `ALL,NAME=value`, which Slurm separates at every comma outside quotes. One with no value is passed on.
 * @param assign For the last item, which the shell may have cut.
 */
export function readExports(
  list: Value,
  reading: Reading,
  assign?: (name: string, value: Value) => Variable,
): Map<string, Variable | undefined> {
  const text = textOf(list);
  const items = Array.from(text.matchAll(ITEM), (match): [string, Variable | undefined] => {
    const [whole, name = "", single, double, plain, lost = ""] = match;
    const own = single ?? double ?? plain;
    if (own === undefined) return [name, undefined];
    const end = match.index + whole.length - (plain === undefined ? 1 : lost.length);
    const written = sliceValue(list, end - own.length, end);
    const value = written.map((piece): typeof piece => ({
      ...piece,
      edit: (from, to, meant) =>
        lost || (plain !== undefined && meant.includes(",")) ? undefined : piece.edit(from, to, meant),
    }));
    if (!lost)
      return [name, assign && end === text.length ? assign(name, value) : reading.assign(name, value)];
    const message =
      `The scheduler splits this list at commas, so the runtime receives only ${isKnown(value) ? quote(own) : "what comes before the first"}. ` +
      `Export ${name} beforehand, and leave it out of the list.`;
    const fix = isKnown(list) ? own + lost : undefined;
    return [
      name,
      reading.assign(name, value, "children", [error("comma-cuts-value", message, { variable: name, fix })]),
    ];
  });
  return new Map(items);
}

const DIRECTIVE =
  /^#(?:SBATCH[ \t][^\n#]*?--export[= ]|(?:PBS|\$)(?:[ \t][^\n#]*?)?[ \t]-v[ \t]{1,99})((?:"[^"\n]*"|'[^'\n]*'|[^\s"']){1,4096})/gm;

export function readBatchExports(source: Source, reading: Reading, variables: Variables): void {
  for (const { 0: whole, 1: list = "", index } of source.text.matchAll(DIRECTIVE)) {
    const word = slice(source, index + whole.length - list.length, index + whole.length);
    const value = unquote(
      word,
      (text) => interpolate(text, new Map()),
      (text) => (text.includes('"') ? undefined : text),
    );
    for (const [name, variable] of readExports(value, reading)) if (variable) variables.set(name, variable);
  }
}
