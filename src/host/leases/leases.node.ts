// Listing and releasing leases.
import { checkMembers, checkText } from "../../base/arguments.ts";
import { CoremaskError, refusal } from "../../base/errors.ts";
import { ownUid } from "../../base/system.node.ts";
import { quote } from "../../base/text.ts";
import { deepFreeze } from "../../base/values.ts";
import type { LeasedSlice } from "../../driver/launcher.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { livenessOf } from "./holder.node.ts";
import { checkLease, idleDaemons, readLedger, updateLedger } from "./ledger.node.ts";
import { describeHolder, type LeaseRecord, type Ledger } from "./ledger-format.ts";
import { findLedger, type LedgerOptions, type LedgerPlace } from "./state-folder.node.ts";

export interface ListedSlice extends LeasedSlice {
  /** The device's name. */
  readonly device: string;
  /** What its vendor calls a unit. */
  readonly unit: string;
  readonly pci: string | null;
  readonly partition: number;
}

/** The members that it shares with `ListedSlice` describe its first slice. */
export interface ListedLease extends ListedSlice {
  readonly id: string;
  /** Its program's, in the program's own pid namespace. Null for a lease with a name. */
  readonly pid: number | null;
  readonly name: string | null;
  /** `unchecked`: its holder cannot be seen from here, so it is kept. */
  readonly state: "running" | "named" | "unchecked";
  readonly user: string;
  /** The program, without its arguments. */
  readonly command: string;
  /** In ISO 8601. */
  readonly since: string;
  readonly slices: readonly ListedSlice[];
}

/** Plain data, equal to what `coremask ps --json` prints. */
export interface LeaseList {
  readonly leases: readonly ListedLease[];
  /** In the order in which they will be served. */
  readonly waiting: readonly (Pick<ListedLease, "id" | "user" | "command" | "since"> & {
    readonly pid: number;
  })[];
  readonly ledger: LedgerPlace;
}

export function listedLease(lease: LeaseRecord): ListedLease {
  const { id, holder, name, user, command, since } = lease;
  const slices = lease.slices.map(({ gpu, mask, units, effectiveUnits, percentage, device, partition }) => ({
    gpu,
    mask,
    units,
    effectiveUnits,
    ...(percentage !== undefined && { percentage }),
    device: device.name,
    unit: vendorOf(device).unit,
    pci: device.pci ?? null,
    partition,
  }));
  const state =
    holder === null ? "named" : checkLease(lease).liveness === "unchecked" ? "unchecked" : "running";
  const pid = holder?.pid ?? null;
  return { id, pid, name, state, user, command, since, ...(slices[0] as ListedSlice), slices };
}

export function listOf({ leases, waiting }: Ledger, ledger: LedgerPlace): LeaseList {
  return deepFreeze({
    leases: leases.map(listedLease),
    waiting: waiting.map(({ id, holder, user, command, since }) => ({
      id,
      pid: holder.pid,
      user,
      command,
      since,
    })),
    ledger,
  });
}

/** Reads the ledger. A daemon whose last program outlived its launcher is stopped on the way, if that can be done. */
export async function currentLedger({ path }: LedgerPlace): Promise<Ledger> {
  const ledger = readLedger(path);
  if (idleDaemons(ledger).length > 0) await tidily(updateLedger(path, (live) => ({ ledger: live })));
  return ledger;
}

/** For a change that may fail, since the next writer would make it anyway: dropping a lease whose holder is about to end. */
export async function tidily(change: Promise<unknown>): Promise<void> {
  try {
    await change;
  } catch (cause) {
    if (!(cause instanceof CoremaskError)) throw cause;
  }
}

/** The live leases, and the requests that wait. */
export async function listLeases(options: LedgerOptions = {}): Promise<LeaseList> {
  checkMembers("The options", options, ["stateDir", "env"]);
  const place = findLedger(options);
  return listOf(await currentLedger(place), place);
}

/** Takes a lease or a waiter off the ledger. */
export async function dropEntry(path: string, id: string): Promise<void> {
  const isOther = (entry: { readonly id: string }): boolean => entry.id !== id;
  await updateLedger(path, (live) => ({
    ledger: { ...live, leases: live.leases.filter(isOther), waiting: live.waiting.filter(isOther) },
  }));
}

/**
 * Ends a lease that has a name, or by its id a lease or waiter that cannot be checked. False if there was none.
 * @throws RefusalError if it is another user's, or its program is seen to run.
 */
export async function release(nameOrId: string, options: LedgerOptions = {}): Promise<boolean> {
  checkMembers("The options", options, ["stateDir", "env"]);
  checkText("A lease's name or id", nameOrId);
  const { path } = findLedger(options);
  const ledger = readLedger(path);
  const lease =
    ledger.leases.find(({ name }) => name === nameOrId) ?? ledger.leases.find(({ id }) => id === nameOrId);
  const entry = lease ?? ledger.waiting.find(({ id }) => id === nameOrId);
  if (entry === undefined) return false;
  if (entry.uid !== ownUid() && ownUid() !== 0)
    throw refusal(
      "not-yours",
      `${quote(nameOrId)} belongs to ${entry.user}. Only that user or root can release it.`,
    );
  if (entry.holder && (lease ? checkLease(lease).liveness : livenessOf(entry.holder)) === "alive") {
    const what = lease ? "lease" : "request";
    throw refusal(
      "still-running",
      `This ${what} lasts as long as ${describeHolder(entry)}, which still runs.`,
    );
  }
  await dropEntry(path, entry.id);
  return true;
}
