// The scenario that the Plan and Simulate views share, as YAML text.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Diagnostic } from "../base/diagnostic.ts";
import { spanOfLine } from "../explain/edit.ts";
import { checkScenario } from "../scenario/check.ts";
import { readScenarioText, type ScenarioSource } from "../scenario/read.ts";
import type { CheckedScenario } from "../scenario/scenario.ts";
import { attempt } from "./outcome.ts";
import { Editor } from "./parts/editor.tsx";
import { download } from "./parts/files.ts";
import { Findings } from "./parts/findings.tsx";
import { Card } from "./parts/layout.tsx";
import { field, update } from "./state.ts";

export const OPENING_SCENARIO = `version: 1
device: mi300x
tenants:
  - name: chat
    share: 25%
    deadlineUs: 1000
    kernels:
      - blocks: 288
        threads: 1024
        blockUs: 120
        everyUs: 2000
        arrivals: poisson
        count: 30
  - name: embed
    units: 32
    kernels:
      - blocks: 512
        threads: 256
        blockUs: 200
        everyUs: 5000
        count: 12
  - name: batch
    share: rest
    kernels:
      - blocks: 4864
        threads: 256
        blockUs: 900
        blockJitter: 0.05
        count: 24
`;

export interface ReadScenario {
  readonly text: string;
  /** Undefined if the text is no YAML. */
  readonly source: ScenarioSource | undefined;
  /** Undefined if there are `problems`. */
  readonly checked: CheckedScenario | undefined;
  readonly problems: readonly Diagnostic[];
  /** The findings with their lines and columns. */
  locate(findings: readonly Diagnostic[]): Diagnostic[];
}

export function useScenario(): ReadScenario {
  const text = field("scenario").replace(/\r\n?/g, "\n");
  return useMemo(() => {
    const { value: source, problems = [] } = attempt(() => readScenarioText(text));
    const checked = source && attempt(() => checkScenario(source.scenario));
    const locate = (findings: readonly Diagnostic[]) => findings.map((each) => source?.locate(each) ?? each);
    return { text, source, checked: checked?.value, problems: locate(checked?.problems ?? problems), locate };
  }, [text]);
}

/** The text, with the scenario's own problems below it. `findings` of a plan or a run are underlined too. */
export function ScenarioCard({
  scenario,
  findings,
}: {
  scenario: ReadScenario;
  findings: readonly Diagnostic[];
}): JSX.Element {
  const { text, problems } = scenario;
  const marks = (problems.length > 0 ? problems : findings).flatMap(({ line, column, severity }) =>
    line === undefined || severity === "info" ? [] : [{ ...spanOfLine(text, line, column), severity }],
  );
  const save = (
    <button type="button" onClick={() => download("scenario.yaml", [text], "application/yaml")}>
      Download scenario
    </button>
  );
  return (
    <Card title="Scenario" actions={save}>
      <Editor
        label="YAML or JSON: type, paste, or drop a file"
        text={text}
        marks={marks}
        hasLineNumbers
        onInput={(scenario, isTyped) => update({ scenario }, isTyped)}
      />
      <div role="status" class="contents">
        <Findings diagnostics={problems} />
      </div>
    </Card>
  );
}
