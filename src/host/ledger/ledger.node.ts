// Reading and changing the ledger.
import { lstatSync, unlinkSync } from "node:fs";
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
import { damaged, emptyLedger, formatLedger, type Ledger, parseLedger } from "./ledger-format.ts";
import { withoutTheDead } from "./liveness.node.ts";
import { lockLedger } from "./lock.node.ts";
import { findLedger, type LedgerOptions, type LedgerPlace, privateLedgers } from "./state-folder.node.ts";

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

async function underLock<Result>(
  place: LedgerPlace,
  work: (commit: (text: string) => boolean) => Result | Promise<Result>,
): Promise<Result> {
  const self = requireHolder();
  try {
    const { commit, unlock } = await lockLedger(place, self);
    try {
      return await work(commit);
    } finally {
      unlock();
    }
  } catch (cause) {
    if (cause instanceof CoremaskError || systemCode(cause) === undefined) throw cause;
    const message = `The ledger ${fileLabel(place.path)} is unchanged, because ${systemReason(cause)}.`;
    throw inputError("unwritable-ledger", message);
  }
}

/** Changes the ledger as it is stored, dead entries and all. `change` may be called again, if the lock was lost. */
export async function amendLedger<Result extends { readonly ledger: Ledger }>(
  place: LedgerPlace,
  change: (ledger: Ledger) => Result,
): Promise<Result> {
  for (;;) {
    const done = await underLock(place, (commit) => {
      const stored = readStored(place.path);
      const result = change(stored.ledger);
      const ledger = stopIdleDaemons(result.ledger);
      lastWritten = { text: formatLedger(ledger), ledger };
      return lastWritten.text === stored.text || commit(lastWritten.text) ? result : undefined;
    });
    if (done !== undefined) return done;
  }
}

/** The same for a change that depends on who is alive. */
export const updateLedger = <Result extends { readonly ledger: Ledger }>(
  place: LedgerPlace,
  change: (ledger: Ledger) => Result,
): Promise<Result> => amendLedger(place, (stored) => change(withoutTheDead(stored, place)));

/** The old file goes only once the host's ledger has all of it, so a move that is cut short is simply made again. */
function carryOver(old: LedgerPlace, host: LedgerPlace): Promise<void> {
  return underLock(old, async () => {
    const { leases, daemons } = readLedger(old);
    await amendLedger(host, (ledger) => ({
      ledger: {
        ...ledger,
        leases: [...ledger.leases, ...leases.filter(({ id }) => !ledger.leases.some((had) => had.id === id))],
        daemons: [
          ...ledger.daemons,
          ...daemons.filter(({ folder }) => !ledger.daemons.some((had) => had.folder === folder)),
        ],
      },
    }));
    attempt(() => unlinkSync(old.path));
  });
}

/** Finds the ledger. The host's first takes in this user's private ledger from an earlier release. */
export async function openLedger(options: LedgerOptions): Promise<LedgerPlace> {
  const place = findLedger(options);
  if (place.scope !== "host" || thisProcess() === undefined) return place;
  for (const path of privateLedgers(options)) {
    const old = { path, scope: "user" } as const;
    const isOwn = attempt(() => lstatSync(path, { throwIfNoEntry: false }))?.uid === ownUid();
    if (isOwn && readStored(path).ledger.leases.length > 0) await carryOver(old, place);
  }
  return place;
}
