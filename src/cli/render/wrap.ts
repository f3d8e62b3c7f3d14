// These load at once. string-width, wrap-ansi and fast-wrap-ansi 0.2.4 make an Intl.Segmenter as they load,
// which would add 10 ms or more to every start of the command.
import stringWidth from "fast-string-width";
import { wrapAnsi } from "fast-wrap-ansi";
import type { Terminal } from "../io.ts";

/** Prose is hard to read in longer lines, however wide the terminal. */
const WIDEST_PROSE = 100;
const NARROWEST_PROSE = 20;

/** Terminal cells: combining marks take none, and East Asian characters and emoji take two. */
export const widthOf = (text: string): number => stringWidth(text);

/** The room for prose after an indent. */
export function proseWidth(terminal: Terminal, indent: number): number {
  return Math.max(NARROWEST_PROSE, Math.min(terminal.io.columns, WIDEST_PROSE) - indent);
}

/** Breaks text at spaces. A word longer than `width` stays whole, so that it can be copied. */
export function wrap(text: string, width: number): string[] {
  return wrapAnsi(text, width).split("\n");
}

/** Labels and values in two columns, with long values wrapped. */
export function renderFacts(
  terminal: Terminal,
  facts: readonly (readonly [label: string, value: string])[],
  indent = "",
): string[] {
  const labelWidth = Math.max(0, ...facts.map(([label]) => label.length)) + 2;
  const width = proseWidth(terminal, indent.length + labelWidth);
  return facts.flatMap(([label, value]) =>
    wrap(value, width).map((line, row) => {
      const lead = row === 0 ? terminal.colors.dim(label.padEnd(labelWidth)) : " ".repeat(labelWidth);
      return `${indent}${lead}${line}`.trimEnd();
    }),
  );
}
