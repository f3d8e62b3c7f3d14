// Who can hold whom up. It asks about whole groups, since there can be a million pairs.
import { Pacer, type Steps } from "../../base/steps.ts";
import type { Device } from "../../model/device.ts";
import type { Mask } from "../../model/mask.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import type { Testbed } from "./run.ts";

const TENANTS_AT_ONCE = 32;

/** Each tenant's `confinementOf`. */
export function* confinementsOf(
  { simulator }: Testbed,
  device: Device,
  tenants: readonly TenantOnGpu[],
): Steps<(Mask | null)[]> {
  const masks: (Mask | null)[] = [];
  const pacer = new Pacer(TENANTS_AT_ONCE);
  for (const tenant of tenants) {
    masks.push(simulator.confinementOf(device, tenant));
    if (pacer.isDue()) yield 0;
  }
  return masks;
}

/** Those of the `others` that can hold up a member of the group, or be held up by one. */
export function* rivalsOf<Other extends TenantOnGpu>(
  testbed: Testbed,
  device: Device,
  group: readonly TenantOnGpu[],
  others: readonly Other[],
): Steps<Other[]> {
  const [first] = group;
  if (first === undefined || others.length === 0) return [];
  const takesTurns = ({ process }: TenantOnGpu) =>
    testbed.simulator.turns !== undefined && process !== first.process;
  const own = yield* confinementsOf(testbed, device, group);
  if (own.includes(null) || group.some(takesTurns)) return [...others];
  const units = (own as Mask[]).reduce((all, mask) => all.or(mask));
  const theirs = yield* confinementsOf(testbed, device, others);
  return others.filter((other, at) => takesTurns(other) || (theirs[at]?.overlaps(units) ?? true));
}

/** The tenant, and all who can hold it up, directly or through each other. */
export function* withNeighbours(
  testbed: Testbed,
  device: Device,
  here: readonly TenantOnGpu[],
  name: string,
): Steps<TenantOnGpu[]> {
  const reached = new Set<TenantOnGpu>();
  for (let found = here.filter((tenant) => tenant.name === name); found.length > 0; ) {
    for (const tenant of found) reached.add(tenant);
    const others = here.filter((tenant) => !reached.has(tenant));
    found = yield* rivalsOf(testbed, device, found, others);
  }
  return here.filter((tenant) => reached.has(tenant));
}
