import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { percent } from "../../base/text.ts";
import type { Device } from "../../model/device.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { withFixes } from "../edit/fix.ts";
import { OPENING_SCENARIO, THREE_MODELS } from "../examples.ts";
import { useFiles } from "../open.ts";
import { useJob } from "../outcome.ts";
import { Chart, type Line, type Plot } from "../parts/chart.tsx";
import { tenantColor } from "../parts/chip.tsx";
import { Card, Columns } from "../parts/layout.tsx";
import { Results } from "../parts/results.tsx";
import { ScenarioCard, ScenarioDrop, scenarioFixer, useScenario } from "../scenario.tsx";
import type { View } from "../view.ts";
import { worker } from "../worker.ts";
import { EffectCard } from "./effect.tsx";
import { LatencyCard } from "./latency.tsx";
import { ChipCard, type Planned, SettingsCard, shownGpu } from "./planned.tsx";
import { TenantsCard } from "./tenants.tsx";

const MOST_POINTS = 8;

function CurveCard({ plan, checked: { devices, controls } }: Planned): JSX.Element | null {
  const gpu = shownGpu(plan);
  const host = { device: devices[gpu] as Device, ...controls };
  const key = JSON.stringify(host);
  // The last device's curve stays until the next one's is there, and has no tenants meanwhile.
  const curve = useJob(
    async () => ({ key, device: host.device, points: await worker().speedCurve(host) }),
    [key],
  ).outcome?.value;
  const plot = useMemo((): Plot | undefined => {
    if (!curve?.points.length) return undefined;
    const { device, points } = curve;
    const consecutive = points.map((point) => point.consecutive);
    const placed = plan.tenants.flatMap((tenant, index) => {
      const slice = tenant.slices.find((each) => each.gpu === gpu);
      return slice && curve.key === key ? [{ ...slice, name: tenant.name, index }] : [];
    });
    const tenants = placed.slice(0, MOST_POINTS).map(
      ({ name, units, effectiveUnits, index }): Line => ({
        label: name,
        color: tenantColor(index),
        style: "points",
        values: points.map((point) =>
          point.units === units ? effectiveUnits / (plan.gpus[gpu]?.effectiveUnits ?? 1) : null,
        ),
      }),
    );
    const naive: Line = {
      label: "Consecutive bits",
      color: "--dim",
      style: "dashed",
      isStepped: true,
      spansGaps: true,
      values: consecutive,
    };
    return {
      x: {
        label: `${vendorOf(device).unit}s in the slice`,
        format: String,
        isWhole: true,
        range: [0, device.units],
      },
      y: { label: "Speed", format: percent, range: [0, 1] },
      xValues: points.map(({ units }) => units),
      lines: [
        {
          label: "Best slice",
          color: "--text",
          isStepped: true,
          values: points.map(({ planned }) => planned),
        },
        ...(points.some((point) => (point.consecutive ?? point.planned) !== point.planned) ? [naive] : []),
        ...tenants,
      ],
    };
  }, [curve, plan, gpu, key]);
  if (curve === undefined || plot === undefined) return null;
  const { device } = curve;
  return (
    <Card title="Speed against slice size">
      <Chart label={`The speed of a slice of each size on ${device.title ?? device.name}`} plot={plot} />
      <p class="note">
        For a large compute-bound kernel, as a part of the unmasked speed. Where a line is flat or falls, more{" "}
        {vendorOf(device).unit}s buy nothing.
      </p>
    </Card>
  );
}

function PlanView(): JSX.Element {
  const scenario = useScenario();
  const { text, source, checked } = scenario;
  const files = useFiles(scenario);
  const job = useJob(
    source &&
      checked &&
      (async (options) => ({
        text,
        scenario: source.scenario,
        checked,
        plan: await worker().plan(source.scenario, options),
      })),
    [scenario],
  );
  const planned = job.outcome?.value;
  const findings = withFixes(
    scenario.locate(job.outcome?.problems ?? planned?.plan.diagnostics ?? []),
    planned?.scenario.tenants,
    // The fix of an earlier text would overwrite what was typed since.
    planned?.checked === checked ? planned?.plan.nearest : undefined,
  );
  const hasTenants = planned !== undefined && planned.plan.tenants.length > 0;
  return (
    <ScenarioDrop files={files}>
      <Columns
        inputs={<TenantsCard scenario={scenario} files={files} planned={planned?.plan.tenants ?? []} />}
        more={<ScenarioCard scenario={scenario} files={files} findings={findings} />}
      >
        <Results
          job={job}
          activity="Planning"
          problems={scenario.problems}
          findings={findings}
          fixer={scenarioFixer}
          refusal="This cannot be planned"
          answer={hasTenants && <ChipCard {...planned} />}
        >
          {planned && <LatencyCard planned={planned} />}
          {hasTenants && <EffectCard {...planned} />}
          {hasTenants && <SettingsCard {...planned} />}
          {planned && <CurveCard {...planned} />}
        </Results>
      </Columns>
    </ScenarioDrop>
  );
}

export const planView: View = {
  id: "plan",
  title: "Plan",
  question: "Which slice does each model need, and how do I give it that?",
  defaults: { scenario: OPENING_SCENARIO, "plan.gpu": "0", "plan.format": "sh" },
  examples: [
    {
      title: "Three real models",
      summary: "The least of an H200 that keeps each p99.",
      fields: { scenario: THREE_MODELS },
    },
  ],
  Component: PlanView,
};
