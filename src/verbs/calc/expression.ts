import { type InputError, inputError } from "../../base/errors.ts";
import { checkLimit } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import type { Mask } from "../../model/mask.ts";

const DEEPEST_NESTING = 100;
const OPERATOR = /[()&|^~]|(?<![^\s()&|^~])(?:and|or|xor|minus|not)(?![^\s()&|^~])/gi;
const WORDS: Readonly<Record<string, string>> = { "&": "and", "|": "or", "^": "xor", "~": "not" };

interface Token {
  /** An operator's word, a parenthesis, or `operand`. */
  readonly kind: string;
  readonly text: string;
}

/** All that lies between two operators is one operand, so operands may hold spaces. */
function tokenise(expression: string): Token[] {
  const tokens: Token[] = [];
  let end = 0;
  const addOperand = (upTo: number) => {
    const text = expression.slice(end, upTo).trim();
    if (text !== "") tokens.push({ kind: "operand", text });
  };
  for (const { 0: text, index } of expression.matchAll(OPERATOR)) {
    addOperand(index);
    tokens.push({ kind: WORDS[text] ?? text.toLowerCase(), text });
    end = index + text.length;
  }
  addOperand(expression.length);
  return tokens;
}

export interface Evaluation {
  operand(text: string): Mask;
  complement(mask: Mask): Mask;
}

/** `not` binds tightest, then `and`. `or`, `xor` and `minus` go from left to right. */
export function evaluate(expression: string, evaluation: Evaluation): Mask {
  const tokens = tokenise(expression);
  let at = 0;

  function take(kind: string): boolean {
    const isNext = tokens[at]?.kind === kind;
    if (isNext) at++;
    return isNext;
  }

  function unexpected(wanted: string): InputError {
    const [previous, token] = [tokens[at - 1], tokens[at]];
    const place = previous ? ` after ${quote(previous.text)}` : "";
    return inputError(
      "invalid-expression",
      `Expected ${wanted}${place}, but found ${token ? quote(token.text) : "nothing"}.`,
    );
  }

  function factor(depth: number): Mask {
    checkLimit("levels in an expression", depth, DEEPEST_NESTING);
    const text = tokens[at]?.text ?? "";
    if (take("operand")) return evaluation.operand(text);
    if (take("not")) return evaluation.complement(factor(depth + 1));
    if (!take("(")) throw unexpected("a mask");
    const mask = sum(depth + 1);
    if (!take(")")) throw unexpected('an operator or ")"');
    return mask;
  }

  function product(depth: number): Mask {
    let mask = factor(depth);
    while (take("and")) mask = mask.and(factor(depth));
    return mask;
  }

  function sum(depth: number): Mask {
    let mask = product(depth);
    for (;;) {
      if (take("or")) mask = mask.or(product(depth));
      else if (take("xor")) mask = mask.xor(product(depth));
      else if (take("minus")) mask = mask.difference(product(depth));
      else return mask;
    }
  }

  const mask = sum(0);
  if (at < tokens.length) throw unexpected("and, or, xor or minus");
  return mask;
}
