// The scenario that the Plan and Simulate views share, as YAML text.
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Diagnostic, warning } from "../base/diagnostic.ts";
import { inBytes } from "../base/text.ts";
import { checkScenario } from "../input/scenario/check.ts";
import { readScenarioText, type ScenarioSource } from "../input/scenario/read.ts";
import type { CheckedScenario } from "../model/scenario.ts";
import { spanOfLine } from "../verbs/explain/edit.ts";
import { editScenario, refusalOf } from "./edit/apply.ts";
import type { Fixable } from "./edit/fix.ts";
import type { Files } from "./open.ts";
import { attempt } from "./outcome.ts";
import { Button, FileButton } from "./parts/buttons.tsx";
import { Editor } from "./parts/editor.tsx";
import { download, MOST_TEXT_BYTES } from "./parts/files.ts";
import { type Fixer, LiveFindings } from "./parts/findings.tsx";
import { Card } from "./parts/layout.tsx";
import { JobStatus } from "./parts/results.tsx";
import { field, update } from "./state.ts";

const TOO_LONG = warning(
  "scenario-too-large",
  `A scenario over ${inBytes(MOST_TEXT_BYTES)} may not fit in the address, so a link or a reload can lose it. Download it to keep it.`,
);

const isNote = ({ severity }: Diagnostic): boolean => severity === "info";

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
  const text = field("scenario").replace(/\r(?!\n)/g, "\n");
  return useMemo(() => {
    const { value: source, problems = [] } = attempt(() => readScenarioText(text));
    const checked = source && attempt(() => checkScenario(source.scenario));
    const locate = (findings: readonly Diagnostic[]) => findings.map((each) => source?.locate(each) ?? each);
    return { text, source, checked: checked?.value, problems: locate(checked?.problems ?? problems), locate };
  }, [text]);
}

export const scenarioFixer: Fixer = ({ change }: Fixable) => change && (() => editScenario(change));

/** Takes the files that are dropped anywhere on a view, except on the device's own zone. */
export function ScenarioDrop({
  files,
  children,
}: {
  files: Files;
  children: ComponentChildren;
}): JSX.Element {
  const [isOver, setOver] = useState(false);
  const isMine = ({ dataTransfer, target }: DragEvent): boolean =>
    dataTransfer?.types.includes("Files") === true && !(target as Element).closest("label.drop");
  // Before the editor sees it, which would take a trace for text.
  const drop = (event: DragEvent): void => {
    setOver(false);
    if (!isMine(event)) return;
    event.preventDefault();
    event.stopPropagation();
    files.open([...(event.dataTransfer?.files ?? [])]);
  };
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: The keyboard has the buttons that choose files.
    <div
      class={isOver ? "takes-files over" : "takes-files"}
      onDropCapture={drop}
      onDragOver={(event) => setOver(isMine(event))}
      onDragLeave={() => setOver(false)}
    >
      {children}
      <JobStatus job={files.job} label="Reading the files" />
    </div>
  );
}

/** The text, with the scenario's own problems below it. `findings` of a plan or a run are underlined too. */
export function ScenarioCard({
  scenario,
  files: { open, found },
  findings,
}: {
  scenario: ReadScenario;
  files: Files;
  findings: readonly Diagnostic[];
}): JSX.Element {
  const { text, problems } = scenario;
  const marks = (problems.length > 0 ? problems : findings).flatMap(({ line, column, severity }) =>
    line === undefined || severity === "info" ? [] : [{ ...spanOfLine(text, line, column), severity }],
  );
  const tooLong = text.length > MOST_TEXT_BYTES ? [TOO_LONG] : [];
  const actions = (
    <>
      <FileButton onFiles={open}>Open file</FileButton>
      <Button onClick={() => download("scenario.yaml", [text], "application/yaml")}>Download scenario</Button>
    </>
  );
  return (
    <Card title="Scenario" actions={actions}>
      <LiveFindings
        diagnostics={[...refusalOf("scenario"), ...tooLong, ...found.filter((each) => !isNote(each))]}
      />
      <Editor
        label="YAML or JSON: type, paste, or drop a file or a profiler trace"
        text={text}
        marks={marks}
        hasLineNumbers
        onInput={(scenario, isTyped) => update({ scenario }, isTyped)}
      />
      <LiveFindings diagnostics={[...problems, ...found.filter(isNote)]} />
    </Card>
  );
}
