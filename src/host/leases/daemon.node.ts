// Programs on one GPU are confined beside each other only as clients of one daemon.

import { lstatSync } from "node:fs";
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { RefusalError, refusal } from "../../base/errors.ts";
import { fileLabel } from "../../base/read-file.node.ts";
import { attempt, ownUid } from "../../base/system.node.ts";
import type { Environment } from "../../driver/launcher.ts";
import type { Service } from "../../driver/vendor-host.ts";
import { serviceOf } from "../../vendors/registry.node.ts";
import type { Site } from "../../verbs/lease/demand.ts";
import { isSameGpu } from "../../verbs/lease/gpu-identity.ts";
import { askRuntimes, unconfined } from "../host.node.ts";
import type { LeaseRecord, Ledger } from "../ledger/ledger-format.ts";

interface DaemonChoice {
  /** Null if the slices need no daemon. */
  readonly folder: string | null;
  /** The ledger's, with a new private one. That is recorded before it starts, so that a kill cannot orphan it. */
  readonly daemons: Ledger["daemons"];
  readonly diagnostics: readonly Diagnostic[];
}

/** Anybody can write to the ledger, so a folder that it names must prove itself before a program is led there. */
export function isTrusted(service: Service, folder: string, env: Environment): boolean {
  if ([service.folderIn(env), service.defaultFolder].includes(folder) || service.isPrivate(folder))
    return true;
  const stats = attempt(() => lstatSync(folder));
  return stats?.isDirectory() === true && [0, ownUid()].includes(stats.uid) && service.isRunning(folder);
}

/** @throws RefusalError if no daemon can confine the slices. */
export function chooseDaemon(
  { vendor: { id: vendor }, env }: Site,
  slices: LeaseRecord["slices"],
  { leases, daemons }: Ledger,
  { startMps, dryRun }: { readonly startMps?: boolean | undefined; readonly dryRun?: boolean | undefined },
): DaemonChoice {
  const service = serviceOf(vendor);
  if (!service?.isNeeded(slices)) return { folder: null, daemons, diagnostics: [] };

  const inUse = leases
    .filter((lease) => lease.slices.some((held) => slices.some((slice) => isSameGpu(held, slice))))
    .flatMap(({ daemon }) => daemon ?? []);
  const foreign = daemons.find(({ folder, uid }) => inUse.includes(folder) && uid !== ownUid());
  if (foreign !== undefined) {
    const message = `This GPU's daemon is private to another user (uid ${foreign.uid}), and would not serve this one.`;
    throw refusal("mps-other-user", message);
  }

  const inherited = service.folderIn(env);
  const own = daemons.find(({ folder, uid }) => uid === ownUid() && service.isPrivate(folder))?.folder;
  const shared = inUse.find((folder) => isTrusted(service, folder, env));
  const existing = inherited ?? shared ?? own ?? service.defaultFolder;
  const isUsable = existing === own || service.isRunning(existing);
  const folder = isUsable || !startMps ? existing : (own ?? service.newFolder());
  const other = inUse.find((used) => used !== folder);
  if (other !== undefined) {
    const message = `This GPU's leases use the daemon in ${fileLabel(other)}. The clients of two daemons would take turns on the whole GPU.`;
    throw refusal("other-daemon", message);
  }

  const diagnostics: Diagnostic[] = [];
  if (!isUsable && !startMps) {
    const missing = service.missing(folder);
    if (!dryRun) throw new RefusalError([missing]);
    diagnostics.push({ ...missing, severity: "warning" });
  }
  if (inherited !== undefined && folder !== inherited) {
    const message = `No daemon answers in the inherited ${fileLabel(inherited)}, so the program is led to a private one.`;
    diagnostics.push(warning("replaces-setting", message));
  }
  const isNew = folder !== existing && folder !== own;
  return { folder, daemons: isNew ? [...daemons, { vendor, folder, uid: ownUid() }] : daemons, diagnostics };
}

/**
 * Starts a lease's daemon if it is a private one, and tries it out.
 * @param settings The lease's variables.
 * @throws RefusalError unless a program with those is really confined.
 */
export async function readyDaemon(
  { vendor, env }: Site,
  { daemon, slices }: LeaseRecord,
  settings: Environment,
): Promise<void> {
  const service = serviceOf(vendor.id);
  if (service === undefined || daemon === null) return;
  if (service.isPrivate(daemon)) await service.start(daemon, unconfined(env));
  await service.confirm(daemon, slices, (backend) => askRuntimes({ ...env, ...settings }, backend));
}
