// Changing settings where they stand in a script, a manifest or pasted text.
import { checkText, textMembers } from "../../base/arguments.ts";
import type { Diagnostic, Edit, Span } from "../../base/diagnostic.ts";
import { inputError, invalidArgument } from "../../base/errors.ts";
import { checkInteger } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import type { Launch, Setting } from "../../input/settings/reading.ts";
import { addExport } from "../../input/settings/shell/add.ts";
import { fileSource } from "../../input/settings/source.ts";
import { isKnown, replaceValue, textOf } from "../../input/settings/value.ts";
import { type ExplainInput, explainerOf, readInput } from "./explain.ts";
import { isProcess } from "./processes.ts";
import { removal } from "./removal.ts";

export function spanOfLine(text: string, line: number, column = 1): Span {
  const lines = text.split("\n");
  const start = lines.slice(0, line - 1).reduce((offset, { length }) => offset + length + 1, 0);
  const { length } = lines[line - 1] ?? "";
  return { start: start + (column <= length ? column - 1 : 0), end: start + length };
}

/** @param edits In order, and apart from each other. */
function edited(text: string, edits: readonly Edit[]): string {
  const pieces = edits.map((edit, index) => text.slice(edits[index - 1]?.end ?? 0, edit.start) + edit.text);
  return pieces.join("") + text.slice(edits.at(-1)?.end ?? 0);
}

/**
 * The text with the `edits` of these findings made, and every other character as it was. Of two findings that change
 * one place, the first counts, so explain the result again to see what is left.
 * @param diagnostics From `explain` on this same text.
 */
export function applyFixes(text: string, diagnostics: readonly Diagnostic[]): string {
  checkText("The text to fix", text);
  if (!Array.isArray(diagnostics)) throw invalidArgument("The findings to fix must be a list.");
  const fixes = diagnostics.flatMap(({ edits }: Diagnostic) =>
    edits?.[0] ? [{ start: edits[0].start, edits }] : [],
  );
  const kept: Edit[] = [];
  for (const { start, edits } of fixes.sort((a, b) => a.start - b.start))
    if (start > (kept.at(-1)?.end ?? -1)) kept.push(...edits);
  return edited(text, kept);
}

/** An assignment that is removed may uncover an earlier one. */
const MOST_EDITS = 32;

/**
 * The text of `input.settings`, changed so that one process gets these settings. A value is replaced where it is
 * written, quoted as that kind of file needs. A missing setting is added, and one given as undefined is removed.
 * @param process An index into the `processes` of `explain(input)`. By default, the one that its result describes.
 * @throws InputError with the code `unwritable-setting` if the text would not then be read as meant.
 */
export function changeSettings(
  input: ExplainInput & { readonly settings: string },
  changes: Readonly<Record<string, string | undefined>>,
  process?: number,
): string {
  textMembers("setting", changes);
  checkText("The text to change", input?.settings);
  let text = input.settings;
  const first = readInput(input);
  const processes = first.pasted.read?.launches.filter(isProcess) ?? [];
  const index =
    process === undefined
      ? processes.indexOf(first.pasted.read?.main as Launch)
      : checkInteger("The process", process, 0, processes.length - 1);
  const find = (): Launch | undefined => {
    const { read } = text === input.settings ? first.pasted : readInput({ ...input, settings: text }).pasted;
    return index < 0 ? read?.main : read?.launches.filter(isProcess)[index];
  };
  for (const [name, value] of Object.entries(changes)) {
    for (let count = 0; ; count++) {
      const launch = find();
      const setting = launch?.settings.find((one) => one.name === name);
      const isMiswritten = setting?.findings.some(({ fix }) => fix !== undefined);
      if (
        setting
          ? isKnown(setting.value) && textOf(setting.value) === value && !isMiswritten
          : value === undefined
      )
        break;
      let edits: readonly (Edit | undefined)[] | undefined;
      if (value === undefined) edits = count < MOST_EDITS ? removal(text, setting as Setting) : undefined;
      else if (count > 0 || !explainerOf(first.devices).settings.includes(name)) edits = undefined;
      else
        edits = setting
          ? replaceValue(setting.value, value)
          : [(launch ? launch.add : addExport(fileSource(text), true))?.(name, value)];
      if (edits === undefined || edits.includes(undefined)) {
        const message = `${quote(name)} cannot be ${value === undefined ? "removed" : "written"} where this text sets it. Change it by hand.`;
        throw inputError("unwritable-setting", message, { variable: name });
      }
      text = edited(text, edits as Edit[]);
    }
  }
  return text;
}
