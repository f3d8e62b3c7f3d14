// Which of a ledger's entries still have a process.
import { ownUid, statOf } from "../../base/system.node.ts";
import { type Liveness, livenessOf, thisProcess } from "../programs/holder.node.ts";
import { type Census, findMarked, heirIn } from "../programs/mark.node.ts";
import { type HolderRecord, holdersOf, type LeaseRecord, type Ledger, withHolders } from "./ledger-format.ts";
import type { LedgerPlace } from "./state-folder.node.ts";

type Entry = Pick<LeaseRecord, "id" | "uid">;

/** Looks at the host's processes at most once, so it must not outlive one reading of the ledger. */
export class Roll {
  #census: Census | undefined;

  get census(): Census {
    this.#census ??= findMarked();
    return this.#census;
  }

  /** The holder, or the oldest descendant that it has left. */
  follow(
    holder: HolderRecord,
    { id, uid }: Entry,
  ): { readonly holder: HolderRecord; readonly liveness: Liveness } {
    const liveness = livenessOf(holder);
    if (liveness !== "dead" || holder.mark === undefined || holder.bootId !== thisProcess()?.bootId)
      return { holder, liveness };
    const heir = heirIn(this.census, holder.mark, id);
    if (heir !== undefined) return { holder: { ...holder, ...heir }, liveness: "alive" };
    // With hidepid, /proc leaves out other users' processes, and then the first one too.
    const isSure = this.census.isComplete && (uid === ownUid() || statOf(1) !== undefined);
    return { holder, liveness: isSure ? "dead" : "unchecked" };
  }

  /** A lease that `apply` booked, with the container that runs in it among its programs. */
  withContainer(lease: LeaseRecord): LeaseRecord {
    const mark = lease.plan?.mark;
    const container = mark === undefined ? undefined : this.census.found.get(mark);
    if (container === undefined || holdersOf(lease).some((program) => program.mark === mark)) return lease;
    const { memoryBytes } = lease.slices[0] ?? {};
    return {
      ...lease,
      programs: [...holdersOf(lease), { ...container, mark, command: "a container", memoryBytes }],
    };
  }
}

export function withoutTheDead(ledger: Ledger, { scope }: LedgerPlace): Ledger {
  const roll = new Roll();
  // The host's own ledger is seen by no other machine, whatever this one was called before it restarted.
  const isOfThisBoot = ({ bootId }: HolderRecord): boolean =>
    scope !== "host" || bootId === thisProcess()?.bootId;
  const living = (holders: readonly HolderRecord[], entry: Entry): HolderRecord[] =>
    holders
      .filter(isOfThisBoot)
      .map((holder) => roll.follow(holder, entry))
      .flatMap(({ holder, liveness }) => (liveness === "dead" ? [] : [holder]));
  return {
    ...ledger,
    leases: ledger.leases.flatMap((lease) => withHolders(lease, living(holdersOf(lease), lease))),
    waiting: ledger.waiting.filter((waiter) => living([waiter.holder], waiter).length > 0),
  };
}
