// Each model's p99 against the size of its slice.
import type { JSX } from "preact";
import { useContext, useEffect, useMemo } from "preact/hooks";
import { counted, inMicroseconds } from "../../base/text.ts";
import { isOverloaded } from "../../engine/predict/figures.ts";
import type { CheckedTenant } from "../../model/scenario.ts";
import { planningFor } from "../../verbs/plan/planning.ts";
import type { Sweep } from "../../verbs/simulate/sweep.ts";
import { useJob } from "../outcome.ts";
import { IsStale } from "../parts/buttons.tsx";
import { Chart, type Line, type Plot } from "../parts/chart.tsx";
import { TenantName, tenantColor } from "../parts/chip.tsx";
import { Findings } from "../parts/findings.tsx";
import { Card } from "../parts/layout.tsx";
import { worker } from "../worker.ts";
import type { Planned } from "./planned.tsx";

/** Each costs a simulation for every size. */
const MOST_CHARTS = 8;

function plotOf({ plan, checked }: Planned, index: number, { points }: Sweep): Plot | undefined {
  const { ask, requests } = checked.tenants[index] as CheckedTenant;
  const color = tenantColor(index);
  // Where requests outrun their service, a p99 only tells how long the run was.
  const results = points.map(({ tenants: { [index]: own } }) =>
    own && !isOverloaded(own.load) ? own : null,
  );
  const p99s = results.map((result) => result?.p99Us || null);
  if (p99s.every((value) => value === null)) return undefined;
  const xValues = points.map(({ effectiveUnits }) => effectiveUnits);
  const edge = (label: string, at: number): Line => ({
    label,
    color,
    style: "edge",
    values: results.map((result) => result?.p99RangeUs?.[at] || null),
  });
  const planned = plan.tenants[index];
  const chosen = xValues.map((units, at) =>
    units === planned?.effectiveUnits ? (planned.predictedP99Us ?? p99s[at] ?? null) : null,
  );
  const lines: (Line | false | undefined)[] = [
    { label: "p99", color, values: p99s, style: p99s.filter(Boolean).length > 1 ? "solid" : "points" },
    requests && edge("High", 1),
    requests && edge("Low", 0),
    ask.kind === "target" && {
      label: "Target",
      color: "--text",
      style: "dashed",
      values: xValues.map(() => ask.p99Us),
    },
    chosen.some(Boolean) && { label: "Planned", color: "--text", style: "points", values: chosen },
  ];
  return {
    x: { label: `Effective ${planningFor(checked).unit}s`, format: String, isWhole: true },
    y: { label: "Latency", format: inMicroseconds, isLogarithmic: true },
    xValues,
    lines: lines.filter((line) => typeof line === "object"),
    height: 210,
  };
}

function TenantCurve({ planned, index }: { planned: Planned; index: number }): JSX.Element {
  const { name } = planned.checked.tenants[index] as CheckedTenant;
  const job = useJob(
    async (options) => plotOf(planned, index, await worker().sweep(planned.scenario, name, options)),
    [planned],
  );
  const { value: plot, problems } = job.outcome ?? {};
  const isBusy = job.progress !== undefined || job.isCancelled;
  const isStale = useContext(IsStale);
  // The next plan should not have to wait for the curves of this one.
  useEffect(() => {
    if (isStale && isBusy) job.cancel();
  }, [isStale]);
  return (
    <div aria-busy={isBusy}>
      <h3>
        <TenantName index={index} name={name} />
      </h3>
      {plot && <Chart label={`The p99 of ${name} on a slice of each size`} plot={plot} />}
      <Findings diagnostics={problems ?? []} />
      {!plot && !problems && (
        <p class="empty">{isBusy ? "Trying each size…" : "No slice that is left keeps up with its work."}</p>
      )}
    </div>
  );
}

export function LatencyCard({ planned }: { planned: Planned }): JSX.Element | null {
  const { plan, checked } = planned;
  const isDivisible = useMemo(() => planningFor(checked).planner.isDivisible, [checked]);
  // A target that is missed takes all the room that it can use, and leaves the others no sizes to try.
  const isShown = ({ name, requests, ask }: CheckedTenant): boolean =>
    plan.tenants.length > 0
      ? requests !== undefined || ask.kind === "target"
      : plan.diagnostics.some(({ code, tenant }) => code === "target-missed" && tenant === name);
  const models = [...checked.tenants.entries()].filter(([, tenant]) => isShown(tenant));
  if (models.length === 0 || !isDivisible) return null;
  return (
    <Card title="Latency against slice size">
      <div class="beside">
        {models.slice(0, MOST_CHARTS).map(([index, { name }]) => (
          <TenantCurve key={name} planned={planned} index={index} />
        ))}
      </div>
      <p class="note">
        Each size that is left beside the other tenants is simulated with them running. The real p99 is likely
        to lie in the shaded range, and a line starts where the slice keeps up with the requests.
        {models.length > MOST_CHARTS &&
          ` For the other ${counted(models.length - MOST_CHARTS, "tenant")}, use coremask simulate --sweep.`}
      </p>
    </Card>
  );
}
