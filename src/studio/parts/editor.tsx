import type { JSX } from "preact";
import type { Severity, Span } from "../../base/diagnostic.ts";
import { Labelled } from "./controls.tsx";

export interface Mark extends Span {
  readonly severity: Severity;
}

const SEVERITIES: readonly Severity[] = ["error", "warning", "info"];

/** The line in pieces that are each marked alike. A mark with no length takes the character before it. */
function markLine(
  line: string,
  offset: number,
  all: readonly Mark[],
): { severity?: Severity; pieces: JSX.Element[] } {
  const marks = all
    .map(({ start, end, severity }) => ({
      start: Math.min(start, end - 1) - offset,
      end: end - offset,
      severity,
    }))
    .filter(({ start, end }) => start < line.length && end > 0);
  const worst = (among: readonly Mark[]) =>
    SEVERITIES.find((severity) => among.some((mark) => mark.severity === severity));
  const cuts = [
    ...new Set([
      0,
      line.length,
      ...marks.flatMap(({ start, end }) => [Math.max(0, start), Math.min(line.length, end)]),
    ]),
  ].sort((a, b) => a - b);
  const pieces = cuts.slice(1).map((end, index) => {
    const start = cuts[index] as number;
    const severity = worst(marks.filter((mark) => mark.start < end && mark.end > start));
    const Tag = severity ? "mark" : "span";
    return (
      <Tag key={start} class={severity}>
        {line.slice(start, end)}
      </Tag>
    );
  });
  return { severity: worst(marks), pieces };
}

interface EditorProps {
  readonly label: string;
  readonly text: string;
  readonly marks: readonly Mark[];
  readonly hasLineNumbers?: boolean;
  readonly hint?: string;
  onInput(text: string): void;
}

/** A plain text area, over a copy of its text that carries the underlines and gives it its height. */
export function Editor({ label, text, marks, hasLineNumbers, hint, onInput }: EditorProps): JSX.Element {
  let offset = 0;
  const lines = text.split("\n").map((line, index) => {
    const { severity, pieces } = markLine(line, offset, marks);
    offset += line.length + 1;
    return (
      <div key={index} class={severity}>
        {pieces}
      </div>
    );
  });
  return (
    <Labelled label={label}>
      {(id) => (
        <div class={hasLineNumbers ? "editor numbered" : "editor"}>
          <div class="sheet">
            <div class="backdrop" aria-hidden="true">
              {lines}
            </div>
            <textarea
              id={id}
              value={text}
              placeholder={hint}
              aria-invalid={marks.some(({ severity }) => severity === "error")}
              spellcheck={false}
              autocapitalize="off"
              autocomplete="off"
              onInput={({ currentTarget }) => onInput(currentTarget.value)}
            />
          </div>
        </div>
      )}
    </Labelled>
  );
}
