// The mistakes that people make in writing an assignment for a shell.
import { type Diagnostic, error, info, warning } from "../../../base/diagnostic.ts";
import { quote } from "../../../base/text.ts";
import { splitLine, type Word } from "../../../driver/settings/words.ts";
import { isVariableName } from "../names.ts";
import type { Launch, Reading, Setting, Variables } from "../reading.ts";
import { decoded, type Source, slice } from "../source.ts";
import { ASSIGNMENT, isKnown, type Piece, sliceValue, textOf, type Value } from "../value.ts";
import { asShellWord } from "../write.ts";

/** A piece of a mask or of a list of devices, which no one would mean as a command. */
export const MORE_OF_A_VALUE = /^(?:[,:+-]*\d+(?:x[\da-f]*)?(?:[,:+-]|$)|[,:](?!$)|,$|-$|GPU-)/i;
const COMMAND = /^(?!(?:x?[\da-f]+|and|or|to)$)(?:[a-z_][\w.+-]*(?:[/:]|$)|[.~]*\/|[$>])/i;
/** Comments and values in straight quotes match too, so that what they hold is left alone. */
const TYPOGRAPHIC =
  /^#.*|(?<=\w=)(?:[“”„]([^“”"\n]*)[“”"]|[‘’‚]([^‘’'\n]*)[‘’']|(?:'[^']*'(?:\\')?){1,999})/gm;
const LONGEST_TAIL = 4096;

const isSemicolon = (word: Word | undefined): boolean => word?.operator === true && word.text === ";";

/** The index after the last word, from `from` on, that was evidently meant as part of the value before it. */
function endOfIntendedValue(words: readonly Word[], from: number): number {
  let end = from;
  for (let index = from; index < words.length; index++) {
    if (isSemicolon(words[index])) continue;
    if (!MORE_OF_A_VALUE.test(words[index]?.text ?? "")) break;
    end = index + 1;
  }
  return end;
}

/** Whether the assignment in `words[0]` is plainly followed by another assignment or by a command. */
export function goesOnAsCommand(words: readonly Word[]): boolean {
  let index = endOfIntendedValue(words, 1);
  while (isSemicolon(words[index])) index++;
  const [last, next] = [words[index - 1], words[index]];
  if (last === undefined || next === undefined) return false;
  const spaced = next.start > last.end;
  if (next.operator) return spaced;
  if (ASSIGNMENT.test(next.text)) return true;
  if (/[,:-]$/.test(last.text)) return false;
  // A word such as dd or cc can go on from a hex mask, but not from a list of ranges.
  if (spaced && /^[a-f]+$/.test(next.text) && /:[\d,-]*\d$/.test(last.text)) return true;
  return COMMAND.test(next.text) && (spaced || words[index + 1]?.operator === false);
}

export function spacesAroundEquals(variable: string, isCommand: boolean): Diagnostic {
  return (isCommand ? error : warning)(
    "spaces-around-equals",
    `There is a space beside the = of ${variable}. Some env-file loaders allow that, but a shell or docker ` +
      "would not set this value. It is read here as if the space were not there; remove it.",
    { variable },
  );
}

export class Slips {
  /** With straight quotes in place of typographic ones. */
  readonly source: Source;
  readonly #typed: string;
  readonly #reading: Reading;
  /** Where the words start that a shell takes for commands, although they belong to a value. */
  readonly #strays = new Set<number>();
  readonly #warned = new Set<Setting>();

  constructor(source: Source, reading: Reading) {
    this.#typed = source.text;
    this.#reading = reading;
    const text = source.text.replace(TYPOGRAPHIC, (whole, double, single) =>
      double !== undefined ? `"${double}"` : single !== undefined ? `'${single}'` : whole,
    );
    this.source = { ...source, text };
  }

  isStray(offset: number): boolean {
    return this.#strays.has(offset);
  }

  /** Checks a value against the word, from `pos` to `end`, that ends with it. */
  check(
    variable: string,
    given: Value,
    { pos, end }: { pos: number; end: number },
  ): { value: Value; findings: Diagnostic[] } {
    if (!this.#reading.isSetting(variable)) return { value: given, findings: [] };
    const line = this.#typed.slice(pos, end + LONGEST_TAIL);
    const { words } = splitLine(line, 0);
    const flaw = words[0]?.flaw;
    if (flaw === "unclosed-quote" && end >= this.#typed.trimEnd().length) {
      const value = sliceValue(given, 0, /\s*(?:\n|$)/.exec(textOf(given).slice(0, LONGEST_TAIL))?.index);
      return {
        value,
        findings: [
          error("unclosed-quote", `A quote in the value of ${variable} is never closed.`, { variable }),
        ],
      };
    }
    if (flaw === "typographic-quotes") {
      const message =
        `The value of ${variable} is in typographic quotes, which a shell would pass on as part of it. ` +
        "They are read here as straight quotes; retype them.";
      return { value: given, findings: [warning("typographic-quotes", message, { variable })] };
    }
    const lost = words[0]?.end === end - pos ? words.slice(1, endOfIntendedValue(words, 1)) : [];
    const [first, last] = [lost[0], lost.at(-1)];
    if (first === undefined || last === undefined) return { value: given, findings: [] };
    for (const { start } of lost) this.#strays.add(pos + start);
    const text = textOf(given);
    const whole = (from: number) => slice(this.source, from, pos + last.end);
    if (text === "" && !isSemicolon(first))
      return {
        value: [decoded(whole(pos + first.start), line.slice(first.start, last.end), asShellWord)],
        findings: [spacesAroundEquals(variable, true)],
      };
    const tail = lost
      .map((word, index) => (word.start > (words[index]?.end ?? 0) ? " " : "") + word.text)
      .join("");
    const isFixed = isKnown(given) && !/[$`]/.test(tail);
    const fix = isFixed ? text + tail : undefined;
    const message =
      `The shell cuts ${variable} at the unquoted ${isSemicolon(first) ? '";"' : "space"}, so the runtime receives only ` +
      `${isFixed ? quote(text) : "what comes before it"}. Put the whole value in quotes${fix ? `: ${variable}=${quote(fix)}` : ""}.`;
    // A new value must take the place of what was cut off too.
    const piece = given.at(-1) as Piece;
    const edit: Source["edit"] = (from, to, meant) => {
      const [own, rest] = [piece.edit(from, to, meant), this.source.edit(end, pos + last.end, "")];
      if (own === undefined || rest === undefined || rest.start - own.end > 1) return undefined;
      return {
        start: own.start,
        end: rest.end,
        text: own.text + (rest.start > own.end ? this.#typed[end - 1] : ""),
      };
    };
    return {
      value: [...given.slice(0, -1), { ...piece, edit }],
      findings: [error("shell-cuts-value", message, { variable, fix })],
    };
  }

  /** Warns of the settings that these programs, or any, would need. One that is miswritten has a graver finding. */
  noteUnexported(variables: Variables, launches?: readonly Launch[]): void {
    for (const [variable, { setting, reach }] of variables) {
      if (
        setting === undefined ||
        reach !== "shell" ||
        !isVariableName(variable) ||
        this.#warned.has(setting)
      )
        continue;
      if (launches?.every(({ settings }) => !settings.includes(setting))) continue;
      this.#warned.add(setting);
      if (setting.findings.some(({ severity }) => severity !== "info")) continue;
      const message =
        `${variable} is never exported, so programs get it only if it was in the environment already. ` +
        "It is read here as if it were exported; put export in front.";
      // A script that writes `NAME=$NAME` hands it on by itself, to the programs that need it.
      const isHandedOn = new RegExp(`\\b${variable}="?\\$\\{?${variable}\\}?(?![^\\s"])`).test(this.#typed);
      setting.findings.splice(
        0,
        Infinity,
        (isHandedOn ? info : warning)("not-exported", message, { variable }),
      );
    }
  }
}
