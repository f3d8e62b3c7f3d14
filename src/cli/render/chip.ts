import { groupAlike } from "../../base/values.ts";
import type { ChipView, UnitState } from "../../driver/chip.ts";
import { Mask } from "../../model/mask.ts";
import type { Terminal } from "../io.ts";

/** One character that stands for a cell, and reads without its colour. */
export interface Paint {
  readonly glyph: string;
  readonly color?: (text: string) => string;
}

/** The glyphs of tenants and leases. */
export const OWNER_KEYS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

export function ownerColor({ colors }: Terminal, index: number): (text: string) => string {
  const palette = [colors.cyan, colors.magenta, colors.yellow, colors.green, colors.blue];
  return palette[index % palette.length] ?? String;
}

const INDENT = "  ";
const GAP = "  ";

/** Text, and its width without colour codes. */
type Piece = readonly [text: string, width: number];

function paintRun(paints: readonly Paint[]): string {
  let text = "";
  let stretch = "";
  for (const [index, { glyph, color }] of paints.entries()) {
    stretch += glyph;
    if (index + 1 < paints.length && paints[index + 1]?.color === color) continue;
    text += color?.(stretch) ?? stretch;
    stretch = "";
  }
  return text;
}

/**
 * Gathers equal items, and titles each kind: "die 3", "dies 0-2,4".
 * @param titles For items that have a title of their own, by index.
 */
export function foldAlike<Item>(
  noun: string,
  items: readonly Item[],
  titles: Readonly<Record<number, string>> = {},
): { title: string; item: Item }[] {
  return groupAlike(items.entries(), ([index, item]) => [titles[index], item]).map((alike) => {
    const [[first, item]] = alike;
    const indexes = Mask.fromIndexes(alike.map(([index]) => index));
    return { title: titles[first] ?? `${noun}${alike.length > 1 ? "s" : ""} ${indexes}`, item };
  });
}

/**
 * A device with its groups side by side, as many as fit, and a line for each row. Every line is indented.
 * @param fold Draws groups that look alike once.
 */
export function renderChip<Cell>(
  terminal: Terminal,
  view: ChipView<Cell>,
  paint: (cell: Cell) => Paint,
  fold = false,
): string[] {
  const { dim } = terminal.colors;
  const { groups, groupName, groupTitles, rowName } = view;
  const runWidth = Math.max(0, ...groups.flat(2).map((run) => run.length));
  const drawRow = (runs: readonly (readonly Cell[])[]): Piece => [
    runs.map((run) => paintRun(run.map((cell) => paint(cell))) + " ".repeat(runWidth - run.length)).join(" "),
    runs.length * (runWidth + 1) - 1,
  ];
  const rowCount = Math.max(0, ...groups.map((rows) => rows.length));
  const labels = Array.from({ length: rowCount }, (_, row) => (rowCount > 1 ? `${rowName} ${row}` : ""));
  if (groups.length > 1) labels.unshift("");
  const drawn = groups.map((rows) => rows.map(drawRow));
  const titled = fold
    ? foldAlike(groupName, drawn, groupTitles)
    : drawn.map((item, index) => ({ title: groupTitles?.[index] ?? `${groupName} ${index}`, item }));
  const columns = titled.map(({ title, item }): Piece[] =>
    groups.length > 1 ? [[dim(title), title.length], ...item] : item,
  );

  const labelWidth = Math.max(0, ...labels.map(({ length }) => length));
  const columnWidth = Math.max(0, ...columns.flat().map(([, width]) => width));
  const room = terminal.io.columns - INDENT.length - labelWidth;
  const bands = Math.ceil(columns.length / Math.max(1, Math.floor(room / (GAP.length + columnWidth))));
  const perBand = Math.ceil(columns.length / bands);
  const lines: string[] = [];
  for (let first = 0; first < columns.length; first += perBand) {
    if (first > 0) lines.push("");
    for (const [row, label] of labels.entries()) {
      const cells = columns.slice(first, first + perBand).map((column) => {
        const [text, width] = column[row] ?? ["", 0];
        return GAP + text + " ".repeat(columnWidth - width);
      });
      lines.push(`${INDENT}${dim(label.padEnd(labelWidth))}${cells.join("")}`.trimEnd());
    }
  }
  return lines;
}

/** What each glyph means, on as few indented lines as fit. */
export function renderLegend(
  terminal: Terminal,
  entries: readonly (readonly [Paint, meaning: string])[],
): string[] {
  const lines: string[][] = [];
  let room = 0;
  for (const [{ glyph, color }, meaning] of entries) {
    const width = glyph.length + 1 + meaning.length;
    if (width > room) {
      lines.push([]);
      room = terminal.io.columns - INDENT.length;
    }
    lines.at(-1)?.push(`${color?.(glyph) ?? glyph} ${meaning}`);
    room -= width + 3;
  }
  return lines.map((line) => INDENT + line.join("   "));
}

/** What becomes of each unit under a setting, with a legend of the states that occur. */
export function renderUnitStates(terminal: Terminal, view: ChipView<UnitState>): string[] {
  const { green, yellow, red, dim } = terminal.colors;
  const paints: Record<UnitState, Paint> = {
    effective: { glyph: "#", color: green },
    wasted: { glyph: "o", color: yellow },
    unrestricted: { glyph: "!", color: red },
    off: { glyph: ".", color: dim },
  };
  const present = new Set<string>(view.groups.flat(3));
  const legend = Object.entries(paints)
    .filter(([state]) => present.has(state))
    .map(([state, paint]) => [paint, state] as const);
  return [...renderChip(terminal, view, (state) => paints[state]), ...renderLegend(terminal, legend)];
}
