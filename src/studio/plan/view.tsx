import type { JSX } from "preact";
import { OPENING_SCENARIO, THREE_MODELS } from "../examples.ts";
import { useJob } from "../outcome.ts";
import { Columns } from "../parts/layout.tsx";
import { Results } from "../parts/results.tsx";
import { ScenarioCard, useScenario } from "../scenario.tsx";
import type { View } from "../view.ts";
import { worker } from "../worker.ts";
import { CurveCard } from "./curve.tsx";
import { withFixes } from "./fix.ts";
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
  const { findings, fixer } = withFixes(
    scenario.locate(job.outcome?.problems ?? planned?.plan.diagnostics ?? []),
    // The fix of an earlier text would overwrite what was typed since.
    planned?.checked === checked ? planned?.plan.nearest : undefined,
  );
  const hasTenants = planned !== undefined && planned.plan.tenants.length > 0;
  return (
    <Columns
      inputs={<TenantsCard scenario={scenario} planned={planned?.plan.tenants ?? []} />}
      more={<ScenarioCard scenario={scenario} findings={findings} />}
    >
      <Results
        job={job}
        activity="Planning"
        problems={scenario.problems}
        findings={findings}
        fixer={fixer}
        refusal="This cannot be planned"
        answer={hasTenants && <ChipCard {...planned} />}
      >
        {hasTenants && <SettingsCard {...planned} />}
        {planned && <CurveCard {...planned} />}
      </Results>
    </Columns>
  );
}

export const planView: View = {
  id: "plan",
  title: "Plan",
  question: "Which settings give each tenant its share?",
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
