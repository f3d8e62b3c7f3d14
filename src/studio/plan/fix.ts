// The way out of a plan that was refused.
import type { Diagnostic } from "../../base/diagnostic.ts";
import type { Tenant } from "../../model/scenario.ts";
import type { Fixer } from "../parts/findings.tsx";
import { takeNearest } from "../scenario-edit.ts";

const isMiss = ({ code }: Diagnostic): boolean => code === "target-missed";

/** Gives each missed target its part of `nearest` to show. Any fix takes all of it, as the parts hold only together. */
export function withFixes(
  found: readonly Diagnostic[],
  nearest: readonly Tenant[] | undefined,
): { findings: readonly Diagnostic[]; fixer?: Fixer } {
  if (nearest === undefined) return { findings: found };
  const findings = found.map((finding) => {
    const tenant = isMiss(finding) ? nearest.find(({ name }) => name === finding.tenant) : undefined;
    if (tenant === undefined) return finding;
    const key = tenant.targetP99Us === undefined ? "units" : "targetP99Us";
    return { ...finding, fix: `${key}: ${tenant[key]}` };
  });
  const fixer: Fixer = (finding) =>
    isMiss(finding) || (finding === findings[0] && !found.some(isMiss))
      ? () => takeNearest(nearest)
      : undefined;
  return { findings, fixer };
}
