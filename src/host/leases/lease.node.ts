import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { inputError, refusal } from "../../base/errors.ts";
import { checkInteger } from "../../base/limits.ts";
import { fileLabel } from "../../base/read-file.node.ts";
import { quote } from "../../base/text.ts";
import { deepFreeze } from "../../base/values.ts";
import { dockerArguments } from "../../driver/container.ts";
import { asSlice, type PlacedSlice } from "../../driver/launcher.ts";
import { serviceOf } from "../../vendors/registry.node.ts";
import { checkPipeDirectory } from "../../verbs/deploy/options.ts";
import type { Site } from "../../verbs/lease/demand.ts";
import { isSameGpu, isSameNode, isSameShape } from "../../verbs/lease/gpu-identity.ts";
import { updateLedger } from "../ledger/ledger.node.ts";
import type { LeaseRecord } from "../ledger/ledger-format.ts";
import type { LedgerPlace } from "../ledger/state-folder.node.ts";
import { holderOf } from "../programs/holder.node.ts";
import { isTrusted } from "./daemon.node.ts";
import { dropEntry, type ListedLease, listedLease } from "./leases.node.ts";

/** What a container needs in order to use a lease. */
export interface LeaseContainer {
  /** With GPUs numbered as the container will see them. */
  readonly env: Readonly<Record<string, string>>;
  /** For `docker run` or `podman run`, without the variables. Each is one word. */
  readonly args: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Its JSON form is what `coremask acquire --json` prints. */
export interface Lease extends ListedLease, AsyncDisposable {
  /** The variables that confine a process of this host, to be set over the inherited ones. */
  readonly env: Readonly<Record<string, string>>;
  readonly container: LeaseContainer;
  readonly ledger: LedgerPlace;
  readonly diagnostics: readonly Diagnostic[];
  /** Makes the lease last as long as that process does. */
  handTo(pid: number): Promise<void>;
  /** It may be called again. */
  release(): Promise<void>;
}

/** A repeat of a named lease may come from a caller that numbers the GPUs otherwise. */
function slicesFor({ slices, name }: LeaseRecord, { gpus, visible }: Site): PlacedSlice[] {
  return slices.map((slice) => {
    const same = gpus.filter((gpu) => visible.includes(gpu.gpu) && isSameGpu(gpu, slice));
    const here =
      same.find((gpu) => isSameNode(gpu, slice)) ?? same.find(({ gpu }) => gpu === slice.gpu) ?? same[0];
    if (here === undefined)
      throw refusal("name-in-use", `The lease ${quote(String(name))} is on a GPU that is not visible here.`);
    if (!isSameShape(here.device, slice.device)) {
      const models = `a ${quote(slice.device.name)}, not a ${quote(here.device.name)}`;
      throw refusal("name-in-use", `The lease ${quote(String(name))} is for ${models}. Release it first.`);
    }
    return { ...(slice as PlacedSlice), ...here };
  });
}

const NOT_SHAREABLE =
  "This lease leaves room on its device for others, but by default the driver lets only one container open a device. " +
  "Take all of it, or turn on the driver's device sharing.";

function containerOf(
  { vendor }: Site,
  slices: readonly PlacedSlice[],
  { daemon, plan }: LeaseRecord,
): LeaseContainer {
  const isWhole = ({ mask, units, device }: PlacedSlice): boolean => mask === null && units === device.units;
  const access = vendor.container(
    slices.map((slice) => (isWhole(slice) ? { ...slice, mask: null } : asSlice(slice))),
    daemon === null ? {} : { mpsPipeDirectory: daemon, percentage: slices[0]?.percentage },
  );
  const sharing =
    access.isShareable || slices.every(isWhole) ? [] : [warning("device-not-shareable", NOT_SHAREABLE)];
  // By this, a later `apply` sees that the container still runs.
  const mark = plan ? [`--ulimit=locks=${plan.mark}:${plan.mark}`] : [];
  return {
    env: access.env,
    args: [...dockerArguments(access), ...mark],
    diagnostics: [...sharing, ...access.diagnostics],
  };
}

async function handOver(place: LedgerPlace, id: string, pid: number): Promise<void> {
  const holder = holderOf(checkInteger("The pid", pid, 1, 2 ** 31 - 1));
  if (holder === undefined) throw inputError("no-such-process", `There is no process ${pid}.`);
  const handed = { holder: { ...holder }, name: null };
  await updateLedger(place, (live) => {
    if (!live.leases.some((lease) => lease.id === id))
      throw refusal("lease-ended", "This lease is not held.");
    const leases = live.leases.map((lease) => (lease.id === id ? { ...lease, ...handed } : lease));
    return { ledger: { ...live, leases } };
  });
}

export function leaseOf(
  record: LeaseRecord,
  site: Site,
  ledger: LedgerPlace,
  diagnostics: readonly Diagnostic[],
  isDryRun: boolean,
): Lease {
  const { id, name, daemon } = record;
  const slices = slicesFor(record, site);
  if (name !== null && daemon !== null) checkPipeDirectory(daemon);
  const service = serviceOf(site.vendor.id);
  if (daemon !== null && service && !isTrusted(service, daemon, site.env)) {
    const message = `The lease's daemon in ${fileLabel(daemon)} does not answer, or is another user's. Start it, or release the lease and take it again.`;
    throw refusal("other-daemon", message);
  }
  const env = {
    ...site.launcher.environment(slices, site),
    ...(daemon !== null && service?.settings(daemon)),
  };
  const container = containerOf(site, slices, record);
  const release = async (): Promise<void> => (isDryRun ? undefined : dropEntry(ledger, id));
  return Object.freeze({
    ...deepFreeze({ ...listedLease(record), env, container, ledger, diagnostics }),
    handTo: (pid: number) => handOver(ledger, id, pid),
    release,
    [Symbol.asyncDispose]: release,
  });
}
