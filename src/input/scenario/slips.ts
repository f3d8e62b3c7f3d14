// The likeliest causes of text that is not a scenario, in the user's terms and not the parser's.
import { CST, Lexer } from "yaml";
import { withoutColours } from "../../base/file-text.ts";
import { printable, quote } from "../../base/text.ts";

export type Refuse = (code: string, message: string, offset: number) => never;

/** Drops what an editor, a terminal or a Markdown fence adds, and keeps the line numbers. */
export function withoutWrapping(text: string): string {
  const plain = withoutColours(text.replace(/^\ufeff+/, "").replace(/\r\n?/g, "\n"));
  return plain.trimStart().startsWith("```") ? plain.replace(/^```\w*[ \t]*$/gm, "") : plain;
}

const notAMember = (line: string): string =>
  `Expected "name: value", not ${quote(line)}. ` +
  (/^[\w$]+:\S/.test(line)
    ? "Put a space after the colon."
    : "If this is a title, a prompt or a comment, remove it or put # before it.");

/** Some of these are no syntax errors to YAML, which makes them part of a name. */
export function refuseCommonSlips(text: string, refuse: Refuse): void {
  const afterKey = text.search(/:\u00a0/);
  if (afterKey >= 0)
    refuse("syntax-error", "A no-break space follows this colon. YAML needs a plain space.", afterKey);
  const first = /^[ \t]*(?!#|%|---)(\S.*)/m.exec(text);
  if (first?.[1] !== undefined && !/^(?:[{[&!]|- |[^:]*:(?:\s|$))/.test(first[1]))
    refuse("syntax-error", notAMember(first[1]), first.index);
  const indent = /^ *[\t\u00a0][\t\u00a0 ]*(?=[^\s#])/m.exec(text);
  if (indent !== null && !/^\s*\{/.test(text)) {
    const character = indent[0].includes("\t") ? "a tab" : "a no-break space";
    const message = `This line is indented with ${character}. YAML allows only plain spaces.`;
    refuse("syntax-error", message, indent.index);
  }
}

/** The parser notices an open quote only where the string has to end, which may be many lines later. */
export function refuseOpenQuote(text: string, faultAt: number, refuse: Refuse): void {
  const lineStart = text.lastIndexOf("\n", faultAt - 1);
  let at = 0;
  let isPlain = false;
  for (const token of new Lexer().lex(text)) {
    if (at > faultAt) return;
    const isOpen = /^["']/.test(token) && (token.includes("\n") || !token.slice(1).endsWith(token.charAt(0)));
    if (isOpen && !isPlain && at + token.length >= lineStart)
      refuse("syntax-error", `The quote ${token.charAt(0)} that starts here is not closed on its line.`, at);
    // The lexer marks a document, an unquoted value and a fault with characters that the text does not have.
    isPlain = token === CST.SCALAR;
    if (![CST.DOCUMENT, CST.SCALAR, CST.FLOW_END].includes(token)) at += token.length;
  }
}

/** What the parser says when a line stands too far left or right. */
const MISALIGNED =
  /^(?:Nested mappings|Sequence item without|All \w+ items must start|A block sequence may not)/;

export function explainSyntax(text: string, reason: string, offset: number): string {
  const [line = ""] = text.slice(offset).split("\n", 1);
  if (/^Implicit (?:map )?keys need/.test(reason) && !/:(?:\s|$)/.test(line)) return notAMember(line);
  const hint = MISALIGNED.test(reason) ? " Check the indentation here and on the next line." : "";
  return `This is not valid YAML or JSON: ${printable(reason.slice(0, 200))}.${hint}`;
}
