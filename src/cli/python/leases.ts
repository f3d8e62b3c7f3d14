// Leases that follow the Python process for which they are taken.
import { dirname } from "node:path";
import { ownUid } from "../../base/system.node.ts";
import { acquire, acquireLease } from "../../host/leases/acquire.node.ts";
import type { AcquireOptions } from "../../host/leases/claim.node.ts";
import type { Lease } from "../../host/leases/lease.node.ts";
import { currentLedger, dropEntry, release } from "../../host/leases/leases.node.ts";
import { handTo, handToHeir } from "../../host/leases/tenancy.node.ts";
import { openLedger, readLedger } from "../../host/ledger/ledger.node.ts";
import type { LedgerOptions, LedgerPlace } from "../../host/ledger/state-folder.node.ts";
import { holderOf } from "../../host/programs/holder.node.ts";
import { allPids, LEASE_VARIABLE, newMark } from "../../host/programs/mark.node.ts";

export interface Caller {
  readonly pid: number;
  readonly signal: AbortSignal;
  /** What to do once the caller has ended, by the id of the lease that needs it. */
  readonly afterExit: Map<string, () => Promise<unknown>>;
  /** Set by a call whose work must be taken back if its answer finds nobody listening. */
  undo?: () => Promise<unknown>;
}

export interface Tenancy {
  readonly lease: Lease;
  /** For the caller's limit on file locks. */
  readonly mark: number;
  /** What the caller is to set. */
  readonly env: Lease["env"];
}

/** The private daemons of these leases, given by id, are to stop when the caller ends. */
export function follow({ afterExit }: Caller, ledgers: Readonly<Record<string, LedgerPlace>>): void {
  for (const [id, ledger] of Object.entries(ledgers)) afterExit.set(id, () => currentLedger(ledger));
}

/** The lease as the ledger now has it. */
function heldBy(caller: Caller, lease: Lease): Lease {
  follow(caller, { [lease.id]: lease.ledger });
  return { ...lease, pid: caller.pid, pids: [caller.pid] };
}

/** JSON has no infinity. */
const withWait = (options: AcquireOptions): AcquireOptions =>
  String(options.waitMs) === "Infinity" ? { ...options, waitMs: Number.POSITIVE_INFINITY } : options;

export async function acquireFor(caller: Caller, options: AcquireOptions): Promise<Lease> {
  const lease = await acquire({ ...withWait(options), signal: caller.signal });
  if (lease.pid === null) return lease;
  await lease.handTo(caller.pid);
  caller.undo = () => releaseFor(caller, lease.id, { stateDir: dirname(lease.ledger.path) });
  return heldBy(caller, lease);
}

/** The caller may also end a lease without a name that it has acquired, unless it runs in that itself. */
export async function releaseFor(caller: Caller, nameOrId: string, options: LedgerOptions): Promise<boolean> {
  const place = await openLedger(options);
  const { holder, uid } = readLedger(place).leases.find(({ id }) => id === nameOrId) ?? {};
  const own = holderOf(caller.pid);
  const isOwn = uid === ownUid() && holder?.pid === caller.pid && holder.namespace === own?.namespace;
  if (!isOwn || holder.mark !== undefined) return release(nameOrId, options);
  await dropEntry(place, nameOrId);
  caller.afterExit.delete(nameOrId);
  return true;
}

/** Takes a lease for the caller to run in, with all that it starts. */
export async function enter(caller: Caller, options: AcquireOptions): Promise<Tenancy> {
  const mark = newMark();
  const lease = await acquireLease({ ...withWait(options), signal: caller.signal }, mark);
  await handTo(lease, mark, (own) => [{ ...own, ...holderOf(caller.pid) }]);
  const held = lease.name === null ? heldBy(caller, lease) : lease;
  const tenancy = { lease: held, mark, env: { ...lease.env, [LEASE_VARIABLE]: lease.id } };
  caller.undo = () => leave(caller, tenancy);
  return tenancy;
}

export async function leave(caller: Caller, { lease, mark }: Tenancy): Promise<void> {
  await handToHeir(lease, mark, () => allPids().filter((pid) => pid !== caller.pid));
  caller.afterExit.delete(lease.id);
}
