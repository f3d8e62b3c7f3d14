// A lock that survives its holder being killed or stopped at any point.
//
// The lock is a folder that holds one file, named after its holder. It is taken by renaming such a folder into
// place, which fails unless the place is empty. The file is also the draft of the new ledger, so one rename both
// commits and unlocks. Breaking a lock deletes that file, after which its holder can commit nothing. Lock libraries
// cannot promise that, and wait out a timer for every holder that was killed.

import {
  closeSync,
  fchmodSync,
  fsyncSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { randomHex } from "../../base/random-hex.ts";
import { systemCode } from "../../base/read-file.node.ts";
import { attempt } from "../../base/system.node.ts";
import { type Holder, livenessOf } from "./holder.node.ts";
import { makeLedgerFolder, makeLikeParent } from "./state-folder.node.ts";

const LOCK = "lock";
/** A holder that is stopped, or cannot be checked, loses the lock after this long. */
const PATIENCE_MS = 5000;
const MOST_PAUSE_MS = 50;

interface Lock {
  /** Replaces the file, and unlocks. False if the lock was broken, and then nothing has changed. */
  commit(text: string): boolean;
  unlock(): void;
}

const ticketFor = ({ pid, startTicks, namespace, bootId }: Holder): string =>
  [pid, startTicks, namespace, bootId, randomHex(8)].join("_");

function isOfDeadProcess(ticket: string, self: Holder): boolean {
  const [, pid, ticks, namespace = "", bootId = ""] = /^([1-9]\d{0,8})_(\d+)_(.*)_(.*)_/.exec(ticket) ?? [];
  return (
    pid !== undefined &&
    livenessOf({ ...self, pid: Number(pid), startTicks: Number(ticks), namespace, bootId }) === "dead"
  );
}

const remove = (path: string): void => rmSync(path, { recursive: true, force: true });

function removeAbandonedAttempts(folder: string, self: Holder): void {
  for (const entry of readdirSync(folder)) {
    if (entry.startsWith(`${LOCK}.`) && isOfDeadProcess(entry.slice(LOCK.length + 1), self))
      attempt(() => remove(join(folder, entry)));
  }
}

async function moveIntoPlace(prepared: string, lock: string, self: Holder): Promise<void> {
  let seen = { ticket: "", sinceMs: 0 };
  for (let pauseMs = 1; ; pauseMs = Math.min(MOST_PAUSE_MS, 2 * pauseMs)) {
    try {
      return renameSync(prepared, lock);
    } catch (cause) {
      if (systemCode(cause) !== "ENOTEMPTY" && systemCode(cause) !== "EEXIST") throw cause;
    }
    const [ticket = ""] = attempt(() => readdirSync(lock)) ?? [];
    if (ticket !== seen.ticket) seen = { ticket, sinceMs: performance.now() };
    const isOverdue = performance.now() - seen.sinceMs > PATIENCE_MS;
    if (ticket !== "" && (isOverdue || isOfDeadProcess(ticket, self))) remove(join(lock, ticket));
    else if (isOverdue) readdirSync(lock);
    else await sleep(pauseMs * (0.5 + Math.random()));
  }
}

export async function lockFile(path: string, self: Holder): Promise<Lock> {
  const folder = dirname(path);
  const ticket = ticketFor(self);
  const [lock, prepared] = [join(folder, LOCK), join(folder, `${LOCK}.${ticket}`)];
  const draft = join(lock, ticket);
  let descriptor: number | undefined;
  const unlock = (): void => {
    if (descriptor !== undefined) closeSync(descriptor);
    descriptor = undefined;
    for (const leftover of [prepared, draft]) attempt(() => remove(leftover));
    attempt(() => rmdirSync(lock));
  };
  try {
    makeLedgerFolder(folder);
    makeLikeParent(prepared);
    descriptor = openSync(join(prepared, ticket), "wx");
    fchmodSync(descriptor, 0o644);
    await moveIntoPlace(prepared, lock, self);
    removeAbandonedAttempts(folder, self);
  } catch (cause) {
    unlock();
    throw cause;
  }
  return {
    unlock,
    commit(text) {
      writeFileSync(descriptor as number, text);
      fsyncSync(descriptor as number);
      try {
        renameSync(draft, path);
        return true;
      } catch (cause) {
        if (systemCode(cause) === "ENOENT") return false;
        throw cause;
      }
    },
  };
}
