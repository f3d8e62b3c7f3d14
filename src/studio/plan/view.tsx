import type { JSX } from "preact";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { useJob } from "../outcome.ts";
import { Findings } from "../parts/findings.tsx";
import { Card, Columns, JobStatus } from "../parts/layout.tsx";
import { OPENING_SCENARIO, ScenarioCard, useScenario } from "../scenario.tsx";
import type { View } from "../view.ts";
import { worker } from "../worker.ts";
import { CurveCard } from "./curve.tsx";
import { takeNearest } from "./edit.ts";
import { ChipCard, SettingsCard } from "./planned.tsx";
import { TenantsCard } from "./tenants.tsx";

function PlanView(): JSX.Element {
  const scenario = useScenario();
  const { source, checked } = scenario;
  const job = useJob(
    source &&
      checked &&
      (async (options) => ({ checked, plan: await worker().plan(source.scenario, options) })),
    [scenario],
  );
  const planned = job.outcome?.value;
  const findings = (job.outcome?.problems ?? planned?.plan.diagnostics ?? []).map(
    (finding) => source?.locate(finding) ?? finding,
  );
  const nearest = planned?.plan.nearest;
  const fixer = (finding: Diagnostic) =>
    nearest && finding === findings[0] ? () => takeNearest(nearest) : undefined;
  const hasTenants = planned !== undefined && planned.plan.tenants.length > 0;
  const findingsCard = findings.length > 0 && (
    <Card title={hasTenants ? "Findings" : "This cannot be planned"}>
      <Findings diagnostics={findings} fixer={fixer} />
    </Card>
  );
  const isUrgent = findings.some(({ severity }) => severity === "error");
  return (
    <Columns
      inputs={<TenantsCard scenario={scenario} planned={planned?.plan.tenants ?? []} />}
      more={<ScenarioCard scenario={scenario} findings={findings} />}
    >
      <JobStatus job={job} label="Planning" />
      {checked === undefined && <p class="empty">The plan appears once the scenario has no errors.</p>}
      <div class="stack" aria-busy={job.progress !== undefined}>
        {isUrgent && findingsCard}
        {hasTenants && <ChipCard {...planned} />}
        {planned && <CurveCard {...planned} />}
        {hasTenants && <SettingsCard {...planned} />}
        {!isUrgent && findingsCard}
      </div>
    </Columns>
  );
}

export const planView: View = {
  id: "plan",
  title: "Plan",
  question: "Which settings give each tenant its share?",
  defaults: { scenario: OPENING_SCENARIO, "plan.gpu": "0", "plan.format": "sh" },
  examples: [],
  Component: PlanView,
};
