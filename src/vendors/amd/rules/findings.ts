// What the findings about all of AMD's variables have in common.
import { type Diagnostic, error, type Span } from "../../../base/diagnostic.ts";
import type { Finding } from "../core/variables.ts";

export function nulError(variable: string, span: Span): Diagnostic {
  return error("nul-character", "A variable ends at its first NUL character, so the rest is lost.", {
    variable,
    span,
  });
}

/** Diagnostics in the order of the text. The last of a kind says how many more the core counted. */
export function diagnose<Kind>(
  variable: string,
  findings: readonly Finding<Kind>[],
  describe: (finding: Finding<Kind>) => Diagnostic | undefined,
): Diagnostic[] {
  return findings
    .toSorted((a, b) => a.span.start - b.span.start)
    .flatMap((finding) => {
      const diagnostic = describe(finding);
      if (diagnostic === undefined) return [];
      const alike = findings.filter(({ kind }) => kind === finding.kind);
      const unlisted = alike.at(-1) === finding ? finding.total - alike.length : 0;
      const more = unlisted > 0 ? ` Places like this that are not listed: ${unlisted}.` : "";
      return [{ ...diagnostic, message: diagnostic.message + more, variable, span: finding.span }];
    });
}

/** Gives the fix to each finding that it mends. A note without a span is only a remark, and gets none. */
export function withFix(diagnostic: Diagnostic, fix: string | undefined): Diagnostic {
  const isRemark = diagnostic.severity === "info" && diagnostic.span === undefined;
  return fix === undefined || isRemark ? diagnostic : { ...diagnostic, fix };
}

export const isProblem = ({ severity }: Diagnostic): boolean => severity !== "info";

/** Whether a guess at a value's meaning could be trusted: not if part of it is unknown. */
export function isGuessable(diagnostics: readonly Diagnostic[]): boolean {
  return !diagnostics.some(({ code }) =>
    ["unexpanded-expression", "limit-exceeded", "unknown-uuid"].includes(code),
  );
}
