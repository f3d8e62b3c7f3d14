import { printable, quote } from "./text.ts";

export type Severity = "error" | "warning" | "info";

/** A stretch of text in UTF-16 offsets: `text.slice(start, end)`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A change to a text: `text` takes the place of the stretch. */
export interface Edit extends Span {
  readonly text: string;
}

/** One finding about a setting, a file or a plan. */
export interface Diagnostic {
  /** Stable across releases, unlike the message. */
  readonly code: string;
  readonly severity: Severity;
  readonly message: string;
  /** The setting concerned. When present, `span` and `fix` refer to its value alone. */
  readonly variable?: string;
  readonly span?: Span;
  /** Text to use instead: the whole corrected value or request, not a patch for `span`. */
  readonly fix?: string;
  /** The GPU concerned, numbered as in the result that holds this finding. */
  readonly gpu?: number;
  readonly tenant?: string;
  /** The place in a scenario or device description, such as `tenants[1].share`. */
  readonly path?: string;
  /** The place in a file, counted from 1. */
  readonly line?: number;
  readonly column?: number;
  /** The file that `explain` read it from. */
  readonly file?: string;
  /** The stretch of the explained text that it is about. */
  readonly range?: Span;
  /** The changes to that text that make `fix`, quoted as its kind of file needs. `applyFixes` makes them. */
  readonly edits?: readonly Edit[];
}

export type DiagnosticDetails = Omit<Diagnostic, "code" | "severity" | "message">;

const withSeverity =
  (severity: Severity) =>
  (code: string, message: string, details: DiagnosticDetails = {}): Diagnostic => ({
    code,
    severity,
    message,
    // Dropping undefined members keeps a result equal to its JSON form.
    ...Object.fromEntries(Object.entries(details).filter(([, value]) => value !== undefined)),
  });

export const error = /* @__PURE__ */ withSeverity("error");
export const warning = /* @__PURE__ */ withSeverity("warning");
export const info = /* @__PURE__ */ withSeverity("info");

/** Whether any has the severity `error`. */
export function hasErrors(diagnostics: readonly Diagnostic[]): boolean {
  return diagnostics.some((diagnostic) => diagnostic.severity === "error");
}

/** Where a finding is, in words. Empty if it has no place. */
export function placeOf({ file, line, column, path, tenant, gpu }: Diagnostic): string {
  const parts = [
    file !== undefined && [printable(file), line, column].filter((part) => part !== undefined).join(":"),
    file === undefined &&
      line !== undefined &&
      `line ${line}${column === undefined ? "" : `, column ${column}`}`,
    path !== undefined && printable(path),
    tenant !== undefined && `tenant ${quote(tenant)}`,
    gpu !== undefined && `GPU ${gpu}`,
  ];
  return parts.filter(Boolean).join(", ");
}
