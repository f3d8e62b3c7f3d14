// The commands that lease exactly a plan's slices.
import type { Planner } from "../../driver/planner.ts";
import { asMemory } from "../../engine/allocate/nearest.ts";
import { commentLine } from "../../input/settings/write.ts";
import { Mask } from "../../model/mask.ts";
import type { Plan, PlannedTenant } from "./result.ts";

function shortestForm(hex: string): string {
  const ranges = Mask.parse(hex).toRanges();
  return ranges.length <= hex.length ? ranges : hex;
}

/** A share would not do, since a lone lease rounds it down, and a plan rounds it up. */
function askOf({ slices, units }: PlannedTenant): string {
  const masks = slices.flatMap(({ mask }) => (mask === null ? [] : [shortestForm(mask)]));
  if (masks.length === 0) return `--units ${units}`;
  return new Set(masks).size === 1 ? `--mask ${masks[0]}` : `--mask '${masks.join(";")}'`;
}

/**
 * One line for each tenant, with `PROGRAM` where its program goes.
 * @param visible The GPUs in the order in which `--gpu` counts them.
 */
export function runCommands(
  { needsCeilings }: Planner,
  { gpus }: Plan,
  tenants: readonly PlannedTenant[],
  visible: readonly number[] = gpus.map(({ index }) => index),
): string[] {
  return tenants.map((tenant) =>
    [
      "coremask run",
      ...(gpus.length > 1 ? [`--gpu ${tenant.slices.map(({ gpu }) => visible.indexOf(gpu))}`] : []),
      askOf(tenant),
      ...(needsCeilings ? ["--ceiling"] : []),
      ...(tenant.memoryBytes > 0 ? [`--memory ${asMemory(tenant.memoryBytes)}`] : []),
      `-- PROGRAM  ${commentLine(tenant.name)}`,
    ].join(" "),
  );
}
