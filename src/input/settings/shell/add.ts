// Adds a variable to a script that lacks it.
import { endOfLine } from "../../../driver/settings/words.ts";
import { isVariableName } from "../names.ts";
import type { Launch } from "../reading.ts";
import type { Source } from "../source.ts";
import { asShellWord } from "../write.ts";

const MOST_BLANK_LINES = 4096;

/** Puts a new variable before the first command, or in a list of assignments at its end. */
export function addExport(source: Source, mayBeList: boolean): Launch["add"] {
  return (name, value) => {
    const { text } = source;
    const assignment = `${name}=${asShellWord(value)}`;
    const isList = mayBeList && text.split("\n").every((line) => /^(?:#.*|:;|\w+=\S*)?$/.test(line.trim()));
    if (isList || !isVariableName(name)) {
      const end = /\n*$/.exec(text.slice(-MOST_BLANK_LINES))?.[0].length ?? 0;
      return source.edit(text.length - end, text.length, `${text.length > end ? "\n" : ""}${assignment}`);
    }
    let start = 0;
    while (text[start] === "#") start = endOfLine(text, start) + 1;
    if (start > text.length) return source.edit(text.length, text.length, `\nexport ${assignment}`);
    return source.edit(start, start, `export ${assignment}\n`);
  };
}
