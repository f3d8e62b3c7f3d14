import { printable } from "../../base/text.ts";
import type { Terminal } from "../io.ts";
import { widthOf } from "./wrap.ts";

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => string | number;
  readonly alignRight?: boolean;
  readonly color?: (row: Row) => (text: string) => string;
  /** Leaves the column out if all its cells are empty. */
  readonly optional?: boolean;
}

/** A column of numbers, which is left out if it has none. */
export function figure<Row>(title: string, cell: Column<Row>["cell"]): Column<Row> {
  return { title, cell, alignRight: true, optional: true };
}

export function renderTable<Row>(
  terminal: Terminal,
  columns: readonly Column<Row>[],
  rows: readonly Row[],
): string[] {
  const laidOut = columns.flatMap(({ title, cell, alignRight, color, optional }) => {
    const cells = rows.map((row) => printable(String(cell(row))));
    if (optional && cells.every((text) => text === "")) return [];
    const width = Math.max(title.length, ...cells.map(widthOf));
    const pad = (text: string, paint: (text: string) => string = String): string => {
      const gap = " ".repeat(width - widthOf(text));
      return alignRight ? gap + paint(text) : paint(text) + gap;
    };
    return [
      [pad(title, terminal.colors.bold), ...rows.map((row, index) => pad(cells[index] ?? "", color?.(row)))],
    ];
  });
  return Array.from({ length: rows.length + 1 }, (_, line) =>
    laidOut
      .map((cells) => cells[line])
      .join("  ")
      .trimEnd(),
  );
}
