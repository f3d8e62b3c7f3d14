// The file in which the preloaded library counts the memory of a lease's processes.
import { closeSync, fchmodSync, lstatSync, openSync, statSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { inputError } from "../../base/errors.ts";
import { fileLabel, systemCode, systemReason } from "../../base/read-file.node.ts";
import { attempt, ownUid, STICKY } from "../../base/system.node.ts";
import { COMMON_FOLDER, type LedgerPlace } from "./state-folder.node.ts";

const WRITABLE_BY_OTHERS = 0o022;

/** It is beside the ledger, unless somebody else could replace it there. */
export function accountOf({ path }: LedgerPlace, leaseId: string): string {
  const folder = attempt(() => statSync(dirname(path)));
  const isOwn = folder?.uid === ownUid() && (folder.mode & WRITABLE_BY_OTHERS) === 0;
  return join(isOwn ? dirname(path) : COMMON_FOLDER, `coremask-${leaseId}.account`);
}

const isOwnFile = (path: string): boolean =>
  attempt(() => lstatSync(path).isFile() && lstatSync(path).uid === ownUid()) === true;

/** A container may run as any user, and must be able to write it. */
export function makeAccount(path: string): void {
  try {
    const descriptor = openSync(path, "wx");
    fchmodSync(descriptor, STICKY | 0o666);
    closeSync(descriptor);
  } catch (cause) {
    if (systemCode(cause) === "EEXIST" && isOwnFile(path)) return;
    throw inputError(
      "unwritable-ledger",
      `The memory cap's account ${fileLabel(path)} cannot be made, because ${systemReason(cause)}.`,
    );
  }
}

export function removeAccount(path: string): void {
  if (isOwnFile(path)) attempt(() => unlinkSync(path));
}
