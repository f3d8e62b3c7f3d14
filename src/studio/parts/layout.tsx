import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";
import { CopyButton } from "./buttons.tsx";

/** What is edited, beside what comes of it. A narrow screen has `inputs` above that, and `more` below. */
export function Columns({
  inputs,
  more,
  children,
}: {
  inputs: ComponentChildren;
  more?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class={more ? "columns wide" : "columns"}>
      <div class="stack">{inputs}</div>
      <div class="stack results">{children}</div>
      {more}
    </div>
  );
}

export function Card({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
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

export function Facts({
  facts,
}: {
  facts: readonly (readonly [label: string, value: ComponentChildren])[];
}): JSX.Element {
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
export function Copyables({
  items,
}: {
  items: readonly (readonly [label: string, text: string])[];
}): JSX.Element {
  const facts = items.map(([label, text]) => {
    const value = (
      <span class="copyable">
        <Code text={text} />
        <CopyButton text={text} what={label} />
      </span>
    );
    return [label, value] as const;
  });
  return <Facts facts={facts} />;
}

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => ComponentChildren;
  readonly isNumber?: boolean;
  readonly isCurrent?: boolean;
  /** Leaves the column out if all its cells are empty. */
  readonly optional?: boolean;
}

const classOf = ({
  isNumber,
  isCurrent,
}: Pick<Column<never>, "isNumber" | "isCurrent">): string | undefined =>
  isNumber ? "number" : isCurrent ? "current" : undefined;

/** The first column heads its row. */
export function Table<Row>({
  label,
  columns,
  rows,
}: {
  label: string;
  columns: readonly Column<Row>[];
  rows: readonly Row[];
}): JSX.Element {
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
