import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { counted, quote } from "../../base/text.ts";
import { Mask } from "../../model/mask.ts";
import type { VerifiedSlice } from "./result.ts";

/** Where the runtime or the hardware gave a tenant another number of units than the plan. */
export function countFindings(
  unit: string,
  { name, gpu, plannedUnits, granted, reached }: VerifiedSlice,
): Diagnostic[] {
  const place = { tenant: name, gpu };
  const planned = `The plan gives ${quote(name)} ${counted(plannedUnits, unit)}`;
  if (granted.units !== plannedUnits)
    return [error("not-granted", `${planned}, but the runtime granted ${granted.units}.`, place)];
  if (reached === null || reached.length === plannedUnits) return [];
  return [error("not-obeyed", `${planned}, but its blocks ran on ${reached.length}.`, place)];
}

/** @param slices Those of one GPU that are meant to be confined. */
export function overlapFindings(unit: string, slices: readonly VerifiedSlice[]): Diagnostic[] {
  const masks = slices.map(({ reached }) => Mask.fromIndexes(reached ?? []));
  return slices.flatMap(({ name, gpu }, index) =>
    slices.slice(0, index).flatMap((other, earlier) => {
      const shared = (masks[index] as Mask).and(masks[earlier] as Mask);
      if (shared.isEmpty()) return [];
      const message = `${quote(other.name)} and ${quote(name)} both ran on ${counted(shared.count(), unit)}: ${shared}.`;
      return [error("units-shared", message, { tenant: name, gpu })];
    }),
  );
}
