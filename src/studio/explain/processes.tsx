import type { JSX } from "preact";
import { listed } from "../../base/text.ts";
import type { ExplainedProcess } from "../../verbs/explain/processes.ts";
import { Card, Code, Table } from "../parts/layout.tsx";
import { update } from "../state.ts";

interface Props {
  readonly processes: readonly ExplainedProcess[];
  readonly shown: number | undefined;
  readonly unit: string;
}

/** Every program, service or container of a file. The one that is pressed is drawn below. */
export function ProcessesCard({ processes, shown, unit }: Props): JSX.Element {
  const rows = processes.map((process, index) => ({ ...process, index }));
  type Row = (typeof rows)[number];
  const count = (key: "reachedUnits" | "effectiveUnits") => (row: Row) =>
    row.unknown.length > 0 ? "?" : row.gpus.map((gpu) => gpu[key]).join(" + ") || "no GPU";
  const settingsOf = ({ settings, unknown }: Row): string =>
    [
      ...Object.entries(settings).map((setting) => setting.join("=")),
      ...(unknown.length > 0 ? [`${listed(unknown)}: not known until it runs`] : []),
    ].join("\n");
  const choose = ({ index, name }: Row) => (
    <button
      type="button"
      class={index === shown ? "small primary" : "small"}
      aria-pressed={index === shown}
      onClick={() => update({ "explain.process": String(index) })}
    >
      <bdi title={name}>{name}</bdi>
    </button>
  );
  return (
    <Card title="Processes">
      <Table<Row>
        label="What each process gets"
        rows={rows}
        columns={[
          { title: "Process", cell: choose },
          { title: "Line", cell: ({ line }) => line, isNumber: true },
          { title: `${unit}s reached`, cell: count("reachedUnits"), isNumber: true },
          { title: "Effective", cell: count("effectiveUnits"), isNumber: true },
          { title: "Settings", cell: (row) => <Code text={settingsOf(row) || "none"} /> },
        ]}
      />
    </Card>
  );
}
