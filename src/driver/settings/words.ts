/** A word or an operator of a command line. Offsets are into the text that was split. */
export interface Word {
  /** Without quotes and escapes. Expressions stay as written. */
  readonly text: string;
  readonly start: number;
  readonly end: number;
  /** True for an unquoted `;`, `&` or `|`. */
  readonly operator: boolean;
  readonly flaw?: "unclosed-quote" | "typographic-quotes";
}

export interface SplitLine {
  readonly words: readonly Word[];
  /** At the line break or comment that ends the command line. */
  readonly end: number;
}

/** Matches a sticky pattern at an offset. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

export function endOfLine(text: string, at: number): number {
  const end = text.indexOf("\n", at);
  return end < 0 ? text.length : end;
}

/** The end of the `$(…)`, `${…}`, `{{…}}` or backticks at `start`, or of the line if it is left open. */
export function endOfExpression(text: string, start: number): number {
  const first = text[start] === "$" ? start + 1 : start;
  const open = text[first];
  const close = open === "(" ? ")" : open === "{" ? "}" : open;
  let depth = 1;
  let at = first + 1;
  for (; depth > 0 && at < text.length && text[at] !== "\n"; at++) {
    if (text[at] === close) depth--;
    else if (text[at] === open) depth++;
  }
  return at;
}

export const OPENING_QUOTE = /["'“”„‘’‚]/y;
const OPERATORS = ";&|";
const GAP = /[^\S\n]+|\\[ \t]*\n(?:> )?/y;
const CONTINUATION = /\\[ \t]*\n(?:> )?/y;
// A Windows path that ends a line of an env file continues nothing.
const BACKSLASH_BEFORE_ASSIGNMENT = /\\(?=[ \t]*\n[A-Za-z_]\w*=)/y;
const EXPRESSION_START = /\$[({]|\{\{|`/y;
const ORDINARY = /[^\s;&|\\$`{"'“”„‘’‚]+/y;

interface Quoted {
  readonly text: string;
  readonly end: number;
}

function readQuoted(text: string, start: number, spansLines: boolean): Quoted | undefined {
  const open = text.charAt(start);
  // Editors curl one quote of a pair and miss the other, so any of the family closes.
  const closers = open === "'" ? "'" : open === '"' ? '"' : "“”„".includes(open) ? '“”"' : "‘’'";
  for (let at = start + 1; at < text.length && (spansLines || text[at] !== "\n"); at++) {
    if (open === '"' && text[at] === "\\" && (spansLines || text[at + 1] !== "\n")) at++;
    else if (closers.includes(text.charAt(at))) {
      const inner = text.slice(start + 1, at);
      return { text: open === '"' ? inner.replace(/\\(?:\n|(["\\$`]))/g, "$1") : inner, end: at + 1 };
    }
  }
  return undefined;
}

function readWord(text: string, start: number): Word {
  let value = "";
  let flaw: Word["flaw"];
  // Only a quoted value may run over lines. An apostrophe in a title must not swallow what follows.
  let quotedValue = false;
  let at = start;
  while (at < text.length && !/\s/.test(text.charAt(at)) && !OPERATORS.includes(text.charAt(at))) {
    const character = text.charAt(at);
    if (matchAt(OPENING_QUOTE, text, at)) {
      const straight = character === "'" || character === '"';
      quotedValue ||= text[at - 1] === "=";
      const quoted = readQuoted(text, at, straight && quotedValue);
      if (quoted === undefined) flaw = "unclosed-quote";
      else if (!straight) flaw ??= "typographic-quotes";
      const end = quoted?.end ?? endOfLine(text, at);
      value += quoted?.text ?? text.slice(at + 1, end).trimEnd();
      at = end;
    } else if (character === "\\" && !matchAt(BACKSLASH_BEFORE_ASSIGNMENT, text, at)) {
      const continuation = matchAt(CONTINUATION, text, at);
      if (continuation === null) value += text.charAt(at + 1);
      at += continuation?.[0].length ?? 2;
    } else {
      const end = matchAt(EXPRESSION_START, text, at)
        ? endOfExpression(text, at)
        : at + (matchAt(ORDINARY, text, at)?.[0].length ?? 1);
      value += text.slice(at, end);
      at = end;
    }
  }
  return { text: value, start, end: Math.min(at, text.length), operator: false, flaw };
}

/** Splits one line of pasted text much as a shell does, to tell what kind of line it is. It forgives what a parser would not. */
export function splitLine(text: string, start: number): SplitLine {
  const words: Word[] = [];
  let at = start;
  while (at < text.length && text[at] !== "\n" && text[at] !== "#") {
    const gap = matchAt(GAP, text, at);
    if (gap) {
      at += gap[0].length;
      continue;
    }
    const word = OPERATORS.includes(text.charAt(at))
      ? { text: text.charAt(at), start: at, end: at + 1, operator: true }
      : readWord(text, at);
    words.push(word);
    at = word.end;
  }
  return { words, end: at };
}

const ENVIRONMENT_NAME = /\([\w.-]{1,64}\) /y;
const PROMPTS = [
  /(?:\[[^\]\n]{1,200}\]|[\w.-]{1,64}@[^\n$#%>=]{1,200}|\w{0,8}sh-[\d.]{1,8}|~[^\s$#]{0,200} ?)[$#%>] |[$%❯] /y,
  // Oh My Zsh: the folder, then the branch and whether it has changes.
  /➜ (?: [^\s=]{1,200} (?:git:\([^)\n]{1,200}\) (?:✗ )?)?)?/y,
  /PS(?: [^\n>]{1,260})?>|[A-Z]:\\[^\n>]{0,260}>/y,
  />>> |In \[\d{1,9}\]: |\((?:gdb|lldb)\)/y,
];

/** Where the prompt of a shell, Python or a debugger ends, with any `(venv)` before it; `at` if none starts there. */
export function skipPrompt(text: string, at: number): number {
  for (const start of [at + (matchAt(ENVIRONMENT_NAME, text, at)?.[0].length ?? 0), at]) {
    for (const prompt of PROMPTS) if (matchAt(prompt, text, start)) return prompt.lastIndex;
  }
  return at;
}
