// The way out of a plan that was refused. A fix changes amounts, and never takes away a tenant or a target.
import type { Diagnostic } from "../../base/diagnostic.ts";
import type { Tenant } from "../../model/scenario.ts";
import { alone, type Change, setAsk, setMember } from "./scenario.ts";

export interface Fixable extends Diagnostic {
  readonly change?: Change;
}

const AMOUNTS = ["units", "targetP99Us", "gpus", "memory"] as const;

function differences(written: readonly Tenant[], nearest: readonly Tenant[]) {
  return nearest.flatMap((tenant, index) => {
    const own = written[index] as Tenant;
    return AMOUNTS.filter((key) => key !== "units" || own.targetP99Us === undefined).flatMap((key) => {
      const value = tenant[key];
      if (value === undefined || value === own[key]) return [];
      const change = key === "units" ? setAsk(index, [key, value]) : setMember(index, key, value);
      return [{ name: tenant.name, text: `${key}: ${value}`, change: alone(index, [key], change) }];
    });
  });
}

/** A missed target is raised alone. Any other refusal takes all of `nearest`, as its parts hold only together. */
export function withFixes(
  found: readonly Diagnostic[],
  written: readonly Tenant[] = [],
  nearest?: readonly Tenant[],
): readonly Fixable[] {
  if (nearest === undefined) return found;
  const all = nearest.length === written.length ? differences(written, nearest) : [];
  return found.map((finding, index) => {
    const isMiss = finding.code === "target-missed";
    if (!isMiss && index > 0) return finding;
    const parts = all.filter(({ name }) => !isMiss || name === finding.tenant);
    const { fix: _arguments, ...bare } = finding;
    if (parts.length === 0) return bare;
    return {
      ...bare,
      fix: parts.map(({ name, text }) => (isMiss ? text : `${text} for ${name}`)).join("\n"),
      change(yaml) {
        for (const { change } of parts) change(yaml);
      },
    };
  });
}
