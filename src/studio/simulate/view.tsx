import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Diagnostic, hasErrors } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { inBytes, listed, percent } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { Device } from "../../model/device.ts";
import type { Scenario } from "../../model/scenario.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { type Comparison, WAYS, type Way } from "../../verbs/simulate/compare.ts";
import { withFixes } from "../edit/fix.ts";
import { MODELS_BESIDE_A_BATCH, NOISY_NEIGHBOUR, OPENING_SCENARIO } from "../examples.ts";
import { useFiles } from "../open.ts";
import { useJob } from "../outcome.ts";
import { DownloadButton } from "../parts/buttons.tsx";
import { type Choice, chosen, SelectField } from "../parts/controls.tsx";
import { download } from "../parts/files.ts";
import { Findings } from "../parts/findings.tsx";
import { Card, Columns } from "../parts/layout.tsx";
import { JobStatus, Results } from "../parts/results.tsx";
import { ScenarioCard, ScenarioDrop, scenarioFixer, useScenario } from "../scenario.tsx";
import { type Pane, Timelines } from "../timeline/timelines.tsx";
import type { View } from "../view.ts";
import { worker } from "../worker.ts";
import { LatencyCard, TenantsTable, titleOf, type WayRun } from "./latency.tsx";

/** A page has to hold the whole file. */
const MOST_BYTES = 512 * 1024 * 1024;

/** Repeats one run of the comparison, and saves its Chrome trace. */
function TraceButton({ scenario, way }: { scenario: Scenario; way: Way }): JSX.Element {
  const [asked, ask] = useState<{ scenario: Scenario }>();
  const job = useJob(
    asked?.scenario !== scenario
      ? undefined
      : async (options) => {
          const parts: Blob[] = [];
          let bytes = 0;
          const trace = (text: string): void => {
            bytes += text.length;
            parts.push(new Blob([text]));
            if (bytes <= MOST_BYTES) return;
            const message = `The trace is over ${inBytes(MOST_BYTES)}. Write it with coremask simulate --trace.`;
            throw inputError("limit-exceeded", message);
          };
          await worker().compare(scenario, { ...options, only: way, trace });
          download(`${way}.trace.json`, parts, "application/json");
        },
    [asked, scenario],
  );
  return (
    <>
      <DownloadButton title="For ui.perfetto.dev" onClick={() => ask({ scenario })}>
        Download trace<span class="unseen"> of the {way} run</span>
      </DownloadButton>
      {!job.isCancelled && <JobStatus job={job} label="Writing the trace" />}
      <Findings diagnostics={job.outcome?.problems ?? []} />
    </>
  );
}

/** A whole run of requests is a blur, so the timeline opens on this many of the busiest tenant's. */
const OPENING_REQUESTS = 20;

const runsOf = (comparison: Comparison | undefined): WayRun[] =>
  WAYS.flatMap((way) => (comparison?.[way] ? [{ way, ...comparison[way] }] : []));

/** What several runs find is said once. */
function findingsOf(comparison: Comparison, runs: readonly WayRun[]): Diagnostic[] {
  const found = runs.flatMap(({ way, diagnostics }) => diagnostics.map((finding) => ({ way, finding })));
  const ofRuns = groupAlike(found, ({ finding }) => finding).map((alike) => {
    const [{ finding }] = alike;
    const ways = listed(alike.map(({ way }) => way));
    return alike.length === runs.length
      ? finding
      : { ...finding, message: `When ${ways}: ${finding.message}` };
  });
  return [...ofRuns, ...comparison.diagnostics];
}

function TimelineCard({ runs, scenario }: { runs: readonly WayRun[]; scenario: Scenario }): JSX.Element {
  const gpus = (runs[0]?.gpus ?? []).map(({ index }): Choice => [String(index), `GPU ${index}`]);
  const ways = runs.map(({ way }): Choice => [way, titleOf(way)]);
  const sides = [
    ["simulate.left", "Compare", ways],
    ["simulate.right", "With", ways.toReversed()],
  ] as const;
  const panes = sides.slice(0, runs.length).flatMap(([name, label, choices]): Pane[] => {
    const run = runs.find(({ way }) => way === chosen(name, choices));
    const gpu = run?.gpus.find(({ index }) => index === Number(chosen("simulate.gpu", gpus)));
    if (run === undefined || gpu?.recording === undefined) return [];
    const heading = (
      <>
        <div class="actions">
          <SelectField name={name} label={label} choices={choices} />
          <TraceButton key={run.way} scenario={scenario} way={run.way} />
        </div>
        <span class="note">{percent(gpu.utilisation)} busy</span>
      </>
    );
    return [{ label: run.way, heading, tenants: run.tenants, recording: gpu.recording, endUs: gpu.endUs }];
  });
  const openingUs = Math.min(
    ...panes.flatMap(({ tenants, recording }) =>
      recording.launches.flatMap(
        ({ endUs }, at) => (tenants[at]?.requests && endUs[OPENING_REQUESTS - 1]) ?? [],
      ),
    ),
  );
  const actions = gpus.length > 1 && <SelectField name="simulate.gpu" label="Show" choices={gpus} />;
  return (
    <Card title="Timeline" actions={actions}>
      <Timelines name="simulate.window" panes={panes} openingUs={openingUs} />
    </Card>
  );
}

function Simulate(): JSX.Element {
  const scenario = useScenario();
  const { source, checked } = scenario;
  const files = useFiles(scenario);
  const job = useJob(
    source &&
      checked &&
      (async (options) => {
        const given = source.scenario;
        const comparison = await worker().compare(given, { ...options, record: true });
        // A comparison names the nearest request in words alone, so the plan is asked for it.
        const plan = hasErrors(comparison.diagnostics) ? await worker().plan(given, options) : undefined;
        const { unit } = vendorOf(checked.devices[0] as Device);
        return { given, unit, comparison, nearest: plan?.nearest };
      }),
    [scenario],
  );
  const done = job.outcome?.value;
  const runs = useMemo(() => runsOf(done?.comparison), [done]);
  const findings = withFixes(
    scenario.locate(job.outcome?.problems ?? (done ? findingsOf(done.comparison, runs) : [])),
    done?.given.tenants,
    done?.given === source?.scenario ? done?.nearest : undefined,
  );
  const hasRuns = done !== undefined && runs.length > 0;
  const answer = hasRuns && (
    <>
      <LatencyCard runs={runs} />
      <TimelineCard runs={runs} scenario={done.given} />
    </>
  );
  return (
    <ScenarioDrop files={files}>
      <Columns inputs={<ScenarioCard scenario={scenario} files={files} findings={findings} />}>
        <Results
          job={job}
          activity="Simulating"
          problems={scenario.problems}
          findings={findings}
          fixer={scenarioFixer}
          refusal="This cannot be simulated"
          answer={answer}
        >
          {hasRuns && <TenantsTable runs={runs} unit={done.unit} />}
        </Results>
      </Columns>
    </ScenarioDrop>
  );
}

export const simulateView: View = {
  id: "simulate",
  title: "Simulate",
  question: "What will each tenant's latency be?",
  defaults: {
    scenario: OPENING_SCENARIO,
    "simulate.tenant": "0",
    "simulate.gpu": "0",
    "simulate.left": "shared",
    "simulate.right": "partitioned",
    "simulate.window": "",
  },
  examples: [
    {
      title: "Beside a batch job",
      summary: "Two real models share an H200 with a third.",
      fields: { scenario: MODELS_BESIDE_A_BATCH },
    },
    {
      title: "The noisy neighbour",
      summary: "On an H100, 8 SMs of its own save a chat's p99.",
      fields: { scenario: NOISY_NEIGHBOUR, "simulate.window": "0,16000" },
    },
  ],
  Component: Simulate,
};
