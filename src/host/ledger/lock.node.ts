// A lock that survives its holder being killed or stopped at any point.
//
// The lock is a folder that holds one file, named after its holder. It is taken by renaming such a folder into
// place, which fails unless the place is empty. The file is also the draft of the new ledger, so one rename both
// commits and unlocks. Breaking a lock deletes that file, after which its holder can commit nothing. Lock libraries
// cannot promise that, and wait out a timer for every holder that was killed.
//
// Other users can write to the ledger's folder. So folders are used only while they are open, and nothing is removed
// recursively: no link that somebody plants can lead a write elsewhere.

import {
  closeSync,
  fchmodSync,
  fsyncSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { randomHex } from "../../base/random-hex.ts";
import { systemCode } from "../../base/read-file.node.ts";
import { attempt, STICKY } from "../../base/system.node.ts";
import { type Holder, livenessOf } from "../programs/holder.node.ts";
import {
  LEDGER_FILE,
  type LedgerPlace,
  makeLikeParent,
  OpenFolder,
  openLedgerFolder,
} from "./state-folder.node.ts";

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

/** Removes tickets from a lock, or from an attempt at one. */
function sweep(path: string, isVoid: (ticket: string) => boolean): void {
  const folder = new OpenFolder(path);
  try {
    for (const ticket of readdirSync(folder.path).filter(isVoid)) unlinkSync(join(folder.path, ticket));
  } finally {
    folder.close();
  }
}

function removeAbandonedAttempts(folder: string, self: Holder): void {
  for (const entry of readdirSync(folder)) {
    if (!entry.startsWith(`${LOCK}.`) || !isOfDeadProcess(entry.slice(LOCK.length + 1), self)) continue;
    attempt(() => sweep(join(folder, entry), () => true));
    attempt(() => rmdirSync(join(folder, entry)));
  }
}

async function moveIntoPlace(prepared: string, lock: string, self: Holder): Promise<void> {
  const firstSeenMs = new Map<string, number>();
  const isVoid = (ticket: string): boolean => {
    firstSeenMs.set(ticket, firstSeenMs.get(ticket) ?? performance.now());
    return performance.now() - Number(firstSeenMs.get(ticket)) > PATIENCE_MS || isOfDeadProcess(ticket, self);
  };
  for (let pauseMs = 1; ; pauseMs = Math.min(MOST_PAUSE_MS, 2 * pauseMs)) {
    try {
      return renameSync(prepared, lock);
    } catch (cause) {
      // What is no folder is nobody's lock.
      if (systemCode(cause) === "ENOTDIR") attempt(() => unlinkSync(lock));
      else if (systemCode(cause) !== "ENOTEMPTY" && systemCode(cause) !== "EEXIST") throw cause;
    }
    try {
      sweep(lock, isVoid);
    } catch (cause) {
      if (systemCode(cause) !== "ENOENT") throw cause;
    }
    await sleep(pauseMs * (0.5 + Math.random()));
  }
}

export async function lockLedger({ path, scope }: LedgerPlace, self: Holder): Promise<Lock> {
  const folder = openLedgerFolder(dirname(path));
  const ticket = ticketFor(self);
  const [lock, prepared] = [join(folder.path, LOCK), join(folder.path, `${LOCK}.${ticket}`)];
  const undo: (() => void)[] = [() => folder.close(), () => rmdirSync(lock), () => rmdirSync(prepared)];
  const unlock = (): void => {
    for (const step of undo.splice(0).reverse()) attempt(step);
  };
  try {
    const own = makeLikeParent(prepared);
    const draft = join(own.path, ticket);
    undo.push(
      () => own.close(),
      () => unlinkSync(draft),
    );
    const descriptor = openSync(draft, "wx");
    undo.push(() => closeSync(descriptor));
    // systemd-tmpfiles deletes old files from /var/tmp, unless they are sticky.
    fchmodSync(descriptor, scope === "host" ? STICKY | 0o644 : 0o644);
    await moveIntoPlace(prepared, lock, self);
    removeAbandonedAttempts(folder.path, self);
    const commit = (text: string): boolean => {
      writeFileSync(descriptor, text);
      fsyncSync(descriptor);
      try {
        renameSync(draft, join(folder.path, LEDGER_FILE));
        return true;
      } catch (cause) {
        if (systemCode(cause) === "ENOENT") return false;
        throw cause;
      }
    };
    return { commit, unlock };
  } catch (cause) {
    unlock();
    throw cause;
  }
}
