import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";
import { CopyButton } from "./buttons.tsx";

interface ColumnsProps {
  inputs: ComponentChildren;
  more?: ComponentChildren;
  children: ComponentChildren;
}

/** What is edited, beside what comes of it. A narrow screen has `inputs` above that, and `more` below. */
export function Columns({ inputs, more, children }: ColumnsProps): JSX.Element {
  return (
    <div class={more ? "columns wide" : "columns"}>
      <div class="stack">{inputs}</div>
      <div class="stack results">{children}</div>
      {more}
    </div>
  );
}

interface CardProps {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, actions, children }: CardProps): JSX.Element {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-head">
        <h2 id={id}>{title}</h2>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

export interface Figure {
  readonly label: string;
  readonly value: string | number;
  readonly note?: string;
}

/** A view's few headline numbers. */
export function Figures({ figures }: { figures: readonly Figure[] }): JSX.Element {
  return (
    <dl class="figures">
      {figures.map(({ label, value, note }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>
            <strong>{value}</strong> {note}
          </dd>
        </div>
      ))}
    </dl>
  );
}

type Pairs<Value> = readonly (readonly [label: string, value: Value])[];

export function Facts({ facts }: { facts: Pairs<ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {facts.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A long list breaks after a comma, and not inside a number. */
export function Code({ text }: { text: string }): JSX.Element {
  return <code>{text.match(/.{8,}?,|.+/gs)?.flatMap((part, index) => [part, <wbr key={index} />])}</code>;
}

/** Text for a machine, each piece with its own button. */
export function Copyables({ items }: { items: Pairs<string> }): JSX.Element {
  const copyable = (label: string, text: string) => (
    <span class="copyable">
      <Code text={text} />
      <CopyButton text={text} what={label} />
    </span>
  );
  return <Facts facts={items.map(([label, text]) => [label, copyable(label, text)])} />;
}

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => ComponentChildren;
  readonly isNumber?: boolean;
  readonly isCurrent?: boolean;
  /** Leaves the column out if all its cells are empty. */
  readonly optional?: boolean;
}

/** A column of numbers, which is left out if it has none. */
export function figure<Row>(title: string, cell: Column<Row>["cell"]): Column<Row> {
  return { title, cell, isNumber: true, optional: true };
}

const classOf = ({ isNumber, isCurrent }: Partial<Column<never>>): string | undefined =>
  isNumber ? "number" : isCurrent ? "current" : undefined;

interface TableProps<Row> {
  label: string;
  columns: readonly Column<Row>[];
  rows: readonly Row[];
}

/** The first column heads its row. */
export function Table<Row>({ label, columns, rows }: TableProps<Row>): JSX.Element {
  const shown = columns.filter(({ optional, cell }) => !optional || rows.some((row) => cell(row) !== ""));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: A region that scrolls must be reachable by keyboard.
    <section class="scrolls" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {shown.map((column) => (
              <th key={column.title} scope="col" class={classOf(column)}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {shown.map(({ title, cell, ...look }, column) =>
                column === 0 ? (
                  <th key={title} scope="row">
                    {cell(row)}
                  </th>
                ) : (
                  <td key={title} class={classOf(look)}>
                    {cell(row)}
                  </td>
                ),
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
