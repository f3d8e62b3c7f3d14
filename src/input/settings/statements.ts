import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import {
  endOfLine,
  matchAt,
  OPENING_QUOTE,
  type SplitLine,
  skipPrompt,
  splitLine,
} from "../../driver/settings/words.ts";
import type { LineKind } from "./bare.ts";
import type { Collector } from "./collector.ts";
import { CommandLine, goesOnAsCommand, spacesAroundEquals } from "./shell.ts";
import { readCmd, readPowerShell } from "./windows.ts";

const BLANK = /[\s\u200b]*/y;
const COMMENT = /#|\/\/|;|::|@?rem\b/iy;
/** Markdown's quotation mark, and the bullets of Markdown and YAML. */
const BULLET = /[->*•][ \t]+/y;
const CODE_SPAN = /^([ \t\ufeff]*)`([^`\n]+)`(?=[ \t]*$)/gm;
const PLAIN = /([A-Za-z_][\w.-]*)([ \t]*)=([ \t]*)/y;
const DECLARATIONS = /ENV[ \t]+|Environment[ \t]*=/y;
const OLD_DOCKERFILE = /ENV[ \t]+(\w+)[ \t]+(?=[^\s=])/y;
const QUOTED_ASSIGNMENT = /(["'])([A-Za-z_]\w*)=([^"'\n]*)\1,?/y;
const KEY = /(["']?)([A-Za-z_][\w.-]*)\1[ \t]*:(?:[ \t]+|(?=["']))(?=[^\s#])/y;
const KUBERNETES_PAIR = /name:[ \t]+(["']?)(\w+)\1\s+value:[ \t]+/y;
const VALUE_FIRST = /(value:[ \t]+)(?!value:)\S[^\n]*\n\s*name:[ \t]+(["']?)(\w+)\2/y;
const PYTHON_ASSIGNMENT = /os\.environ\[(["'])(\w+)\1\][ \t]*=(?!=)[ \t]*/y;
const PYTHON_LITERAL = /(?:[ru]|f(?![^\n]*\{))?(?:"([^"\n]*)"|'([^'\n]*)')[ \t]*(?:;|(?=[\n#]|$))/iy;
/** An f-string, or a string that is joined to something or formatted. */
const COMPUTED_STRING = /f["']|(?:"[^"\n]*"|'[^'\n]*')[ \t]*(?:[+%*]|\.\w+\()/y;
/** Opens the settings of one service, container or step. */
const ENVIRONMENT_KEY = /(["']?)(?:env|environment)\1[ \t]*:/y;
const SBATCH_EXPORT = /#SBATCH[ \t]+(?=[^\n]*--export\b)/y;
const HERE_DOCUMENT = /<<-?[ \t]*["']?([A-Za-z_]\w*)/;
const QUOTED_SCALAR = /(?:"([^"\n]*)"|'([^'\n]*)'),?[ \t]*(?=[\n#]|$)/y;

/** The value from `start` to a comment or the end of the line, as env files and YAML take it. */
function restOfLine(text: string, start: number): { value: string; end: number } {
  const line = text.slice(start, endOfLine(text, start));
  const comment = line.search(/\s#/);
  const end = comment < 0 ? line.length : comment;
  return { value: line.slice(0, end).trimEnd(), end: start + end };
}

/** Whether a line that starts with `NAME=` needs a shell's rules, or gives its value as it stands. */
export function needsShellRules(text: string, valueStart: number, { words }: SplitLine): boolean {
  return matchAt(OPENING_QUOTE, text, valueStart) !== null || goesOnAsCommand(words);
}

/** Walks through pasted text, and hands each statement to the reader of its syntax. */
class StatementReader {
  readonly #text: string;
  readonly #collector: Collector;
  readonly #isScript: boolean;
  readonly #subshells = { open: 0 };
  /** The column of each `environment:` key that is in force. */
  readonly #blocks: number[] = [];
  #lineStart = 0;
  #lineEnd = -1;
  #hasPrompts = false;
  /** The word that ends the here-document that is being read. */
  #hereEnd: string | undefined;

  constructor(text: string, collector: Collector) {
    this.#text = text;
    this.#collector = collector;
    this.#isScript = /^\s*#!/.test(text);
  }

  read(): void {
    const text = this.#text;
    for (let at = this.#skip(BLANK, 0); at < text.length; at = this.#skip(BLANK, at)) {
      const start = at;
      const directive = this.#skip(SBATCH_EXPORT, start);
      if (directive === start && matchAt(COMMENT, text, start)) {
        at = endOfLine(text, start);
        this.#collector.comment(text.slice(start, at), start);
      } else {
        if (start > this.#lineEnd) this.#beginLine(start);
        at = this.#readStatement(directive);
        this.#collector.endStatement(text.slice(start, at), start);
      }
    }
  }

  /** @param start Of the line's first statement. */
  #beginLine(start: number): void {
    const text = this.#text;
    this.#lineStart = text.lastIndexOf("\n", start) + 1;
    this.#lineEnd = endOfLine(text, start);
    const line = text.slice(start, this.#lineEnd);
    this.#leaveBlocks(line.startsWith("---") ? 0 : start - this.#lineStart + 1);
    this.#collector.bare.lineKind = this.#kindOfLine(start);
    if (this.#hereEnd === undefined) this.#hereEnd = HERE_DOCUMENT.exec(line)?.[1];
    else if (line.trimEnd() === this.#hereEnd) this.#hereEnd = undefined;
  }

  #kindOfLine(start: number): LineKind {
    if (this.#hereEnd !== undefined || matchAt(BULLET, this.#text, start)) return "data";
    if (this.#isScript) return "script";
    const isPrompted = skipPrompt(this.#text, start) > start;
    this.#hasPrompts ||= isPrompted;
    return isPrompted ? "prompted" : this.#hasPrompts ? "data" : "unknown";
  }

  /** Ends the blocks whose key is in this column or deeper. */
  #leaveBlocks(column: number): void {
    for (; (this.#blocks.at(-1) ?? -1) >= column; this.#blocks.pop()) this.#collector.scopes.leave();
  }

  #skip(pattern: RegExp, at: number): number {
    return at + (matchAt(pattern, this.#text, at)?.[0].length ?? 0);
  }

  /** Each reader returns where its statement ends, or undefined if the text is not in its syntax. */
  #readStatement(start: number): number {
    const afterBullet = this.#skip(BULLET, start);
    if (afterBullet > start) return afterBullet;
    const at = this.#skip(/[ \t]*/y, skipPrompt(this.#text, start));
    if (matchAt(ENVIRONMENT_KEY, this.#text, at)) {
      this.#leaveBlocks(at - this.#lineStart);
      this.#blocks.push(at - this.#lineStart);
      this.#collector.scopes.enter(at);
    }
    return (
      readPowerShell(this.#text, at, this.#collector) ??
      readCmd(this.#text, at, this.#collector) ??
      this.#readDeclarations(at) ??
      this.#readPlain(at, this.#isScript || at > start) ??
      this.#readPython(at) ??
      this.#readData(at) ??
      this.#readCommands(splitLine(this.#text, at))
    );
  }

  #readCommands({ words, end }: SplitLine): number {
    new CommandLine(words, this.#collector, this.#subshells).read();
    return end;
  }

  /** A Dockerfile's `ENV` and systemd's `Environment=`, which quote as a shell does but run nothing. */
  #readDeclarations(at: number): number | undefined {
    const old = matchAt(OLD_DOCKERFILE, this.#text, at);
    if (old) return this.#readScalar(old[1] ?? "", at + old[0].length);
    const start = this.#skip(DECLARATIONS, at);
    if (start === at) return undefined;
    const { words, end } = splitLine(this.#text, start, "");
    new CommandLine(words, this.#collector).readDeclarations();
    return end;
  }

  #readPlain(at: number, inShell: boolean): number | undefined {
    const text = this.#text;
    const [head, name, before, after] = matchAt(PLAIN, text, at) ?? [];
    if (head === undefined || name === undefined) return undefined;
    const valueStart = at + head.length;
    const line = splitLine(text, at);
    const hasValue = valueStart < line.end;
    if (before || (after && hasValue && !goesOnAsCommand(line.words))) {
      return this.#readScalar(name, valueStart, [spacesAroundEquals(name, false)]);
    }
    const continues = line.end > endOfLine(text, at);
    if (inShell || continues || needsShellRules(text, valueStart, line)) return this.#readCommands(line);
    const { value, end } = restOfLine(text, valueStart - (after?.length ?? 0));
    this.#collector.assignBare(name, value, at, false);
    return end;
  }

  #readPython(at: number): number | undefined {
    const [head, , name] = matchAt(PYTHON_ASSIGNMENT, this.#text, at) ?? [];
    if (head === undefined || name === undefined) return undefined;
    const start = at + head.length;
    const literal = matchAt(PYTHON_LITERAL, this.#text, start);
    if (literal === null) return this.#readCode(name, start);
    this.#collector.assign(name, literal[1] ?? literal[2] ?? "", start);
    return start + literal[0].length;
  }

  #readCode(name: string, start: number): number {
    const { value, end } = restOfLine(this.#text, start);
    this.#collector.assignCode(name, value, start);
    return end;
  }

  /** YAML, JSON and Python's dictionaries. */
  #readData(at: number): number | undefined {
    const text = this.#text;
    const quoted = matchAt(QUOTED_ASSIGNMENT, text, at);
    if (quoted) {
      this.#collector.assign(quoted[2] ?? "", quoted[3] ?? "", at);
      return at + quoted[0].length;
    }
    const [reversed, valueKey = "", , laterName] = matchAt(VALUE_FIRST, text, at) ?? [];
    if (reversed !== undefined && laterName !== undefined) {
      this.#readValue(laterName, at + valueKey.length);
      return at + reversed.length;
    }
    const pair = matchAt(KUBERNETES_PAIR, text, at) ?? matchAt(KEY, text, at);
    const name = pair?.[2];
    if (pair === null || name === undefined) return undefined;
    const start = at + pair[0].length;
    // After another key, such as `run:`, there may be a command.
    return this.#collector.concerns(name) ? this.#readValue(name, start) : start;
  }

  #readValue(name: string, start: number): number {
    const text = this.#text;
    if (matchAt(COMPUTED_STRING, text, start)) return this.#readCode(name, start);
    const hex = matchAt(/0x[\da-f]+(?=\s|$)/iy, text, start);
    const message = `YAML reads an unquoted hex value as a number, so ${name} may arrive in decimal. Put it in quotes.`;
    return this.#readScalar(name, start, hex ? [warning("unquoted-value", message, { variable: name })] : []);
  }

  #readScalar(name: string, start: number, findings: readonly Diagnostic[] = []): number {
    const quoted = matchAt(QUOTED_SCALAR, this.#text, start);
    const { value, end } = quoted
      ? { value: quoted[1] ?? quoted[2] ?? "", end: start + quoted[0].length }
      : restOfLine(this.#text, start);
    this.#collector.assign(name, value, start, findings);
    return end;
  }
}

/** @param text With `\n` alone between its lines. */
export function readStatements(text: string, collector: Collector): void {
  // Spaces take the place of Markdown's backticks, so that offsets still hold.
  new StatementReader(text.replace(CODE_SPAN, "$1 $2 "), collector).read();
}
