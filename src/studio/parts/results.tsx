import type { ComponentChildren, JSX } from "preact";
import { type Diagnostic, placeOf, type Severity } from "../../base/diagnostic.ts";
import { printable } from "../../base/text.ts";
import type { Job } from "../outcome.ts";
import { Button, IsStale } from "./buttons.tsx";
import { Findings, type Fixer } from "./findings.tsx";
import { Card } from "./layout.tsx";

/** A job's progress and its cancel button. The style sheet holds them back for a moment, so quick jobs do not flash. */
export function JobStatus({ job, label }: { job: Job<unknown>; label: string }): JSX.Element | null {
  if (job.isCancelled) {
    return (
      <p class="banner status" role="status">
        Cancelled.
        <Button onClick={job.restart}>Run again</Button>
      </p>
    );
  }
  if (job.progress === undefined) return null;
  return (
    <p class="running">
      <label>
        {label} <progress value={job.progress} />
      </label>
      <Button onClick={job.cancel}>Cancel</Button>
    </p>
  );
}

/** Stands where a result would. It repeats the first problem, whose own place may be off the screen. */
export function NoResult({ problems: [first] }: { problems: readonly Diagnostic[] }): JSX.Element | null {
  if (first === undefined) return null;
  const place = placeOf(first);
  return (
    <p class="empty">
      <strong>The result appears once the input has no errors.</strong>
      {printable(first.message)} {place && `(${place})`}
    </p>
  );
}

interface ResultsProps {
  readonly job: Job<unknown>;
  /** What the job is doing, such as "Planning". */
  readonly activity: string;
  /** What is wrong with the input, so that there is no job. */
  readonly problems: readonly Diagnostic[];
  readonly findings: readonly Diagnostic[];
  readonly fixer?: Fixer;
  /** The title over the errors if there is no `answer`. */
  readonly refusal: string;
  readonly answer: ComponentChildren;
  readonly children?: ComponentChildren;
}

/** What a job in the worker gives: errors first, and warnings right after the answer, which then keeps its place. */
export function Results(props: ResultsProps): JSX.Element {
  const { job, activity, problems, findings, fixer, refusal, answer, children } = props;
  const isBusy = job.progress !== undefined;
  const card = (severity: Severity, title: string) => {
    const diagnostics = findings.filter((finding) => finding.severity === severity);
    return (
      diagnostics.length > 0 && (
        <Card title={title}>
          <Findings diagnostics={diagnostics} fixer={fixer} />
        </Card>
      )
    );
  };
  return (
    <>
      <JobStatus job={job} label={activity} />
      <NoResult problems={problems} />
      {job.outcome === undefined && isBusy && <p class="empty">{activity}…</p>}
      {job.outcome && (
        <div class="stack" aria-busy={isBusy}>
          <IsStale.Provider value={isBusy}>
            {card("error", answer ? "Errors" : refusal)}
            {answer}
            {card("warning", "Warnings")}
            {children}
            {card("info", "Notes")}
          </IsStale.Provider>
        </div>
      )}
    </>
  );
}
