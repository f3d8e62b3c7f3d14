// Where in a file's text something stands.
import type { Diagnostic } from "./diagnostic.ts";
import { joinPath } from "./validate.ts";
import { once } from "./values.ts";

/** The index of the last of the rising `starts` that is at most `offset`. */
export function indexAt(starts: ArrayLike<number>, offset: number): number {
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((starts[middle] as number) <= offset) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The offset at which each line starts. */
export const lineStarts = (text: string): number[] => [
  0,
  ...Array.from(text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length),
];

export type Position = Required<Pick<Diagnostic, "line" | "column">>;

/** Returns a function that gives an offset's line and column, both from 1. */
export function positionsIn(text: string): (offset: number) => Position {
  const starts = once(() => lineStarts(text));
  return (offset) => {
    const index = indexAt(starts(), offset);
    return { line: index + 1, column: offset - (starts()[index] as number) + 1 };
  };
}

/** A value as it is written in JSON or YAML. */
export interface Written {
  readonly offset: number;
  /** Undefined unless it is a list with that item. */
  item(index: number): Written | undefined;
  /** None unless it is an object. */
  members(): readonly { readonly name: string; readonly offset: number; readonly value: Written }[];
}

/** The offset of the value at `path`, or of the nearest one above it that is written. With `wantName`, that of its name. */
export function offsetOfPath(root: Written, path: string, wantName: boolean): number {
  const leadsOn = (next: string) => path.startsWith(next) && /^(?:$|[.[])/.test(path.slice(next.length));
  let found = root;
  for (let reached = ""; reached !== path; ) {
    const index = Number(/^\[(\d+)\]/.exec(path.slice(reached.length))?.[1]);
    const member = found.members().find(({ name }) => leadsOn(joinPath(reached, name)));
    const next = member?.value ?? found.item(index);
    if (next === undefined) break;
    [found, reached] = [next, joinPath(reached, member?.name ?? index)];
    if (member && wantName && reached === path) return member.offset;
  }
  return found.offset;
}
