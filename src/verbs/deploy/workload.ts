import type { Diagnostic } from "../../base/diagnostic.ts";
import { hashOf, sum } from "../../base/numbers.ts";
import { groupAlike } from "../../base/values.ts";
import type { ContainerAccess } from "../../driver/container.ts";
import { ACCOUNT } from "../../driver/preload.ts";
import { joinSlices, type Slice } from "../../model/slice.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { toJson } from "./yaml.ts";

const LONGEST_LABEL = 63;
const LONGEST_STEM = 48;

/** A DNS label, which is also a valid name for a CDI device, a Compose service and a systemd unit. */
const isLabel = (text: string): boolean =>
  text.length <= LONGEST_LABEL && /^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?$/.test(text);

const digest = (text: string): string => (hashOf(text) >>> 0).toString(16).padStart(8, "0");

/**
 * A different label for each name. One that is a label already is kept. Any other ends in a digest of itself,
 * so that adding or removing a tenant does not rename the rest.
 */
export function labelsFor(names: readonly string[]): string[] {
  const taken = new Set(names.filter(isLabel));
  return names.map((name, index) => {
    if (isLabel(name) && names.indexOf(name) === index) return name;
    const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ["tenant"];
    const first = `${words.join("-").slice(0, LONGEST_STEM).replace(/-$/, "")}-${digest(name)}`;
    let label = first;
    for (let count = 2; taken.has(label); count++) label = `${first}-${count}`;
    taken.add(label);
    return label;
  });
}

/** The tenants of one container or service. */
export interface Workload {
  /** Valid in every format. */
  readonly name: string;
  readonly tenants: readonly string[];
  readonly slices: readonly Slice[];
  /** On each of its GPUs. It is 0, for no cap, unless all its tenants there state a need. */
  readonly memoryBytes: readonly number[];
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
  return groups.map((members, index) => {
    const slices = joinSlices(members.flatMap((member) => member.slices));
    const memoryBytes = slices.map(({ gpu }) => {
      const needs = members
        .filter((member) => member.slices.some((slice) => slice.gpu === gpu))
        .map((member) => member.memoryBytes);
      return needs.includes(0) ? 0 : sum(needs);
    });
    return { name: labels[index] as string, tenants: members.map(({ name }) => name), slices, memoryBytes };
  });
}

/** A container mounts a tmpfs here for its memory account. Its /dev/shm is the host's under MPS. */
export const ACCOUNT_FOLDER = "/run/coremask";

export const isCapped = ({ access }: Container): boolean => ACCOUNT in access.env;

/** The variables that cap a workload's memory. Its first process makes the account. */
export function capsOf(
  { slices, memoryBytes }: Workload,
  library: string | undefined,
): Record<string, string> {
  const capped = slices.map(({ gpu, device, effectiveUnits }, at) => ({
    ...{ gpu, device, mask: null, units: effectiveUnits, effectiveUnits },
    ...(memoryBytes[at] && { memoryBytes: memoryBytes[at] }),
  }));
  const { launcher } = vendorOf((slices[0] as Slice).device);
  return (library && launcher.preload?.(capped, { library, account: `${ACCOUNT_FOLDER}/account` })) || {};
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
