import { type Diagnostic, info, warning } from "../../base/diagnostic.ts";
import { Pacer, type Steps } from "../../base/steps.ts";
import { counted, listed, namesOf, percent, quote } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { Planner } from "../../driver/planner.ts";
import { type Allocation, type Problem, SLICES_AT_ONCE } from "../../engine/allocate/allocate.ts";
import { Mask } from "../../model/mask.ts";
import { MaskBatch } from "../../model/mask-batch.ts";
import type { Ask } from "../../model/scenario.ts";
import type { LeasedSlice, Slice } from "../../model/slice.ts";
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

/** What `find` has to say about each slice of the tenants whose asks it wants. */
function* aboutSlices(
  { tenants }: Problem,
  allocation: Allocation,
  wants: (ask: Ask) => boolean,
  find: (slice: Slice, name: string, index: number) => readonly Diagnostic[],
): Steps<Diagnostic[]> {
  const pacer = new Pacer(SLICES_AT_ONCE);
  const findings: Diagnostic[] = [];
  for (const [index, { name, ask }] of tenants.entries()) {
    for (const slice of wants(ask) ? (allocation.slices[index] ?? []) : []) {
      for (const finding of find(slice, name, index))
        findings.push({ ...finding, tenant: name, gpu: slice.gpu });
      if (pacer.isDue()) yield 0;
    }
  }
  return findings;
}

const isOwnMask = (ask: Ask): boolean => ask.kind === "mask" && !ask.places;

/** What is wrong with the masks that the user chose. */
export const maskFaults = (planner: Planner, problem: Problem, allocation: Allocation): Steps<Diagnostic[]> =>
  aboutSlices(problem, allocation, isOwnMask, ({ device, mask }, _, index) =>
    (planner.masks?.weigh(device, mask as Mask).diagnostics ?? []).map((fault) => ({
      ...fault,
      path: `tenants[${index}].mask`,
    })),
  );

/** Only fixed masks and tenants without a slice can share units, so only they are looked at. */
function sharingFindings({ unit }: Planning, problem: Problem, allocation: Allocation): Steps<Diagnostic[]> {
  const confined = problem.tenants.flatMap(({ name }, index) =>
    (allocation.slices[index] ?? []).flatMap(({ gpu, mask }) => (mask ? [{ name, gpu, mask }] : [])),
  );
  const byGpu = new Map(groupAlike(confined, ({ gpu }) => gpu).map((group) => [group[0].gpu, group]));
  const batches = new Map<number, MaskBatch>();
  const mayShare = ({ kind }: Ask) => kind === "mask" || kind === "whole";
  return aboutSlices(problem, allocation, mayShare, ({ gpu, mask }, name) => {
    const neighbours = byGpu.get(gpu) ?? [];
    if (mask && !batches.has(gpu)) batches.set(gpu, MaskBatch.from(neighbours.map((other) => other.mask)));
    const overlaps = mask && batches.get(gpu)?.overlaps(mask);
    const others = neighbours.filter((other, at) => other.name !== name && overlaps?.[at] !== 0);
    if (others.length === 0) return [];
    const shared = `${unit}s of ${namesOf(others)}`;
    if (mask !== null) return [warning("overlap", `The mask of ${quote(name)} includes ${shared}.`)];
    return [
      warning("unconfined-tenant", `${quote(name)} asks for no slice, so it also runs on the ${shared}.`),
    ];
  });
}

function heldFindings({ unit }: Planning, problem: Problem, allocation: Allocation): Steps<Diagnostic[]> {
  const mayMeet = (ask: Ask) => isOwnMask(ask) || ask.kind === "whole";
  return aboutSlices(problem, allocation, mayMeet, ({ gpu, mask }, name) => {
    const meets = (other: LeasedSlice) =>
      other.gpu === gpu && (mask?.overlaps(Mask.parse(other.mask ?? "")) ?? true);
    const message = `${quote(name)} would also run on ${unit}s that others hold.`;
    return problem.held.some(meets) ? [warning("overlap", message)] : [];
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
export function* reviewPlan(
  planning: Planning,
  scenario: Problem,
  allocation: Allocation,
  planned: readonly PlannedTenant[],
): Steps<Diagnostic[]> {
  const cutShort = "The search was cut short. This plan is valid, but a better one may exist.";
  return [
    ...(yield* maskFaults(planning.planner, scenario, allocation)),
    ...(yield* sharingFindings(planning, scenario, allocation)),
    ...(planning.planner.isDivisible ? yield* heldFindings(planning, scenario, allocation) : []),
    ...planned.flatMap((tenant) => roundingFindings(planning.unit, tenant)),
    ...memoryNotes(scenario),
    ...(allocation.exhaustive ? [] : [info("search-cut-short", cutShort)]),
  ];
}
