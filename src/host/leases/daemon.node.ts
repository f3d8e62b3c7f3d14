// Programs on one GPU are confined beside each other only as clients of one daemon.

import { lstatSync } from "node:fs";
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { RefusalError, refusal } from "../../base/errors.ts";
import { fileLabel } from "../../base/read-file.node.ts";
import { attempt, ownUid } from "../../base/system.node.ts";
import { quote } from "../../base/text.ts";
import type { Environment, PlacedSlice } from "../../driver/launcher.ts";
import type { Service } from "../../driver/vendor-host.ts";
import { serviceOf } from "../../vendors/registry.node.ts";
import type { Site } from "../../verbs/lease/demand.ts";
import { type GpuRecord, isSameGpu } from "../../verbs/lease/gpu-identity.ts";
import { askRuntimes, unconfined } from "../host.node.ts";
import { describeHolder, type LeaseRecord, type Ledger } from "../ledger/ledger-format.ts";

interface DaemonChoice {
  /** Null if the slices need no daemon. */
  readonly folder: string | null;
  /** The ledger's, with a new private one. That is recorded before it starts, so that a kill cannot orphan it. */
  readonly daemons: Ledger["daemons"];
  readonly diagnostics: readonly Diagnostic[];
}

export interface DaemonOptions {
  readonly startMps?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
}

/** Anybody can write to the ledger, so a folder that it names must prove itself before a program is led there. */
export function isTrusted(service: Service, folder: string, env: Environment): boolean {
  if ([service.folderIn(env), service.defaultFolder].includes(folder) || service.isPrivate(folder))
    return true;
  const stats = attempt(() => lstatSync(folder));
  return stats?.isDirectory() === true && [0, ownUid()].includes(stats.uid) && service.isRunning(folder);
}

const NO_CARD =
  "This host has no such card, so the lease is only booked. No daemon was started, and nothing was tried out.";

const isOn = (lease: LeaseRecord, slices: LeaseRecord["slices"]): boolean =>
  lease.slices.some((held) => slices.some((slice) => isSameGpu(held, slice)));

/** @throws RefusalError if no daemon can confine the slices. */
export function chooseDaemon(
  { vendor: { id: vendor }, env, isModelled, gpus, visible }: Site,
  slices: LeaseRecord["slices"],
  { leases, daemons }: Ledger,
  { startMps = true, dryRun }: DaemonOptions,
): DaemonChoice {
  const service = serviceOf(vendor);
  if (service === undefined) return { folder: null, daemons, diagnostics: [] };
  const inherited = service.folderIn(env);
  const usual = inherited ?? service.defaultFolder;
  const isWhole = slices.every(({ units, device }) => units === device.units);
  if (isModelled)
    return { folder: isWhole ? null : usual, daemons, diagnostics: [warning("no-card", NO_CARD)] };
  // A whole card needs no daemon, but its program becomes a client of any that it finds.
  if (isWhole && !service.isRunning(usual)) return { folder: null, daemons, diagnostics: [] };

  const inUse = leases.filter((lease) => isOn(lease, slices)).flatMap(({ daemon }) => daemon ?? []);
  const foreign = daemons.find(({ folder, uid }) => inUse.includes(folder) && ![0, ownUid()].includes(uid));
  if (foreign !== undefined) {
    const message = `This GPU's daemon is private to another user (uid ${foreign.uid}), and would not serve this one. Users can share a card under a daemon that root starts with "-d -M".`;
    throw refusal("mps-other-user", message);
  }
  const rivalIn = (folder: string): LeaseRecord | undefined =>
    leases.find(({ daemon, uid }) => daemon === folder && uid !== ownUid() && !service.isMultiUser(folder));
  // One that another Slurm job started ends with that job, and may have no way to this job's cards.
  const isOfOtherJob = (folder: string): boolean =>
    env.SLURM_JOB_ID !== undefined &&
    leases.some(
      ({ daemon, slices: held }) =>
        daemon === folder &&
        !held.some((slice) => visible.some((at) => isSameGpu(gpus[at] as GpuRecord, slice))),
    );
  const own = daemons.find(
    ({ folder, uid }) =>
      uid === ownUid() && service.isPrivate(folder) && !rivalIn(folder) && !isOfOtherJob(folder),
  )?.folder;
  const shared = inUse.find((folder) => isTrusted(service, folder, env));
  const existing = isWhole ? usual : (inherited ?? shared ?? own ?? usual);
  // A private one starts when it is first used. One that the ledger lacks has ended, and nothing would stop it again.
  const isBooked = service.isPrivate(existing) && daemons.some(({ folder }) => folder === existing);
  const isRunning = isBooked || service.isRunning(existing);
  // A daemon that another user keeps busy on other cards is passed over, unless it was asked for.
  const isPassedOver = !isWhole && (inherited ?? shared) === undefined && rivalIn(existing) !== undefined;
  const folder = startMps && (!isRunning || isPassedOver) ? (own ?? service.newFolder()) : existing;
  const other = inUse.find((used) => used !== folder);
  if (other !== undefined) {
    const message = `This GPU's leases use the daemon in ${fileLabel(other)}. The clients of two daemons would take turns on the whole GPU.`;
    throw refusal("other-daemon", message);
  }
  const rival = rivalIn(folder);
  if (rival !== undefined) {
    const message = `The daemon in ${fileLabel(folder)} serves one user at a time, and has ${describeHolder(rival)}. A program of this user would hang. Users can share a daemon that root starts with "-d -M".`;
    throw refusal("mps-other-user", message);
  }

  const diagnostics: Diagnostic[] = [];
  if (!isRunning && !startMps) {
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
 * @param settings The lease's variables, without its memory cap, of which a trial client would take a part.
 * @returns The variables that differ from those under this daemon.
 * @throws RefusalError unless a program with them is really confined.
 */
export async function readyDaemon(
  { vendor, env, devices, real = devices, isModelled }: Site,
  { id, name, daemon: folder, slices }: LeaseRecord,
  { leases }: Ledger,
  settings: Environment,
  { startMps = true }: DaemonOptions,
): Promise<Record<string, string>> {
  const service = serviceOf(vendor.id);
  if (service === undefined || folder === null || isModelled) return {};
  // Its daemon may have gone with it, and nothing would stop one that started now.
  if (!leases.some((lease) => lease.id === id))
    throw refusal("lease-ended", `The lease ${quote(name ?? id)} has ended meanwhile.`);
  if (!startMps && !service.isRunning(folder)) throw new RefusalError([service.missing(folder)]);
  if (service.isPrivate(folder)) await service.start(folder, unconfined(env));
  return service.confirm({
    folder,
    slices: slices as readonly PlacedSlice[],
    gpus: Math.max(real.length, devices.length),
    mayReplace:
      service.isPrivate(folder) && leases.every((lease) => lease.daemon !== folder || isOn(lease, slices)),
    survey: () => askRuntimes({ ...unconfined(env), ...service.settings(folder) }),
    attach: (backend, more) => askRuntimes({ ...env, ...settings, ...more }, backend),
  });
}
