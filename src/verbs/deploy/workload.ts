import type { Diagnostic } from "../../base/diagnostic.ts";
import { groupAlike } from "../../base/group.ts";
import type { ContainerAccess } from "../../driver/container.ts";
import type { Slice } from "../../model/slice.ts";
import { joinSlices } from "../../model/slice.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { labelsFor } from "./names.ts";
import { toJson } from "./yaml.ts";

/** The tenants of one container or service. */
export interface Workload {
  /** Valid in every format. */
  readonly name: string;
  readonly tenants: readonly string[];
  readonly slices: readonly Slice[];
}

export interface Container extends Workload {
  readonly access: ContainerAccess;
}

export interface Written {
  readonly lines: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Tenants that name the same process go together, under its name. Any other is on its own. */
export function workloadsOf(tenants: readonly PlacedTenant[]): Workload[] {
  const groups = groupAlike(tenants, ({ process, name }) => process || [name]);
  const labels = labelsFor(groups.map(([{ process, name }]) => process || name));
  return groups.map((members, index) => ({
    name: labels[index] as string,
    tenants: members.map(({ name }) => name),
    slices: joinSlices(members.flatMap(({ slices }) => slices)),
  }));
}

/** The GPUs that more than one workload uses, in rising order. */
export function sharedGpus(workloads: readonly Workload[]): number[] {
  const seen = new Set<number>();
  const shared = new Set<number>();
  for (const { gpu } of workloads.flatMap(({ slices }) => slices)) (seen.has(gpu) ? shared : seen).add(gpu);
  return [...shared].sort((left, right) => left - right);
}

/** The tenants' own names, as a JSON list on one line. */
export const tenantList = ({ tenants }: Workload): string => toJson(tenants);

/** Kubernetes expands `$(NAME)`, and Compose `$NAME` and `${NAME}`. Both read `$$` as a plain `$`. */
export const escapeDollars = (text: string): string => text.replaceAll("$", () => "$$");
