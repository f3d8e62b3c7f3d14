// Text as people paste it: an env file, a terminal's session or a page of notes. Each stretch goes to the reader of its
// syntax, and what is left, without prompts and titles, is a shell script.
import { endOfLine, matchAt, skipPrompt, splitLine } from "../../driver/settings/words.ts";
import { readCmd, readPlain, readPowerShell, readPython, type Statement } from "./foreign.ts";
import { DOCKER_LINE, isJson, UNIT_LINE, YAML_LINE } from "./kinds.ts";
import type { Kind, Reading, Surroundings } from "./reading.ts";
import type { Path } from "./shell/paths.ts";
import { readScript } from "./shell/script.ts";
import { type Source, slice, startOf } from "./source.ts";
import { placeOfValue } from "./value.ts";
import { asShellWord } from "./write.ts";

/** Indentation, and Markdown's quotation marks and bullets. */
const LEAD = /(?:[^\S\n]|\u200b){0,4096}(?:[>*•][ \t]+){0,8}/y;
const OTHER_COMMENT = /```|~~~|\/\/|;(?!;)|::|@?rem\b/iy;
const CODE_SPAN = /^([ \t]*(?:[-*] )?)`([^`\n]+)`(?=[ \t]*$)/gm;
/** With the spaces that copying leaves after it, and the prompt of the next line. */
const CONTINUATION = /(?<= )\\[ \t]*\n(?:> )?/g;
const HERE_DOCUMENT = /(?<!<)<<-?[ \t]*["'\\]?([A-Za-z_]\w*)/;
/** A sentence, where a command would start with a small letter. */
const PROSE = /^\p{Lu}[^\s=)]*(?:\s[^=]*)?$/u;

const indentOf = (line: string): number => line.search(/\S|$/);

class Paste {
  readonly #source: Source;
  readonly #reading: Reading;
  readonly #around: Surroundings;
  readonly #isPython: boolean;
  readonly #hasCase: boolean;
  /** The script so far. It keeps every offset of the text. */
  readonly #script: string[] = [];
  readonly #asides = new Map<number, (path: Path) => void>();
  #at = 0;
  #hasPrompts = false;
  #hasCommands = false;

  constructor(source: Source, reading: Reading, around: Surroundings) {
    const text = source.text.replace(CODE_SPAN, "$1 $2 ");
    this.#source = { ...source, text };
    this.#reading = reading;
    this.#around = around;
    this.#hasCase = /\besac\b/.test(text);
    this.#isPython = text.includes("os.environ");
  }

  read(): void {
    while (this.#at < this.#source.text.length) {
      this.#readLine();
      this.#keep(this.#at + 1);
    }
    const script = { ...this.#source, text: this.#script.join("") };
    readScript(script, this.#reading, this.#around, { asides: this.#asides, hasCommands: this.#hasCommands });
  }

  #keep(end: number): void {
    this.#script.push(this.#source.text.slice(this.#at, end));
    this.#at = end;
  }

  #blank(end: number, start = ""): void {
    this.#script.push(start.padEnd(end - this.#at));
    this.#at = end;
  }

  /** A `:` holds the place of what is not the shell's, so that it is read in its turn. */
  #setAside(end: number, read: (path: Path) => void): void {
    this.#asides.set(this.#at, read);
    this.#blank(end, end - this.#at > 1 ? ":;" : ":");
  }

  /** The end of the lines, from this one on, that go on as `continues` says. */
  #endOfBlock(continues: (line: string, before: string) => boolean): number {
    const { text } = this.#source;
    let end = endOfLine(text, this.#at);
    for (let before = text.slice(this.#at, end); end < text.length; ) {
      const line = text.slice(end + 1, endOfLine(text, end + 1));
      const isFiller = /^\s*(?:#|$)/.test(line);
      if (!isFiller && !continues(line, before)) break;
      end += line.length + 1;
      if (!isFiller) before = line;
    }
    return end;
  }

  /** Part of a Dockerfile, a unit or a manifest that starts on this line. */
  #findBlock(line: string): [kind: Kind, end: number] | undefined {
    const indent = indentOf(line);
    const goesOn = (before: string) => before.trimEnd().endsWith("\\");
    if (DOCKER_LINE.test(line))
      return ["dockerfile", this.#endOfBlock((next, before) => goesOn(before) || DOCKER_LINE.test(next))];
    if (UNIT_LINE.test(line))
      return [
        "systemd",
        this.#endOfBlock((next, before) => goesOn(before) || /^\s*(?:[A-Z][a-z]\w*=|\[\w+\]|;)/.test(next)),
      ];
    if (/^\s*[[{]\s*(?:["{].*)?$/.test(line)) {
      const end = this.#endOfBlock(
        (next, before) => indentOf(next) > indent || (/^\s*[\]}]/.test(next) && !/^[\]}]/.test(before)),
      );
      return isJson(this.#source.text.slice(this.#at, end)) ? ["yaml", end] : undefined;
    }
    if (
      !YAML_LINE.test(line) ||
      /^\s*["']/.test(line) ||
      (this.#isPython &&
        !this.#reading.mentionsSetting(line) &&
        /^\s*(?:else|try|finally|except):/.test(line))
    )
      return undefined;
    // Under a title that ends with a colon there may be commands.
    const continues = (next: string, before: string) =>
      indentOf(next) >= indent &&
      (YAML_LINE.test(next) || (indentOf(next) > indent && (before !== line || !/:\s*$/.test(line))));
    return ["yaml", this.#endOfBlock(continues)];
  }

  #readLine(): void {
    const [source, reading] = [this.#source, this.#reading];
    const { text } = source;
    const lineEnd = endOfLine(text, this.#at);
    const [kind, blockEnd = 0] = this.#findBlock(text.slice(this.#at, lineEnd)) ?? [];
    if (kind !== undefined) {
      const block = slice(source, this.#at, blockEnd);
      this.#setAside(blockEnd, () => reading.read(block, { kind }, this.#around));
      return;
    }
    const skipLead = () => this.#blank(this.#at + (matchAt(LEAD, text, this.#at)?.[0].length ?? 0));
    skipLead();
    const afterPrompt = skipPrompt(text, this.#at);
    const isPrompted = afterPrompt > this.#at;
    const isOutput = this.#hasPrompts && !isPrompted;
    this.#hasPrompts ||= isPrompted;
    this.#blank(afterPrompt);
    // An env file keeps quotes as part of a value, and a script needs them.
    const write = (meant: string) =>
      this.#hasCommands && !isOutput
        ? asShellWord(meant)
        : /\n|\s#|^["'\s]|\s$/.test(meant)
          ? undefined
          : meant;
    for (skipLead(); this.#at < lineEnd; skipLead()) {
      const at = this.#at;
      if (text[at] === "#") this.#keep(lineEnd);
      else if (matchAt(OTHER_COMMENT, text, at)) this.#blank(lineEnd);
      else {
        const statement =
          readPowerShell(source, at) ??
          readCmd(source, at) ??
          readPython(source, at) ??
          readPlain(
            source,
            at,
            write,
            isPrompted || (this.#hasCase && /;;\s*$/.test(text.slice(at, lineEnd))),
          );
        if (statement === undefined) this.#readCommands();
        else
          this.#setAside(statement.end, (path) =>
            this.#apply(statement, startOf(source, at), path, isOutput),
          );
      }
    }
  }

  #apply(
    { name, value, findings, isBare, isConditional }: Statement,
    at: number,
    path: Path,
    isOutput: boolean,
  ): void {
    const reading = this.#reading;
    const earlier = path.variables.get(name);
    if (value === undefined) {
      reading.statements++;
      reading.understand(name, at);
      reading.replace(earlier, at, "is unset");
      path.variables.delete(name);
      return;
    }
    const isExported = !isBare || isOutput || path.exportsAll || earlier?.reach === "children";
    const variable = reading.assign(name, value(path.variables), isExported ? "children" : "shell", findings);
    if (!isConditional && earlier?.setting !== variable.setting)
      reading.replace(earlier, placeOfValue(variable.value, false));
    path.variables.set(name, variable);
  }

  #readCommands(): void {
    const { text } = this.#source;
    const { words, end } = splitLine(text, this.#at);
    const line = text.slice(this.#at, end);
    const isUnclosed = words.some(({ flaw }) => flaw === "unclosed-quote") && !/=|-c /.test(line);
    const isProse =
      (PROSE.test(line) && !/^setx /i.test(line)) ||
      isUnclosed ||
      (this.#isPython && !this.#reading.mentionsSetting(line));
    if (isProse) {
      this.#blank(endOfLine(text, end));
      return;
    }
    this.#hasCommands = true;
    const word = HERE_DOCUMENT.exec(line)?.[1];
    const last = word === undefined ? null : matchAt(new RegExp(`^\\t*${word}$|(?![^])`, "gm"), text, end);
    this.#script.push(
      line.replace(CONTINUATION, (gap) => `${" ".repeat(gap.indexOf("\n") - 1)}\\\n`.padEnd(gap.length)),
    );
    this.#at = end;
    this.#keep(endOfLine(text, last?.index ?? end));
  }
}

export function readPasted(source: Source, reading: Reading, around: Surroundings): void {
  new Paste(source, reading, around).read();
}
