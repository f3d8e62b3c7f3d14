// Running a program in a lease, which then lasts as long as the program or any of its descendants.
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { statOf } from "../../base/system.node.ts";
import { vendorHosts } from "../../vendors/registry.node.ts";
import { type HolderRecord, holdersOf, withHolders } from "../ledger/ledger-format.ts";
import { holderOf } from "../programs/holder.node.ts";
import {
  findMarked,
  heirIn,
  LEASE_VARIABLE,
  markingCommand,
  marksOf,
  watchPids,
} from "../programs/mark.node.ts";
import { type Ending, type ProgramOptions, runProgram } from "../programs/program.node.ts";
import type { Lease } from "./lease.node.ts";
import { replaceLease, tidily } from "./leases.node.ts";

const UNMARKED =
  "The program could not be marked, which takes prlimit from util-linux and no low limit on file locks. A worker that outlives it and clears its environment will not keep the lease.";

export interface Tenancy {
  /** The one with which the lease was taken. */
  readonly mark: number;
  onWarning(finding: Diagnostic): void;
}

type Held = Pick<Lease, "id" | "ledger">;

/** Replaces the holder that has this mark. If that fails, readers of the ledger find the program by its mark. */
export const handTo = (
  lease: Held,
  mark: number,
  heirs: (own: HolderRecord) => HolderRecord[],
): Promise<void> =>
  tidily(
    replaceLease(lease.ledger, lease.id, (record) =>
      withHolders(
        record,
        holdersOf(record).flatMap((holder) => (holder.mark === mark ? heirs(holder) : [holder])),
      ),
    ),
  );

/** Leaves the lease to the oldest of the suspects that has the mark, or else ends it. */
export function handToHeir(lease: Held, mark: number, suspects: () => number[]): Promise<void> {
  const census = findMarked(() => suspects().filter((pid) => pid !== process.pid));
  const heir = heirIn(census, mark, lease.id);
  return handTo(lease, mark, (own) => (heir || !census.isComplete ? [{ ...own, ...heir }] : []));
}

/** @throws CoremaskError if the program cannot be started. */
export async function runInLease(
  lease: Lease,
  words: readonly string[],
  options: Tenancy & ProgramOptions,
): Promise<Ending> {
  const { mark } = options;
  const newPids = watchPids();
  let handing: Promise<void> | undefined;
  try {
    return await runProgram(words, {
      ...options,
      env: { ...options.env, ...lease.env, [LEASE_VARIABLE]: lease.id },
      // A daemon that was started for the lease must not have the mark, or the lease would never end.
      preparation: markingCommand(mark),
      // A client that is killed in mid-work breaks the daemon's other clients.
      beforeKill(pid) {
        for (const { service } of vendorHosts) {
          const folder = service?.folderIn(lease.env);
          if (folder !== undefined) service?.dismiss(folder, pid);
        }
      },
      onStart(child, kill) {
        if (!marksOf(process.pid)?.includes(mark)) options.onWarning(warning("workers-untracked", UNMARKED));
        options.onStart?.(child, kill);
        const program = holderOf(child.pid);
        if (statOf(child.pid)?.hasEnded === false)
          handing = handTo(lease, mark, (own) => [{ ...own, ...program }]);
      },
    });
  } finally {
    await handing;
    await handToHeir(lease, mark, newPids);
  }
}
