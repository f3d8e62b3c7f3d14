import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Diagnostic, Severity, Span } from "../../base/diagnostic.ts";
import { quote } from "../../base/text.ts";
import { problemsOf, within } from "../outcome.ts";
import { Labelled } from "./controls.tsx";
import { textOf } from "./files.ts";
import { Findings } from "./findings.tsx";

export interface Mark extends Span {
  readonly severity: Severity;
}

const SEVERITIES: readonly Severity[] = ["error", "warning", "info"];
/** A longer text, such as an import with a line for each kernel, is easier to read and quicker to lay out unwrapped. */
const MOST_WRAPPED_LINES = 100;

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
  /** @param isTyped False for a file that was dropped on it. */
  onInput(text: string, isTyped: boolean): void;
}

/** A plain text area, over a copy of its text that carries the underlines and gives it its height. */
export function Editor({ label, text, marks, hasLineNumbers, hint, onInput }: EditorProps): JSX.Element {
  const [refused, refuse] = useState<{ text: string; problems: readonly Diagnostic[] }>();
  const open = (file: File | undefined) =>
    file &&
    textOf(file).then(
      (content) => onInput(content, false),
      (cause) => refuse({ text, problems: within(quote(file.name), problemsOf(cause)) }),
    );
  // A text area gives LF for every line end, so a file's CRLF is put back until all of it is replaced.
  const isReplaced = useRef(false);
  const withLineEnds = (typed: string): string =>
    isReplaced.current || !text.includes("\r\n") || /(?<!\r)\n/.test(text)
      ? typed
      : typed.replaceAll("\n", "\r\n");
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
    <>
      <Labelled label={label}>
        {(id) => (
          <div class={hasLineNumbers ? "editor numbered" : "editor"}>
            <div class={lines.length > MOST_WRAPPED_LINES ? "sheet unwrapped" : "sheet"}>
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
                onBeforeInput={({ currentTarget: { selectionStart, selectionEnd, value } }) => {
                  isReplaced.current = selectionEnd - selectionStart === value.length;
                }}
                onInput={({ currentTarget }) => onInput(withLineEnds(currentTarget.value), true)}
                onDrop={({ dataTransfer }) => open(dataTransfer?.files[0])}
              />
            </div>
          </div>
        )}
      </Labelled>
      {refused?.text === text && <Findings diagnostics={refused.problems} />}
    </>
  );
}
