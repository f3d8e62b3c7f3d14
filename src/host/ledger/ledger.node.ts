// Reading and changing the ledger.
import { lstatSync, unlinkSync } from "node:fs";
import { dirname } from "node:path";
import { CoremaskError, InputError, inputError } from "../../base/errors.ts";
import {
  fileError,
  fileLabel,
  namingFile,
  readTextFile,
  systemCode,
  systemReason,
} from "../../base/read-file.node.ts";
import { attempt, ownUid } from "../../base/system.node.ts";
import { serviceOf } from "../../vendors/registry.node.ts";
import { requireHolder, thisProcess } from "../programs/holder.node.ts";
import { accountOf, removeAccount } from "./account.node.ts";
import { damaged, emptyLedger, formatLedger, type Ledger, parseLedger } from "./ledger-format.ts";
import { withoutTheDead } from "./liveness.node.ts";
import { lockLedger } from "./lock.node.ts";
import {
  checkShared,
  findLedger,
  formerLedgers,
  type LedgerOptions,
  type LedgerPlace,
} from "./state-folder.node.ts";

/** A run reads back twice what it wrote itself, which needs no checking. */
let lastWritten: { readonly text: string; readonly ledger: Ledger } | undefined;

function readStored(path: string): { readonly text: string; readonly ledger: Ledger } {
  let isFile: boolean | undefined;
  try {
    isFile = lstatSync(path, { throwIfNoEntry: false })?.isFile();
  } catch (cause) {
    throw fileError(path, cause);
  }
  if (isFile === undefined) return { text: formatLedger(emptyLedger()), ledger: emptyLedger() };
  let text = "\0";
  try {
    if (isFile) text = readTextFile(path);
  } catch (cause) {
    if (!(cause instanceof InputError) || cause.code.startsWith("file-")) throw cause;
  }
  if (text === lastWritten?.text) return lastWritten;
  return namingFile(path, () => {
    if (!isFile) throw damaged("It is a link, or something else that is no plain file.");
    return { text, ledger: parseLedger(text) };
  });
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
export const readLedger = (place: LedgerPlace): Ledger =>
  withoutTheDead(readStored(place.path).ledger, place);

function unwritable({ path }: LedgerPlace, cause: unknown): InputError {
  const folder = attempt(() => lstatSync(dirname(path)));
  const advice =
    systemCode(cause) === "EACCES" && folder
      ? ` Its folder has the owner ${folder.uid}, the group ${folder.gid} and the mode ${(folder.mode & 0o7777).toString(8)}. All who share it must be able to write there, as after "chmod 777".`
      : "";
  return inputError(
    "unwritable-ledger",
    `The ledger ${fileLabel(path)} is unchanged, because ${systemReason(cause)}.${advice}`,
  );
}

/** Changes the ledger as it is stored, dead entries and all. `change` may be called again, if the lock was lost. */
export async function amendLedger<Result extends { readonly ledger: Ledger }>(
  place: LedgerPlace,
  change: (ledger: Ledger) => Result,
): Promise<Result> {
  const self = requireHolder();
  try {
    for (;;) {
      const lock = await lockLedger(place, self);
      try {
        const stored = readStored(place.path);
        const result = change(stored.ledger);
        const ledger = stopIdleDaemons(result.ledger);
        lastWritten = { text: formatLedger(ledger), ledger };
        if (lastWritten.text !== stored.text && !lock.commit(lastWritten.text)) continue;
        const kept = new Set(ledger.leases.map(({ id }) => id));
        for (const { id } of stored.ledger.leases) if (!kept.has(id)) removeAccount(accountOf(place, id));
        return result;
      } finally {
        lock.unlock();
      }
    }
  } catch (cause) {
    throw cause instanceof CoremaskError || systemCode(cause) === undefined
      ? cause
      : unwritable(place, cause);
  }
}

/** The same for a change that depends on who is alive. */
export const updateLedger = <Result extends { readonly ledger: Ledger }>(
  place: LedgerPlace,
  change: (ledger: Ledger) => Result,
): Promise<Result> => amendLedger(place, (stored) => change(withoutTheDead(stored, place)));

function withCarried(ledger: Ledger, old: Ledger): Ledger {
  const { leases, daemons, carried = [] } = ledger;
  const arrivals = old.leases
    .filter(({ id }) => !carried.includes(id))
    .map((lease) => {
      const isTaken =
        lease.name !== null && leases.some(({ name, uid }) => name === lease.name && uid === lease.uid);
      return isTaken ? { ...lease, name: `${lease.name}-${lease.id}` } : lease;
    });
  return {
    ...ledger,
    leases: [...leases, ...arrivals],
    daemons: [
      ...daemons,
      ...old.daemons.filter(({ folder }) => arrivals.some(({ daemon }) => daemon === folder)),
    ],
    carried: [...carried, ...arrivals.map(({ id }) => id)],
  };
}

/** Finds the ledger. The host's first takes in the leases of those that were the default before it. */
export async function openLedger(options: LedgerOptions): Promise<LedgerPlace> {
  const place = findLedger(options);
  if (place.scope !== "host" || thisProcess() === undefined) return place;
  checkShared(place);
  for (const former of formerLedgers(place, options)) {
    const old = readLedger(former);
    if (old.leases.length === 0) continue;
    await amendLedger(place, (ledger) => ({ ledger: withCarried(ledger, old) }));
    // A home folder may be read-only.
    attempt(() => unlinkSync(former.path));
  }
  return place;
}
