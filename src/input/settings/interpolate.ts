// Quotes and `${NAME:-default}` as Docker, Compose, env files and systemd read them, none of which is a shell.
import { endOfExpression, matchAt } from "../../driver/settings/words.ts";
import type { Variables } from "./reading.ts";
import { decoded, type Escape, type Source, slice } from "./source.ts";
import { asDefault, computed, isKnown, type Piece, referredTo, textOf, type Value } from "./value.ts";

/** What `${NAME:-word}` and its fellows give. A variable that the file does not set is taken to be unset. */
export function withDefault(
  reference: Source,
  own: Value | undefined,
  operator: string,
  word: () => Value,
): Value {
  if (own !== undefined && !isKnown(own)) return computed(reference);
  const isSet = own !== undefined && !(operator.startsWith(":") && textOf(own) === "");
  if (operator.endsWith("+")) {
    if (own === undefined) return computed(reference);
    return isSet ? referredTo(reference, word()) : computed(reference, "");
  }
  if (isSet || operator.endsWith("?")) return referredTo(reference, own);
  const fallback = word();
  // `${NAME:-}` only keeps `set -u` quiet.
  return textOf(fallback) === "" ? computed(reference) : referredTo(reference, asDefault(fallback));
}

const REFERENCE = /\$(?:[{($]|\w+)|`/g;
const BRACED = /^\$\{(\w+)(?:(:?[-+?])(.*))?\}$/s;
const DEEPEST_DEFAULT = 8;

/** Replaces `$NAME`, `${NAME}`, Kubernetes' `$(NAME)` and `$$`. */
export function interpolate(source: Source, variables: Pick<Variables, "get">, depth = 0): Value {
  const { text } = source;
  const pieces: Piece[] = [];
  let at = 0;
  for (let match = matchAt(REFERENCE, text, 0); match; match = matchAt(REFERENCE, text, at)) {
    const start = match.index;
    if (start > at) pieces.push(slice(source, at, start));
    at = /[{(`]$/.test(match[0]) ? endOfExpression(text, start) : start + match[0].length;
    const reference = slice(source, start, at);
    const [, name = "", operator, word = ""] =
      BRACED.exec(reference.text) ?? /^\$\(?(\w+)\)?$/.exec(reference.text) ?? [];
    const own = variables.get(name)?.value;
    const fallback = () => interpolate(slice(source, at - 1 - word.length, at - 1), variables, depth + 1);
    if (match[0] === "$$") pieces.push(...computed(reference, "$"));
    else if (operator === undefined || depth > DEEPEST_DEFAULT) pieces.push(...referredTo(reference, own));
    else pieces.push(...withDefault(reference, own, operator, fallback));
  }
  return at < text.length || pieces.length === 0 ? [...pieces, slice(source, at)] : pieces;
}

/** What needs no quotes in any of these files. */
export const isPlainValue = (text: string): boolean => /^[\w,:;.+=/@-]*$/.test(text);

const RUN = /"((?:[^"\\]|\\.){0,4096})"|'([^']*)'|\\(.)|[^"'\\]+|./gs;

/**
 * One word with its quotes and backslashes undone.
 * @param expand Applied to each stretch outside single quotes.
 * @param inQuotes Escapes text that will stand in double quotes.
 */
export function unquote(word: Source, expand: (text: Source) => Value, inQuotes: Escape): Value {
  const pieces = Array.from(word.text.matchAll(RUN)).flatMap((match): Value => {
    const [run, double, single, escaped] = match;
    const [start, end] = [match.index, match.index + run.length];
    const inner = slice(word, start + 1, end - 1);
    if (single !== undefined)
      return [decoded(inner, single, (text) => (/['\n]/.test(text) ? undefined : text))];
    if (double !== undefined)
      return expand(decoded(inner, double.replace(/\\(["\\])/g, "$1"), inQuotes, true));
    const bare: Escape = (text) => (isPlainValue(text) ? text : inQuotes(text)?.replace(/^.*$/s, '"$&"'));
    const piece = decoded(slice(word, start, end), escaped ?? run, bare, true);
    return escaped === undefined ? expand(piece) : [piece];
  });
  return pieces.length > 0 ? pieces : [word];
}
