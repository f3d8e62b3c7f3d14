import type { JSX } from "preact";
import { stringify } from "yaml";
import type { ProgressOptions } from "../../base/steps.ts";
import type { SimulatedGpu, SimulatedTenant } from "../../engine/predict/result.ts";
import type { Scenario } from "../../model/scenario.ts";
import { findDevice } from "../../vendors/devices.ts";
import type { OpenClDevice } from "../../vendors/opencl/device.ts";
import { LEVELS } from "../../vendors/opencl/hints.ts";
import { tenantFigures } from "../../verbs/simulate/wording.ts";
import { attempt, useJob } from "../outcome.ts";
import { Button, RemoveButton } from "../parts/buttons.tsx";
import { Select, SelectField, TextField } from "../parts/controls.tsx";
import { LiveFindings } from "../parts/findings.tsx";
import { Card, type Column, Columns, Table } from "../parts/layout.tsx";
import { Results } from "../parts/results.tsx";
import { SourceCard } from "../parts/source.tsx";
import { replaceWith } from "../replace.ts";
import type { View } from "../view.ts";
import { worker } from "../worker.ts";
import { PhoneCharts, type PhoneRun } from "./charts.tsx";
import {
  deviceChoices,
  FINISHES,
  HINTS,
  NEIGHBOURS,
  phoneCode,
  phoneScenario,
  readPhases,
  writePhases,
} from "./phone.ts";

interface Row {
  readonly title: string;
  readonly gpu: SimulatedGpu;
  readonly tenant: SimulatedTenant;
}

const COLUMNS: readonly Column<Row>[] = [
  { title: "Hints", cell: ({ title }) => title },
  {
    title: "Mean clock",
    cell: ({ gpu }) => `${Math.round(gpu.figures.meanClockMhz ?? 0)} MHz`,
    isNumber: true,
  },
  { title: "Relative energy", cell: ({ gpu }) => gpu.figures.relativeEnergy?.toFixed(2), isNumber: true },
  ...tenantFigures("CU")
    .filter(([title]) => ["p50", "p99", "Missed"].includes(title))
    .map(([title, cell]) => ({ title, cell: ({ tenant }: Row) => cell(tenant), isNumber: true })),
];

function Phases(): JSX.Element {
  const phases = readPhases();
  return (
    <ol class="phases">
      {phases.map((phase, index) => (
        <li key={index}>
          {index === 0 ? "First" : "then"}
          <Select
            aria-label={`Hint ${index + 1}`}
            value={phase.level}
            choices={HINTS}
            onPick={(level) => writePhases(phases.with(index, { ...phase, level }))}
          />
          for
          <input
            aria-label={`Length of hint ${index + 1}, in ms`}
            inputMode="decimal"
            value={phase.forMs}
            onInput={({ currentTarget }) =>
              writePhases(phases.with(index, { ...phase, forMs: currentTarget.value }), true)
            }
          />
          ms
          <RemoveButton
            what={`hint ${index + 1}`}
            disabled={phases.length === 1}
            onClick={() => writePhases(phases.toSpliced(index, 1))}
          />
        </li>
      ))}
    </ol>
  );
}

/** The scenario with its changing hints, and then with each hint held. */
async function simulatePhone(scenario: Scenario, { signal, onProgress }: Required<ProgressOptions>) {
  const held = LEVELS.map((level) => phoneScenario(level));
  const results = await Promise.all(
    [scenario, ...held].map((one, index) =>
      worker().simulate(one, {
        signal,
        kernels: false,
        record: index === 0,
        onProgress: (fraction) => onProgress((index + fraction) / (held.length + 1)),
      }),
    ),
  );
  const rows = results.map(({ gpus, tenants }, index) => ({
    title: index === 0 ? "As listed" : `Always ${LEVELS[index - 1]}`,
    gpu: gpus[0] as SimulatedGpu,
    tenant: tenants[0] as SimulatedTenant,
  }));
  const { recording, endUs } = rows[0]?.gpu ?? {};
  const { perfHint: firstHint, deadlineUs } = scenario.tenants[0] ?? {};
  const run = {
    device: findDevice(scenario.device as string) as OpenClDevice,
    recording,
    endUs,
    firstHint,
    deadlineUs,
  };
  return { rows, run: run as PhoneRun, diagnostics: results[0]?.diagnostics ?? [] };
}

function Adreno(): JSX.Element {
  const { value: scenario, problems } = attempt(() => phoneScenario());
  const job = useJob(scenario && ((options) => simulatePhone(scenario, options)), [JSON.stringify(scenario)]);
  const code = scenario && attempt(() => phoneCode(scenario)).value;
  const done = job.outcome?.value;
  const add = (
    <Button onClick={() => writePhases([...readPhases(), { level: "normal", forMs: "300" }])}>
      Add hint
    </Button>
  );
  const open = (
    <Button
      onClick={() => replaceWith({ view: "simulate", scenario: stringify(scenario), "simulate.window": "" })}
    >
      Open as a scenario
    </Button>
  );
  const inputs = (
    <>
      <Card title="An app that draws frames">
        <SelectField name="adreno.device" label="GPU" choices={deviceChoices()} isInput />
        <div class="row pairs">
          <TextField name="adreno.rate" label="Frames a second" isNumber />
          <TextField name="adreno.work" label="Work at top clock, in ms" />
          <SelectField name="adreno.neighbour" label="Another app" choices={NEIGHBOURS} isInput />
          <SelectField name="adreno.finish" label="Hints change" choices={FINISHES} isInput />
        </div>
      </Card>
      <Card title="Its performance hints" actions={add}>
        <Phases />
        <LiveFindings diagnostics={problems ?? []} />
      </Card>
    </>
  );
  return (
    <Columns inputs={inputs}>
      <Results
        job={job}
        activity="Simulating"
        problems={problems ?? []}
        findings={job.outcome?.problems ?? done?.diagnostics ?? []}
        refusal="This cannot be simulated"
        answer={
          done && (
            <Card title="The hints over time" actions={open}>
              <PhoneCharts run={done.run} />
            </Card>
          )
        }
      >
        {done && (
          <Card title="Against one hint throughout">
            <Table label="The app under each choice of hints" rows={done.rows} columns={COLUMNS} />
          </Card>
        )}
        {code && <SourceCard code={code} />}
      </Results>
    </Columns>
  );
}

export const adrenoView: View = {
  id: "adreno",
  title: "Adreno",
  question: "What does each performance hint cost, and save?",
  defaults: {
    "adreno.device": "adreno-740",
    "adreno.rate": "60",
    "adreno.work": "5",
    "adreno.neighbour": "",
    "adreno.finish": "true",
    "adreno.hints": "high:300,normal:400,low:300",
  },
  examples: [{ title: "The three hints", summary: "An Adreno trades latency for energy.", fields: {} }],
  Component: Adreno,
};
