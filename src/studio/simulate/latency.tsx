import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { inMicroseconds } from "../../base/text.ts";
import { isOverloaded } from "../../engine/predict/figures.ts";
import type { Basis, SimulatedTenant, Simulation } from "../../engine/predict/result.ts";
import type { Way } from "../../verbs/simulate/compare.ts";
import { nounOf, rangeText, reasonsOf, tenantFigures, timeText } from "../../verbs/simulate/wording.ts";
import { Chart, type Line, type Plot } from "../parts/chart.tsx";
import { TenantName } from "../parts/chip.tsx";
import { type Choice, chosen, SelectField } from "../parts/controls.tsx";
import { Card, Facts, Figures, figure, Table } from "../parts/layout.tsx";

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
const BASES: Readonly<Record<Basis, string>> = {
  trace: "One trace",
  traces: "Traces on slices of several sizes",
  measured: "Measured step times",
  kernels: "Kernels as they were written",
};

export const titleOf = (way: Way): string => way.replace(/^./, (letter) => letter.toUpperCase());

function tenantChoices(runs: readonly WayRun[]): Choice[] {
  return (runs[0]?.tenants ?? []).flatMap(({ name, launches, unfinished }, index): Choice[] =>
    launches + unfinished > 0 ? [[String(index), name]] : [],
  );
}

/** Undefined if the recording was cut before the tenant's end, as its start tells little of the whole run. */
function percentilesOf({ tenants, gpus }: Simulation, index: number): readonly number[] | undefined {
  const { gpu, requests, launches } = tenants[index] as SimulatedTenant;
  const { recording } = gpus.find((each) => each.index === gpu) ?? {};
  const recorded = recording?.launches[index];
  const isWhole = recording?.cutAtUs === null || recorded?.endUs.length === (requests?.count ?? launches);
  return isWhole ? recorded?.percentilesUs : undefined;
}

function noteOn({ requests, load, p99RangeUs }: SimulatedTenant): string | undefined {
  return isOverloaded(load) ? "overloaded" : requests && rangeText(p99RangeUs);
}

/** One tenant under each way of sharing. */
export function LatencyCard({ runs }: { runs: readonly WayRun[] }): JSX.Element {
  const choices = tenantChoices(runs);
  const index = Number(chosen("simulate.tenant", choices));
  const results = runs.map((run) => ({
    way: run.way,
    tenant: run.tenants[index] as SimulatedTenant,
    percentilesUs: percentilesOf(run, index),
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
      lines: results.map(({ way, tenant: { p50Us, p99Us, maxUs }, percentilesUs }) => {
        const known: Readonly<Record<number, number | null>> = percentilesUs ?? {
          50: p50Us,
          99: p99Us,
          100: maxUs,
        };
        const values = Array.from({ length: 101 }, (_, at) => known[at] || null);
        return { label: titleOf(way), ...LOOKS[way], ...(!percentilesUs && { style: "points" }), values };
      }),
    }),
    [runs, index],
  );
  const waits = results.flatMap(({ way, tenant }) => {
    const reasons = reasonsOf(tenant);
    return reasons.length > 0
      ? [[titleOf(way), `A ${nounOf(tenant)} waits ${reasons.join("; ")}.`] as const]
      : [];
  });
  const { requests } = results[0]?.tenant ?? {};
  const basis =
    requests &&
    `${BASES[requests.basis]}, and a model that was ${requests.isCalibrated ? "" : "not "}calibrated on this card. The real p99 is likely to lie in the range.`;
  return (
    <Card title="Latency" actions={<SelectField name="simulate.tenant" label="Tenant" choices={choices} />}>
      <div class="beside">
        <div class="stack">
          <Figures
            figures={results.map(({ way, tenant }) => ({
              label: `${titleOf(way)} p99`,
              value: timeText(tenant.p99Us),
              note: noteOn(tenant),
            }))}
          />
          <Facts facts={basis ? [...waits, ["Rests on", basis]] : waits} />
        </div>
        <Chart label={`The latency of ${results[0]?.tenant.name} at each percentile`} plot={plot} />
      </div>
      {results.some(({ percentilesUs }) => !percentilesUs) && (
        <p class="note">A run that is too long to record has points for its p50, its p99 and its maximum.</p>
      )}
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
          ...tenantFigures(unit).map(([title, cell]) => figure(title, ({ tenant }: Row) => cell(tenant))),
        ]}
      />
      {choices.length > MOST_TENANTS && (
        <p class="note">For the other {choices.length - MOST_TENANTS}, choose a tenant above.</p>
      )}
    </Card>
  );
}
