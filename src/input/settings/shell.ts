import { type Diagnostic, error, warning } from "../../base/diagnostic.ts";
import { quote } from "../../base/text.ts";
import type { Word } from "../../driver/settings/words.ts";
import type { Collector } from "./collector.ts";
import { kindOfCommand, readSlurmExports } from "./programs.ts";

/** Dots and dashes are in no real name, but a misspelt one should still be seen as an assignment. */
const ASSIGNMENT = /^([A-Za-z_][\w.-]*)=/;
const NAME = /^[A-Za-z_]\w*$/;
const DECLARES = /^(?:export|declare|typeset|readonly|local)$/i;
const OTHER_BUILTINS = /^(?:set|setenv|setx|unset|unsetenv)$/i;
const ENV = /(?:^|\/)env$/;
/** Words after which assignments may still follow. */
const PRECEDES = /^(?:sudo|time|exec|nohup|then|do|else|if|RUN|CMD|[{(!]|-.*)$/;
/** Options of docker, podman, mpirun, apptainer and systemd-run that take `NAME=value`. */
const ENV_OPTION = /^(?:-e|-x|-E|--env|--setenv)$/;
const ATTACHED_ENV_OPTION = /^(?:--env=|--setenv=|-e=?)(?=[A-Za-z_]\w*=)/;
/** A piece of a mask or of a list of devices, which no one would mean as a command. */
const MORE_OF_A_VALUE = /^(?:[,:+-]*\d+(?:x[\da-f]*)?(?:[,:+-]|$)|[,:]|-$|GPU-)/i;
const COMMAND = /^(?!(?:x?[\da-f]+|and|or|to)$)(?:[a-z_][\w.+-]*(?:[/:]|$)|[.~]*\/|[$>])/i;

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

function quotingFindings(variable: string, { flaw }: Word): Diagnostic[] {
  if (flaw === undefined) return [];
  if (flaw === "unclosed-quote") {
    return [error("unclosed-quote", `A quote in the value of ${variable} is never closed.`, { variable })];
  }
  const message =
    `The value of ${variable} is in typographic quotes, which a shell would pass on as part of it. ` +
    "They are read here as straight quotes; retype them.";
  return [warning("typographic-quotes", message, { variable })];
}

function cutFindings(variable: string, value: string, words: readonly Word[], index: number): Diagnostic[] {
  const lost = words.slice(index + 1, endOfIntendedValue(words, index + 1));
  if (lost.length === 0) return [];
  const spaceBefore = (word: Word, offset: number) =>
    word.start > (words[index + offset]?.end ?? 0) ? " " : "";
  const fix = value + lost.map((word, offset) => spaceBefore(word, offset) + word.text).join("");
  const cause = isSemicolon(lost[0]) ? '";"' : "space";
  const message =
    `The shell cuts ${variable} at the unquoted ${cause}, so the runtime receives only ${quote(value)}. ` +
    `Put the whole value in quotes: ${variable}=${quote(fix)}.`;
  return [error("shell-cuts-value", message, { variable, fix })];
}

/** Reads the assignments and removals in the words of one command line. */
export class CommandLine {
  readonly #words: Word[];
  readonly #collector: Collector;
  readonly #subshells: { open: number };

  /** @param subshells Shared by the lines of a text, since a subshell may span several. */
  constructor(words: readonly Word[], collector: Collector, subshells = { open: 0 }) {
    this.#subshells = subshells;
    this.#words = [...words];
    this.#collector = collector;
  }

  read(): void {
    let start = 0;
    for (let end = 0; end <= this.#words.length; end++) {
      if (this.#words[end]?.operator === false) continue;
      if (end > start) this.#readInSubshells(start, end);
      start = end + 1;
    }
  }

  /** For words that are all assignments, as after `export` or a Dockerfile's `ENV`. */
  readDeclarations(start = 0, end = this.#words.length): void {
    for (let index = start; index < end; index++) {
      this.#collector.exported(ASSIGNMENT.exec(this.#text(index))?.[1] ?? "");
      this.#readAssignment(index, this.#text(index), end);
    }
  }

  #text(index: number): string {
    return this.#words[index]?.text ?? "";
  }

  /** Takes a subshell's parentheses off the command's first and last words. */
  #readInSubshells(start: number, end: number): void {
    const { scopes } = this.#collector;
    const first = this.#words[start] as Word;
    if (first.text.startsWith("(")) {
      scopes.enter(first.start);
      this.#subshells.open++;
      this.#words[start] = { ...first, text: first.text.slice(1) || "(" };
    }
    const last = this.#words[end - 1] as Word;
    const closes = this.#subshells.open > 0 && /^[^(]*\)$/.test(last.text);
    if (closes) this.#words[end - 1] = { ...last, text: last.text.slice(0, -1) };
    this.#readCommand(start, closes && last.text === ")" ? end - 1 : end);
    if (!closes) return;
    scopes.leave();
    this.#subshells.open--;
  }

  /** The index of the word that names what is run; `end` if nothing is. */
  #findProgram(start: number, end: number): number {
    for (let index = start; index < end; index++) {
      const text = this.#text(index);
      if (ENV_OPTION.test(text) || text === "-u" || text === "--export") index++;
      else if (!ASSIGNMENT.test(text) && !PRECEDES.test(text) && !ENV.test(text)) return index;
    }
    return end;
  }

  /** What a command's prefix and options set is for that command alone. */
  #readCommand(start: number, end: number): void {
    const { scopes, bare } = this.#collector;
    const texts = this.#words.slice(start, end).map(({ text }) => text);
    const program = this.#findProgram(start, end) - start;
    const name = texts[program];
    if (name === undefined || DECLARES.test(name) || OTHER_BUILTINS.test(name)) {
      const isBare = name === undefined && !texts.some((text) => text.startsWith("-") || ENV.test(text));
      this.#readWords(start, end, isBare);
      return;
    }
    const at = this.#words[start]?.start ?? 0;
    const kind = kindOfCommand(
      texts.slice(program),
      texts.slice(0, program).some((text) => ASSIGNMENT.test(text)),
    );
    scopes.enter(at);
    this.#readWords(start, end, false);
    if (kind !== undefined) bare.sawCommand();
    const isLaunched = scopes.leave();
    if (kind === "program" && !isLaunched) scopes.launch(at);
  }

  #readWords(start: number, end: number, isBare: boolean): void {
    let assigning = true;
    for (let index = start; index < end; index++) {
      const text = this.#text(index);
      const attached = ATTACHED_ENV_OPTION.exec(text);
      if (assigning && this.#readBuiltin(index, end)) return;
      if (attached) this.#readAssignment(index, text.slice(attached[0].length), end);
      else if (text.startsWith("--export=")) this.#readSlurmExports(index, text.slice("--export=".length));
      else if (text === "--export" && index + 1 < end) this.#readSlurmExports(++index, this.#text(index));
      else if (ENV_OPTION.test(text) && index + 1 < end)
        this.#readAssignment(++index, this.#text(index), end);
      else if (assigning && text === "-u" && this.#text(index - 1) === "env") this.#unset(++index);
      else if (assigning && ASSIGNMENT.test(text)) this.#readAssignment(index, text, end, isBare);
      else assigning = ENV.test(text) || (assigning && PRECEDES.test(text));
    }
  }

  #readSlurmExports(index: number, list: string): void {
    const items = readSlurmExports(list);
    const at = this.#words[index]?.start ?? 0;
    for (const item of items) {
      const { name, value, findings } = item;
      if (value === undefined) this.#collector.passOn(name, at);
      // Only the last item can be cut by the shell.
      else if (item === items.at(-1)) this.#assign(name, value, index, findings);
      else this.#collector.assign(name, value, at, findings);
    }
  }

  #readBuiltin(index: number, end: number): boolean {
    const command = this.#text(index);
    if (!DECLARES.test(command) && !OTHER_BUILTINS.test(command)) return false;
    let first = index + 1;
    let flags = "";
    while (first < end && this.#text(first).startsWith("-")) flags += this.#text(first++);
    if (command === "set") this.#readShellOptions(index + 1, end);
    const erases = command === "set" && /^(?:-[gU]?e[gU]?|--erase)$/.test(flags);
    if (erases || /^unset/i.test(command) || (command === "export" && flags === "-n")) {
      for (let name = first; name < end; name++) this.#unset(name);
    } else if (DECLARES.test(command) || ASSIGNMENT.test(this.#text(first))) {
      this.readDeclarations(first, end);
    } else if (first + 1 < end && (command !== "set" || flags.includes("x"))) {
      this.#assign(this.#text(first), this.#text(first + 1), first + 1);
    }
    return true;
  }

  #readShellOptions(start: number, end: number): void {
    for (let index = start; index < end; index++) {
      const text = this.#text(index);
      const option =
        text === "allexport" ? this.#text(index - 1) : /^[-+][a-z]*a[a-z]*$/.test(text) ? text : "";
      if (option !== "") this.#collector.bare.exportsAll = option.startsWith("-");
    }
  }

  #readAssignment(index: number, text: string, end: number, isBare = false): void {
    const name = ASSIGNMENT.exec(text)?.[1];
    const next = index + 1 < end ? this.#text(index + 1) : "";
    if (name !== undefined) {
      const spaced = text === `${name}=` && MORE_OF_A_VALUE.test(next);
      if (spaced) this.#assign(name, next, index + 1, [spacesAroundEquals(name, true)]);
      else this.#assign(name, text.slice(name.length + 1), index, [], isBare);
    } else if (NAME.test(text) && next.startsWith("=")) {
      const valueIndex = next === "=" && index + 2 < end ? index + 2 : index + 1;
      const value = this.#text(valueIndex).replace(/^=/, "");
      this.#assign(text, value, valueIndex, [spacesAroundEquals(text, true)]);
    } else if (!MORE_OF_A_VALUE.test(next)) {
      this.#collector.passOn(text, this.#words[index]?.start ?? 0);
    }
  }

  #assign(
    name: string,
    value: string,
    index: number,
    given: readonly Diagnostic[] = [],
    isBare = false,
  ): void {
    const word = this.#words[index];
    if (word === undefined) return;
    const findings = [
      ...given,
      ...quotingFindings(name, word),
      ...cutFindings(name, value, this.#words, index),
    ];
    const isQuoted = word.end - word.start >= word.text.length + 2;
    if (isBare) this.#collector.assignBare(name, value, word.start, isQuoted, findings);
    else this.#collector.assign(name, value, word.start, findings);
  }

  #unset(index: number): void {
    this.#collector.unset(this.#text(index), this.#words[index]?.start ?? 0);
  }
}
