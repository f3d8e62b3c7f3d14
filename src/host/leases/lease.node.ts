import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError, refusal } from "../../base/errors.ts";
import { checkInteger } from "../../base/limits.ts";
import { deepFreeze } from "../../base/values.ts";
import type { Site } from "../../verbs/lease/demand.ts";
import { updateLedger } from "../ledger/ledger.node.ts";
import type { LeaseRecord } from "../ledger/ledger-format.ts";
import type { LedgerPlace } from "../ledger/state-folder.node.ts";
import { holderOf } from "../programs/holder.node.ts";
import type { DaemonOptions } from "./daemon.node.ts";
import { dropEntry, type ListedLease, listedLease } from "./leases.node.ts";
import { type LeaseSettings, settingsOf } from "./settings.node.ts";

/** Its JSON form is what `coremask acquire --json` prints. */
export interface Lease extends ListedLease, LeaseSettings, AsyncDisposable {
  readonly ledger: LedgerPlace;
  /** Makes the lease last as long as that process does. */
  handTo(pid: number): Promise<void>;
  /** It may be called again. */
  release(): Promise<void>;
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

export async function leaseOf(
  record: LeaseRecord,
  site: Site,
  ledger: LedgerPlace,
  findings: readonly Diagnostic[],
  options: DaemonOptions,
): Promise<Lease> {
  const { env, container, diagnostics } = await settingsOf(record, site, ledger, options);
  const release = async (): Promise<void> => (options.dryRun ? undefined : dropEntry(ledger, record.id));
  return Object.freeze({
    ...deepFreeze({
      ...listedLease(record),
      env,
      container,
      ledger,
      diagnostics: [...findings, ...diagnostics],
    }),
    handTo: (pid: number) => handOver(ledger, record.id, pid),
    release,
    [Symbol.asyncDispose]: release,
  });
}
