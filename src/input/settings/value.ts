// A value as the pieces that it is put together from, each of which knows where it is written.
import type { Edit } from "../../base/diagnostic.ts";
import { limits } from "../../base/limits.ts";
import { joined, type Source, slice, standIn, startOf, UNKNOWN } from "./source.ts";

export interface Piece extends Source {
  /** The references, such as `$MASK`, through which it got here, the outermost first. */
  readonly references?: readonly Source[] | undefined;
  /** It is worked out, and so is written nowhere. */
  readonly isComputed?: boolean | undefined;
  /** It is a default, which whoever runs the file may override. */
  readonly isDefault?: boolean | undefined;
}

/** Never empty: an empty value has a piece too, which holds its place. */
export type Value = readonly Piece[];

export const textOf = (value: Value): string =>
  value.length === 1 ? (value[0] as Piece).text : value.map(({ text }) => text).join("");

export const isKnown = (value: Value): boolean => value.every(({ text }) => !text.includes(UNKNOWN));

export const computed = (raw: Source, text = UNKNOWN): Value => [
  Object.assign(standIn(raw, text), { isComputed: true }),
];

/** Written out, since spreading objects of many shapes is slow. */
const passedOn = (
  { text, locate, edit, isComputed }: Piece,
  references: Piece["references"],
  isDefault?: boolean,
): Piece => ({ text, locate, edit, isComputed, references, isDefault });

export const asDefault = (value: Value): Value =>
  value.map((piece) => passedOn(piece, piece.references, true));

/** Keeps a value that doubles itself in a loop from filling memory. */
const MOST_PIECES = 256;
const MOST_REFERENCES = 16;

/** What a reference to a variable gives. */
export function referredTo(reference: Source, value: Value | undefined): Value {
  const isTooLarge = (pieces: Value) =>
    pieces.length > MOST_PIECES ||
    pieces.some(({ references = [] }) => references.length > MOST_REFERENCES) ||
    textOf(pieces).length > limits.variableBytes;
  if (value === undefined || (value.length === 1 && !isKnown(value)) || isTooLarge(value))
    return computed(reference);
  return value.map((piece) => passedOn(piece, [reference, ...(piece.references ?? [])], piece.isDefault));
}

export function sliceValue(value: Value, first: number, last = Number.POSITIVE_INFINITY): Value {
  const from = Math.min(first, textOf(value).length);
  const to = Math.max(from, last);
  const pieces: Piece[] = [];
  let base = 0;
  for (const piece of value) {
    const { length } = piece.text;
    const [start, end] = [Math.max(0, from - base), Math.min(length, to - base)];
    if (start <= end) pieces.push(end - start === length ? piece : { ...piece, ...slice(piece, start, end) });
    base += length;
  }
  const filled = pieces.filter(({ text }) => text !== "");
  return filled.length > 0 ? filled : pieces.slice(-1);
}

/** Each match of a global pattern, as a value. */
export function matchesIn(value: Value, pattern: RegExp): Value[] {
  return Array.from(textOf(value).matchAll(pattern), (match) =>
    sliceValue(value, match.index, match.index + match[0].length),
  );
}

/** Dots and dashes are in no real name, but a misspelt one should still be seen as an assignment. */
export const ASSIGNMENT = /^([A-Za-z_][\w.-]*)=/;

/** The two sides of `NAME=value`. */
export function splitAssignment(word: Value): [name: string, value: Value] | undefined {
  const name = ASSIGNMENT.exec(textOf(word))?.[1];
  return name === undefined ? undefined : [name, sliceValue(word, name.length + 1)];
}

/** Words as the one line that `eval` or `ssh` makes of them. */
export const asLine = (words: readonly Value[], separator = " "): Source =>
  joined(
    words.flatMap((word) => [
      ...word,
      { ...standIn(word.at(-1) as Piece, separator), edit: () => undefined },
    ]),
  );

/** Where a value is put together. A reference that gives all of it is followed, unless `follows` is false. */
function homeOf(value: Value, follows = true): { parts: Source[]; isLiteral: boolean } {
  const filled = value.filter(({ text }) => text !== "");
  const pieces = filled.length > 0 ? filled : value.slice(-1);
  const isShared = (reference: Source | undefined, depth: number) =>
    reference !== undefined && pieces.every(({ references }) => references?.[depth] === reference);
  let depth = 0;
  while (follows && isShared(pieces[0]?.references?.[depth], depth)) depth++;
  const parts = [...new Set(pieces.map((piece) => piece.references?.[depth] ?? piece))];
  return { parts, isLiteral: pieces.every((piece) => !piece.isComputed && !piece.references?.[depth]) };
}

/** The offset in the file at which a value is written. */
export const placeOfValue = (value: Value, follows = true): number =>
  startOf(homeOf(value, follows).parts[0] as Source);

/** Whether a value is written out in one place, so that replacing it there loses no variable or sum. */
export const isLiteral = (value: Value): boolean => isKnown(value) && homeOf(value).isLiteral;

/** The stretch of the file that holds a value, or a part of a literal one. */
export function rangeOf(value: Value, { from = 0, to = Number.POSITIVE_INFINITY, follows = true } = {}) {
  const { parts } = homeOf(
    isLiteral(value) && from < to && from < textOf(value).length ? sliceValue(value, from, to) : value,
    follows,
  );
  const spans = parts.map((part) => part.locate(0, part.text.length));
  return { start: spans[0]?.start ?? 0, end: spans.reduce((last, { end }) => Math.max(last, end), 0) };
}

/** The edits that make a value read as `text`, in the order of the file. Undefined if its syntax cannot hold that. */
export function replaceValue(value: Value, text: string): Edit[] | undefined {
  const edits = homeOf(value).parts.map((part, index) =>
    part.edit(0, part.text.length, index === 0 ? text : ""),
  );
  const isSound = edits.every(
    (edit, index) => edit !== undefined && edit.start >= (edits[index - 1]?.end ?? 0),
  );
  return isSound ? (edits as Edit[]) : undefined;
}
