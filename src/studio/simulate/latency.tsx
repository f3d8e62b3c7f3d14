import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { inMicroseconds } from "../../base/text.ts";
import type { Way } from "../../simulate/compare.ts";
import type { SimulatedTenant, Simulation } from "../../simulate/result.ts";
import { reasonsOf, tenantFigures, timeText } from "../../simulate/wording.ts";
import { Chart, type Line, type Plot } from "../parts/chart.tsx";
import { TenantName } from "../parts/chip.tsx";
import { type Choice, chosen, SelectField } from "../parts/controls.tsx";
import { Card, Facts, Figures, Table } from "../parts/layout.tsx";

/** One way of sharing that the device has. */
export interface WayRun extends Simulation {
  readonly way: Way;
}

const MOST_TENANTS = 32;
const LOOKS: Readonly<Record<Way, Pick<Line, "color" | "style">>> = {
  shared: { color: "--tenant-6", style: "dashed" },
  prioritised: { color: "--dim", style: "dotted" },
  partitioned: { color: "--accent" },
};

export const titleOf = (way: Way): string => way.replace(/^./, (letter) => letter.toUpperCase());

function tenantChoices(runs: readonly WayRun[]): Choice[] {
  return (runs[0]?.tenants ?? []).flatMap(({ name, launches, unfinished }, index): Choice[] =>
    launches + unfinished > 0 ? [[String(index), name]] : [],
  );
}

/** One tenant under each way of sharing. */
export function LatencyCard({ runs }: { runs: readonly WayRun[] }): JSX.Element {
  const choices = tenantChoices(runs);
  const index = Number(chosen("simulate.tenant", choices));
  const results = runs.map(({ way, tenants, gpus }) => ({
    way,
    gpus,
    tenant: tenants[index] as SimulatedTenant,
  }));
  const plot = useMemo(
    (): Plot => ({
      x: {
        label: "Percentile",
        isUnlabelled: true,
        format: (percentile) => `p${percentile}`,
        range: [0, 100],
      },
      y: { label: "Latency", format: inMicroseconds, isLogarithmic: true },
      xValues: Array.from({ length: 101 }, (_, percentile) => percentile),
      height: 200,
      lines: results.map(({ way, gpus, tenant }) => {
        const recorded = gpus.find((gpu) => gpu.index === tenant.gpu)?.recording?.launches[index];
        const values = Array.from({ length: 101 }, (_, at) => recorded?.percentilesUs[at] || null);
        return { label: titleOf(way), ...LOOKS[way], values };
      }),
    }),
    [runs, index],
  );
  const waits = results.flatMap(({ way, tenant }) => {
    const reasons = reasonsOf(tenant);
    return reasons.length > 0 ? [[titleOf(way), `A launch waits ${reasons.join("; ")}.`] as const] : [];
  });
  return (
    <Card title="Latency" actions={<SelectField name="simulate.tenant" label="Tenant" choices={choices} />}>
      <div class="beside">
        <div class="stack">
          <Figures
            figures={results.map(({ way, tenant }) => ({
              label: `${titleOf(way)} p99`,
              value: timeText(tenant.p99Us),
            }))}
          />
          <Facts facts={waits} />
        </div>
        <Chart label={`The latency of ${results[0]?.tenant.name} at each percentile`} plot={plot} />
      </div>
    </Card>
  );
}

export function TenantsTable({ runs, unit }: { runs: readonly WayRun[]; unit: string }): JSX.Element {
  const choices = tenantChoices(runs);
  const rows = choices.slice(0, MOST_TENANTS).flatMap(([at]) =>
    runs.map(({ way, tenants }) => ({
      index: Number(at),
      way,
      tenant: tenants[Number(at)] as SimulatedTenant,
    })),
  );
  const hasSeveralGpus = runs.some(({ gpus }) => gpus.length > 1);
  type Row = (typeof rows)[number];
  return (
    <Card title="Every tenant">
      <Table<Row>
        label="Each tenant under each way of sharing"
        rows={rows}
        columns={[
          { title: "Tenant", cell: ({ index, tenant }) => <TenantName index={index} name={tenant.name} /> },
          { title: "GPU", cell: ({ tenant }) => (hasSeveralGpus ? tenant.gpu : ""), optional: true },
          { title: "Run", cell: ({ way }) => way },
          ...tenantFigures(unit).map(([title, cell]) => ({
            title,
            cell: ({ tenant }: Row) => cell(tenant),
            isNumber: true,
            optional: true,
          })),
        ]}
      />
      {choices.length > MOST_TENANTS && (
        <p class="note">For the other {choices.length - MOST_TENANTS}, choose a tenant above.</p>
      )}
    </Card>
  );
}
