// Text that remembers where in a file it is written, through any depth of quoting and embedding.

import type { Edit, Span } from "../../base/diagnostic.ts";
import { indexAt } from "../../base/places.ts";

/** Stands for what only running a file, or filling in its template, would tell. It is a private-use character. */
export const UNKNOWN = "\ue000";

export interface Source {
  readonly text: string;
  /** The stretch of the file in which this part of the text is written. */
  locate(start: number, end: number): Span;
  /** The change to the file after which this part reads as `text`. Undefined if the syntax cannot hold that. */
  edit(start: number, end: number, text: string): Edit | undefined;
}

export type Escape = (text: string) => string | undefined;

export const fileSource = (text: string): Source => ({
  text,
  locate: (start, end) => ({ start, end }),
  edit: (start, end, text) => ({ start, end, text }),
});

export const startOf = (source: Source, offset = 0): number => source.locate(offset, offset + 1).start;

export function slice(source: Source, from: number, to = source.text.length): Source {
  return {
    text: source.text.slice(from, to),
    locate: (start, end) => source.locate(from + start, from + end),
    edit: (start, end, text) => source.edit(from + start, from + end, text),
  };
}

const ESCAPED = /\\(?:x[\da-f]{2}|u[\da-f]{4}|[\s\S])/iy;
const isSpace = (character = ""): boolean => character !== "" && " \t\r\n".includes(character);

/** Where each character of `text` starts and ends in `raw`, from which decoding has only dropped or replaced some. */
function align(raw: string, text: string, hasEscapes: boolean): { starts: Int32Array; ends: Int32Array } {
  const [starts, ends] = [new Int32Array(text.length), new Int32Array(text.length)];
  for (let index = 0, at = 0; index < text.length; index++) {
    const wanted = text[index];
    let width = 0;
    for (; at < raw.length; at++) {
      if (hasEscapes && raw[at] === "\\" && (wanted !== "\\" || /[\\\n]/.test(raw[at + 1] ?? ""))) {
        if (raw[at + 1] === "\n") at++;
        else {
          ESCAPED.lastIndex = at;
          width = ESCAPED.exec(raw)?.[0].length ?? 1;
        }
      } else if (raw[at] === wanted) width = 1;
      else if (isSpace(wanted) && isSpace(raw[at])) width = raw.startsWith("\r\n", at) ? 2 : 1;
      if (width > 0) break;
    }
    starts[index] = at;
    at += width;
    ends[index] = at;
  }
  return { starts, ends };
}

/**
 * What `raw` means once its escapes, indentation or folded lines are undone.
 * @param write The reverse, for new text.
 * @param hasEscapes Whether a backslash escapes in `raw`.
 */
export function decoded(raw: Source, text: string, write: Escape, hasEscapes = false): Source {
  let places: ReturnType<typeof align> | undefined;
  const inRaw = (start: number, end: number): [number, number] => {
    if (text === raw.text) return [start, end];
    places ??= align(raw.text, text, hasEscapes);
    const last = places.ends[Math.min(end, text.length) - 1] ?? 0;
    return [start < end ? (places.starts[start] ?? last) : last, last];
  };
  return {
    text,
    locate: (start, end) => raw.locate(...inRaw(start, end)),
    edit(start, end, meant) {
      const written = write(meant);
      return written === undefined ? undefined : raw.edit(...inRaw(start, end), written);
    },
  };
}

/** Text that `raw` gives as a whole, as a sum gives its result. */
export function standIn(raw: Source, text: string): Source {
  return {
    text,
    locate: () => raw.locate(0, raw.text.length),
    edit: (start, end, meant) => raw.edit(0, raw.text.length, text.slice(0, start) + meant + text.slice(end)),
  };
}

/** @param parts At least one. */
export function joined(parts: readonly Source[]): Source {
  if (parts.length === 1) return parts[0] as Source;
  let length = 0;
  const starts = parts.map(({ text }) => {
    length += text.length;
    return length - text.length;
  });
  const within = (start: number, end: number) => {
    const index = indexAt(starts, start);
    const [part, base] = [parts[index] as Source, starts[index] as number];
    return { part, from: start - base, to: end - base };
  };
  return {
    text: parts.map(({ text }) => text).join(""),
    locate(start, end) {
      const { part, from, to } = within(start, end);
      return part.locate(from, Math.min(to, part.text.length));
    },
    edit(start, end, text) {
      const { part, from, to } = within(start, end);
      return to > part.text.length ? undefined : part.edit(from, to, text);
    },
  };
}
