// What a process or a container needs in order to use a lease.
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { refusal } from "../../base/errors.ts";
import { fileLabel } from "../../base/read-file.node.ts";
import { quote } from "../../base/text.ts";
import { type ContainerAccess, dockerArguments, withPreload } from "../../driver/container.ts";
import { asSlice, type PlacedSlice } from "../../driver/launcher.ts";
import { ACCOUNT } from "../../driver/preload.ts";
import { serviceOf } from "../../vendors/registry.node.ts";
import { checkPipeDirectory } from "../../verbs/deploy/options.ts";
import type { Site } from "../../verbs/lease/demand.ts";
import { isSameGpu, isSameNode, isSameShape } from "../../verbs/lease/gpu-identity.ts";
import { accountOf, makeAccount } from "../ledger/account.node.ts";
import { readLedger } from "../ledger/ledger.node.ts";
import type { LeaseRecord } from "../ledger/ledger-format.ts";
import type { LedgerPlace } from "../ledger/state-folder.node.ts";
import { type DaemonOptions, isTrusted, readyDaemon } from "./daemon.node.ts";

/** What a container needs in order to use a lease. */
export interface LeaseContainer {
  /** With GPUs numbered as the container will see them. */
  readonly env: Readonly<Record<string, string>>;
  /** For `docker run` or `podman run`, without the variables. Each is one word. */
  readonly args: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

export interface LeaseSettings {
  /** The variables that confine a process of this host, to be set over the inherited ones. */
  readonly env: Readonly<Record<string, string>>;
  readonly container: LeaseContainer;
  readonly diagnostics: readonly Diagnostic[];
}

/** A repeat of a named lease may come from a caller that numbers the GPUs otherwise. */
export function slicesFor({ slices, name }: LeaseRecord, { gpus, visible }: Site): PlacedSlice[] {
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

const NOT_CAPPED = "The lease's memory is booked, but nothing holds its programs to that as a whole.";

const isWhole = ({ mask, units, device }: PlacedSlice): boolean => mask === null && units === device.units;

/** @param account The file that counts the slices' memory, if they have a cap. */
export function accessOf(
  { vendor, launcher, library }: Site,
  slices: readonly PlacedSlice[],
  daemon: string | null,
  account: string,
): ContainerAccess {
  const { percentage = null } = slices.find((slice) => !isWhole(slice)) ?? {};
  return withPreload(
    vendor.container(
      slices.map((slice) => (isWhole(slice) ? { ...slice, mask: null } : asSlice(slice))),
      { mpsPipeDirectory: daemon ?? undefined, percentage },
    ),
    (library && launcher.preload?.(slices, { library, account })) || {},
    [
      { path: String(library), readOnly: true },
      ...(slices.some(({ memoryBytes }) => memoryBytes) ? [{ path: account, readOnly: false }] : []),
    ],
  );
}

function containerOf(
  site: Site,
  slices: readonly PlacedSlice[],
  { daemon, plan }: LeaseRecord,
  account: string,
): LeaseContainer {
  const access = accessOf(site, slices, daemon, account);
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

function checkDaemon({ vendor, env }: Site, { name, daemon }: LeaseRecord): void {
  const service = serviceOf(vendor.id);
  if (daemon === null || service === undefined) return;
  if (name !== null) checkPipeDirectory(daemon);
  if (isTrusted(service, daemon, env)) return;
  const message = `The lease's daemon in ${fileLabel(daemon)} does not answer, or is another user's. Start it, or release the lease and take it again.`;
  throw refusal("other-daemon", message);
}

/**
 * Gives a lease's settings, and unless this is a dry run, makes ready all that they name.
 * @throws RefusalError if a program with them would not be confined.
 */
export async function settingsOf(
  record: LeaseRecord,
  site: Site,
  place: LedgerPlace,
  options: DaemonOptions = {},
): Promise<LeaseSettings> {
  const { launcher, library, devices, real = [] } = site;
  const slices = slicesFor(record, site);
  checkDaemon(site, record);
  const account = accountOf(place, record.id);
  const preloadFor = (parts: readonly PlacedSlice[], path: string) =>
    launcher.preload?.(parts, { library: path, account, env: site.env }) ?? {};
  const envOf = (parts: readonly PlacedSlice[]) => ({
    // The program must not reach the host's GPUs that were not named, either.
    ...launcher.environment(parts, real.length > devices.length ? { ...site, devices: real } : site),
    ...(library && preloadFor(parts, library)),
    ...(record.daemon !== null && serviceOf(site.vendor.id)?.settings(record.daemon)),
  });
  const uncapped = slices.map(({ memoryBytes: _cap, ...slice }) => slice);
  if (library === undefined && "LD_PRELOAD" in preloadFor(uncapped, "/library"))
    throw refusal(
      "needs-preload",
      'This lease has SMs of its own, which takes the preloaded library. Build that with "coremask build-native".',
    );
  const env = envOf(slices);
  const [needsCap, hasCap] = [Boolean(slices[0]?.memoryBytes), ACCOUNT in env];
  if (hasCap && !options.dryRun) makeAccount(account);
  const underDaemon =
    options.dryRun || record.daemon === null
      ? {}
      : await readyDaemon(
          site,
          { ...record, slices: slices as LeaseRecord["slices"] },
          readLedger(place),
          envOf(uncapped),
          options,
        );
  const cure = launcher.preload ? ' The preloaded library does: build it with "coremask build-native".' : "";
  return {
    env: { ...env, ...underDaemon },
    container: containerOf(site, slices, record, account),
    diagnostics: needsCap && !hasCap ? [warning("memory-not-capped", NOT_CAPPED + cure)] : [],
  };
}
