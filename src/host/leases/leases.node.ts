// Listing and releasing leases.
import { checkMembers, checkText } from "../../base/arguments.ts";
import { CoremaskError, type RefusalError, refusal } from "../../base/errors.ts";
import { ownUid } from "../../base/system.node.ts";
import { printable, quote } from "../../base/text.ts";
import { deepFreeze } from "../../base/values.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import { discoverDevices } from "../../vendors/devices.node.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { type GpuRecord, gpuRecords, isSameGpu, isSameNode } from "../../verbs/lease/gpu-identity.ts";
import { amendLedger, idleDaemons, openLedger, readLedger, updateLedger } from "../ledger/ledger.node.ts";
import {
  describeHolder,
  holdersOf,
  type LeaseRecord,
  type Ledger,
  withoutName,
} from "../ledger/ledger-format.ts";
import { Roll } from "../ledger/liveness.node.ts";
import type { LedgerOptions, LedgerPlace } from "../ledger/state-folder.node.ts";
import { livenessOf } from "../programs/holder.node.ts";
import { slicesHeldBy } from "./turn.node.ts";
import { memoryInUse } from "./usage.node.ts";

export interface ListedSlice extends LeasedSlice {
  /** What is booked of the GPU's memory; 0 if nothing is. */
  readonly memoryBytes: number;
  /** What its processes use of that GPU's memory now. Null in a new lease, and where the driver does not tell. */
  readonly usedMemoryBytes: number | null;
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
  /** The name that it had, if it was released or replaced while its program still ran. */
  readonly formerName: string | null;
  /** A live process of each program that runs in it. */
  readonly pids: readonly number[];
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

const isUnchecked = (lease: LeaseRecord): boolean =>
  holdersOf(lease).every((holder) => new Roll().follow(holder, lease).liveness === "unchecked");

export function listedLease(lease: LeaseRecord, used: readonly (number | undefined)[] = []): ListedLease {
  const { id, holder, name, formerName = null, user, command, since } = lease;
  const slices = lease.slices.map(
    ({ gpu, mask, units, effectiveUnits, percentage, memoryBytes = 0, device, partition }, at) => ({
      gpu,
      mask,
      units,
      effectiveUnits,
      ...(percentage !== undefined && { percentage }),
      memoryBytes,
      usedMemoryBytes: used[at] ?? null,
      device: device.name,
      unit: vendorOf(device).unit,
      pci: device.pci ?? null,
      partition,
    }),
  );
  const state = holder === null ? "named" : isUnchecked(lease) ? "unchecked" : "running";
  const pid = holder?.pid ?? null;
  const pids = holdersOf(lease).map((program) => program.pid);
  return {
    id,
    pid,
    name,
    formerName,
    pids,
    state,
    user,
    command,
    since,
    ...(slices[0] as ListedSlice),
    slices,
  };
}

export function listOf({ leases, waiting }: Ledger, ledger: LedgerPlace): LeaseList {
  const used = memoryInUse(leases);
  return deepFreeze({
    leases: leases.map((lease) =>
      listedLease(
        { ...lease, slices: slicesHeldBy(lease) },
        lease.slices.map((slice) => used.get(slice)),
      ),
    ),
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
export async function currentLedger(place: LedgerPlace): Promise<Ledger> {
  const ledger = readLedger(place);
  if (idleDaemons(ledger).length > 0) await tidily(updateLedger(place, (live) => ({ ledger: live })));
  return ledger;
}

/** A job that can reach only some GPUs counts those from 0. To be listed, its leases take the numbers of whoever looks. */
export function renumbered(ledger: Ledger, ownGpus: () => readonly GpuRecord[]): Ledger {
  const isReal = ({ device }: GpuRecord): boolean => (device.pci ?? device.uuid) !== undefined;
  const gpus = ledger.leases.some(({ slices }) => slices.some(isReal)) ? ownGpus().filter(isReal) : [];
  const numberOf = (slice: GpuRecord): number => {
    const same = isReal(slice) ? gpus.filter((gpu) => isSameGpu(gpu, slice)) : [];
    return (same.find((gpu) => isSameNode(gpu, slice)) ?? same[0] ?? slice).gpu;
  };
  const leases = ledger.leases.map((lease) => ({
    ...lease,
    slices: lease.slices.map((slice) => ({ ...slice, gpu: numberOf(slice) })),
  }));
  return { ...ledger, leases };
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
  const place = await openLedger(options);
  const ledger = renumbered(await currentLedger(place), () => gpuRecords(discoverDevices().devices));
  return listOf(ledger, place);
}

/** Changes one lease into none, one or more. */
export async function replaceLease(
  place: LedgerPlace,
  id: string,
  change: (lease: LeaseRecord) => readonly LeaseRecord[],
): Promise<void> {
  await amendLedger(place, (ledger) => ({
    ledger: {
      ...ledger,
      leases: ledger.leases.flatMap((lease) => (lease.id === id ? change(lease) : [lease])),
      waiting: ledger.waiting.filter((waiter) => waiter.id !== id),
    },
  }));
}

/** Takes a lease or a waiter off the ledger. Programs that run in a lease with a name keep its slices until they end. */
export async function dropEntry(place: LedgerPlace, id: string): Promise<void> {
  const left = (lease: LeaseRecord) =>
    lease.name === null
      ? lease.formerName === undefined
        ? []
        : [lease]
      : withoutName(new Roll().withContainer(lease));
  await replaceLease(place, id, left);
}

/** Each user has names of their own. */
export const ownLease = ({ leases }: Ledger, name: string): LeaseRecord | undefined =>
  leases.find((lease) => lease.name === name && lease.uid === ownUid());

export function notYours(name: string, { user, id }: Pick<LeaseRecord, "user" | "id">): RefusalError {
  const forRoot = ownUid() === 0 ? ` Root can release it by its id, ${id}.` : "";
  return refusal("not-yours", `${quote(name)} belongs to ${printable(user)}.${forRoot}`);
}

/**
 * Ends a lease that has a name, or by its id a lease or waiter that cannot be checked. False if there was none.
 * @throws RefusalError if it is another user's, or it has no name and its program is seen to run.
 */
export async function release(nameOrId: string, options: LedgerOptions = {}): Promise<boolean> {
  checkMembers("The options", options, ["stateDir", "env"]);
  checkText("A lease's name or id", nameOrId);
  const place = await openLedger(options);
  const ledger = readLedger(place);
  const lease =
    ownLease(ledger, nameOrId) ?? ledger.leases.find(({ id, name }) => [id, name].includes(nameOrId));
  const entry = lease ?? ledger.waiting.find(({ id }) => id === nameOrId);
  if (entry === undefined) return false;
  if (entry.uid !== ownUid() && (ownUid() !== 0 || entry.id !== nameOrId)) throw notYours(nameOrId, entry);
  if (lease?.claim && lease.id !== nameOrId) {
    const message = `${quote(nameOrId)} belongs to a Kubernetes claim, and ends with its pods. If the driver has been removed, release it by its id, ${lease.id}.`;
    throw refusal("still-running", message);
  }
  if (entry.holder && (lease ? !isUnchecked(lease) : livenessOf(entry.holder) === "alive")) {
    const what = lease ? "lease" : "request";
    throw refusal(
      "still-running",
      `This ${what} lasts as long as ${describeHolder(entry)}, which still runs.`,
    );
  }
  await (entry.holder ? replaceLease(place, entry.id, () => []) : dropEntry(place, entry.id));
  return true;
}
