import { type Diagnostic, info, warning } from "../../base/diagnostic.ts";
import { counted, listed, namesOf, percent, quote } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { Planner } from "../../driver/planner.ts";
import type { Allocation, Problem } from "../../engine/allocate/allocate.ts";
import { Mask } from "../../model/mask.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import { memoryFindings } from "../lease/demand.ts";
import type { Planning } from "./planning.ts";
import type { PlannedTenant } from "./result.ts";

function roundingFindings(unit: string, tenant: PlannedTenant): Diagnostic[] {
  const { name, askedUnits, effectiveUnits, slices } = tenant;
  const findings: Diagnostic[] = [];
  if (askedUnits !== null && effectiveUnits < askedUnits) {
    const got = `${counted(effectiveUnits, `effective ${unit}`)} of the ${Number(askedUnits.toFixed(2))} that it asked for`;
    const message = `Rounding leaves ${quote(name)} ${got}, which is ${percent(effectiveUnits / askedUnits)}.`;
    findings.push(warning("rounded-down", message, { tenant: name }));
  }
  if (slices.some((slice) => slice.effectiveUnits !== effectiveUnits)) {
    const sizes = listed(slices.map((slice) => slice.effectiveUnits));
    const message = `The slices of ${quote(name)} are worth ${sizes} ${unit}s. The smallest sets its pace.`;
    findings.push(warning("unequal-slices", message, { tenant: name }));
  }
  return findings;
}

/** What is wrong with the masks that the user chose. */
export function maskFaults(planner: Planner, { tenants }: Problem, allocation: Allocation): Diagnostic[] {
  return tenants.flatMap(({ name, ask }, index) => {
    if (ask.kind !== "mask" || ask.places) return [];
    return (allocation.slices[index] ?? []).flatMap(({ gpu, device }) => {
      const faults = planner.masks?.weigh(device, ask.mask).diagnostics ?? [];
      return faults.map((fault) => ({ ...fault, tenant: name, gpu, path: `tenants[${index}].mask` }));
    });
  });
}

/** Only fixed masks and tenants without a slice can share units, so only they are looked at. */
function sharingFindings({ unit }: Planning, { tenants }: Problem, allocation: Allocation): Diagnostic[] {
  const confined = tenants.flatMap(({ name }, index) =>
    (allocation.slices[index] ?? []).flatMap(({ gpu, mask }) => (mask ? [{ name, gpu, mask }] : [])),
  );
  const byGpu = new Map(groupAlike(confined, ({ gpu }) => gpu).map((group) => [group[0].gpu, group]));
  return tenants.flatMap(({ name, ask }, index) => {
    if (ask.kind !== "mask" && ask.kind !== "whole") return [];
    return (allocation.slices[index] ?? []).flatMap(({ gpu, mask }) => {
      const place = { tenant: name, gpu };
      const others = (byGpu.get(gpu) ?? []).filter(
        (other) => other.name !== name && (mask?.overlaps(other.mask) ?? true),
      );
      if (others.length === 0) return [];
      const shared = `${unit}s of ${namesOf(others)}`;
      if (mask !== null) return warning("overlap", `The mask of ${quote(name)} includes ${shared}.`, place);
      const message = `${quote(name)} asks for no slice, so it also runs on the ${shared}.`;
      return warning("unconfined-tenant", message, place);
    });
  });
}

function heldFindings({ unit }: Planning, { held, tenants }: Problem, allocation: Allocation): Diagnostic[] {
  return tenants.flatMap(({ name, ask }, index) => {
    if (ask.kind === "mask" ? ask.places : ask.kind !== "whole") return [];
    return (allocation.slices[index] ?? []).flatMap(({ gpu, mask }) => {
      const meets = (other: LeasedSlice) =>
        other.gpu === gpu && (mask?.overlaps(Mask.parse(other.mask ?? "")) ?? true);
      const message = `${quote(name)} would also run on ${unit}s that others hold.`;
      return held.some(meets) ? [warning("overlap", message, { tenant: name, gpu })] : [];
    });
  });
}

function memoryNotes({ devices, tenants }: Problem): Diagnostic[] {
  if (tenants.every(({ memoryBytes }) => memoryBytes === 0)) return [];
  const [unknown] = memoryFindings(devices);
  return [
    unknown ??
      info("memory-not-enforced", "Memory needs decide placement. These settings do not enforce them."),
  ];
}

/** What a user should know about a plan that was found, whatever the vendor. */
export function reviewPlan(
  planning: Planning,
  scenario: Problem,
  allocation: Allocation,
  planned: readonly PlannedTenant[],
): Diagnostic[] {
  const cutShort = "The search was cut short. This plan is valid, but a better one may exist.";
  return [
    ...maskFaults(planning.planner, scenario, allocation),
    ...sharingFindings(planning, scenario, allocation),
    ...(planning.planner.isDivisible ? heldFindings(planning, scenario, allocation) : []),
    ...planned.flatMap((tenant) => roundingFindings(planning.unit, tenant)),
    ...memoryNotes(scenario),
    ...(allocation.exhaustive ? [] : [info("search-cut-short", cutShort)]),
  ];
}
