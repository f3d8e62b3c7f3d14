import { lstatSync } from "node:fs";
import { CoremaskError, InputError, inputError } from "../../base/errors.ts";
import {
  fileError,
  fileLabel,
  namingFile,
  readTextFile,
  systemCode,
  systemReason,
} from "../../base/read-file.node.ts";
import { ownUid } from "../../base/system.node.ts";
import { serviceOf } from "../../vendors/registry.node.ts";
import { findProgram, type Liveness, livenessOf, requireHolder } from "./holder.node.ts";
import { emptyLedger, formatLedger, type LeaseRecord, type Ledger, parseLedger } from "./ledger-format.ts";
import { lockFile } from "./lock.node.ts";

/** A run reads back twice what it wrote itself, which needs no checking. */
let lastWritten: string | undefined;

function readStored(path: string): Ledger {
  try {
    if (lstatSync(path, { throwIfNoEntry: false }) === undefined) return emptyLedger();
  } catch (cause) {
    throw fileError(path, cause);
  }
  let text: string;
  try {
    text = readTextFile(path);
  } catch (cause) {
    if (!(cause instanceof InputError) || cause.code.startsWith("file-")) throw cause;
    text = "\0";
  }
  return text === lastWritten ? JSON.parse(text) : namingFile(path, () => parseLedger(text));
}

/** A lease with its holder brought up to date. */
export function checkLease(lease: LeaseRecord): { readonly lease: LeaseRecord; readonly liveness: Liveness } {
  const { holder, id, uid, startingIn: group } = lease;
  if (holder === null) return { lease, liveness: "alive" };
  const liveness = livenessOf(holder);
  if (liveness !== "dead" || group === null) return { lease, liveness };
  const program = findProgram(id, { holder, uid, group });
  if (typeof program === "string") return { lease, liveness: program };
  return { lease: { ...lease, holder: { ...program }, startingIn: null }, liveness: "alive" };
}

function withoutTheDead(ledger: Ledger): Ledger {
  return {
    ...ledger,
    leases: ledger.leases
      .map(checkLease)
      .flatMap(({ lease, liveness }) => (liveness === "dead" ? [] : [lease])),
    waiting: ledger.waiting.filter(({ holder }) => livenessOf(holder) !== "dead"),
  };
}

/** This user's daemons that no lease needs any more. Only their own user can stop the others. */
export const idleDaemons = ({ daemons, leases }: Ledger): Ledger["daemons"] =>
  daemons.filter(({ folder, uid }) => uid === ownUid() && !leases.some(({ daemon }) => daemon === folder));

function stopIdleDaemons(ledger: Ledger): Ledger {
  const idle = idleDaemons(ledger);
  for (const { vendor, folder } of idle) serviceOf(vendor)?.stop(folder);
  return { ...ledger, daemons: ledger.daemons.filter((daemon) => !idle.includes(daemon)) };
}

/** The live leases and waiters. It needs no lock, since the file is only ever replaced whole. */
export const readLedger = (path: string): Ledger => withoutTheDead(readStored(path));

/** Changes the ledger under its lock. `change` may be called again, if the lock was lost meanwhile. */
export async function updateLedger<Result extends { readonly ledger: Ledger }>(
  path: string,
  change: (ledger: Ledger) => Result,
): Promise<Result> {
  const self = requireHolder();
  try {
    for (;;) {
      const lock = await lockFile(path, self);
      try {
        const stored = readStored(path);
        const result = change(withoutTheDead(stored));
        const text = formatLedger(stopIdleDaemons(result.ledger));
        if (text === formatLedger(stored)) return result;
        lastWritten = text;
        if (lock.commit(text)) return result;
      } finally {
        lock.unlock();
      }
    }
  } catch (cause) {
    if (cause instanceof CoremaskError || systemCode(cause) === undefined) throw cause;
    throw inputError(
      "unwritable-ledger",
      `The ledger ${fileLabel(path)} is unchanged, because ${systemReason(cause)}.`,
    );
  }
}
