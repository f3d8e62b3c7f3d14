import {
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fchownSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir, hostname } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { inputError, refusal } from "../../base/errors.ts";
import { randomHex } from "../../base/random-hex.ts";
import { fileLabel } from "../../base/read-file.node.ts";
import { attempt, ownUid, readProc, STICKY } from "../../base/system.node.ts";
import { show } from "../../base/text.ts";
import type { Environment } from "../../driver/launcher.ts";

/** An administrator's choice. */
const HOST_FOLDER = "/var/lib/coremask";
/** Every user can write there, and it outlasts a reboot, as a lease with a name must. */
export const COMMON_FOLDER = "/var/tmp";
const INNER_FOLDER = "coremask-leases";
export const LEDGER_FILE = "ledger.json";

export interface LedgerOptions {
  /** Defaults to `COREMASK_STATE_DIR`, then to `/var/lib/coremask` if that exists, then to a folder in `/var/tmp`. */
  readonly stateDir?: string | undefined;
  /** Defaults to this process's. */
  readonly env?: Environment | undefined;
}

/** Where leases are recorded, and so who can see them. */
export interface LedgerPlace {
  readonly path: string;
  /** `host`: shared by all users. `user`: this user's alone, from an earlier release. `chosen`: named by the caller. */
  readonly scope: "host" | "user" | "chosen";
}

function chooseFolder({ stateDir, env = process.env }: LedgerOptions): LedgerPlace {
  if (stateDir !== undefined && typeof stateDir !== "string")
    throw inputError("invalid-argument", `The state folder must be a path, not ${show(stateDir)}.`);
  if (stateDir === "") throw inputError("invalid-argument", "The state folder's name is empty.");
  const chosen = stateDir ?? env.COREMASK_STATE_DIR;
  if (chosen) return { path: resolve(chosen), scope: "chosen" };
  const isChosenForAll = attempt(() => statSync(HOST_FOLDER).isDirectory());
  return { path: isChosenForAll ? HOST_FOLDER : COMMON_FOLDER, scope: "host" };
}

/** Whether the folder is a link that its user chose. @throws InputError if somebody else may have put it there. */
function checkLink(folder: string): boolean {
  const link = attempt(() => lstatSync(folder));
  if (!link?.isSymbolicLink()) return false;
  if (basename(folder) !== INNER_FOLDER && [0, ownUid()].includes(link.uid)) return true;
  const message = `The ledger's folder ${fileLabel(folder)} is a link, made by uid ${link.uid}, and coremask does not follow it. Have it removed, or choose a folder with --state-dir.`;
  throw inputError("planted-link", message);
}

export function findLedger(options: LedgerOptions): LedgerPlace {
  const { path, scope } = chooseFolder(options);
  checkLink(path);
  const stats = attempt(() => statSync(path));
  if (stats?.isDirectory() === false)
    throw inputError("not-a-folder", `The state folder ${fileLabel(path)} is a file.`);
  // In a sticky folder nobody can replace another user's file, so the ledger goes one further down.
  const folder = path === COMMON_FOLDER || (stats?.mode ?? 0) & STICKY ? join(path, INNER_FOLDER) : path;
  checkLink(folder);
  return { path: join(folder, LEDGER_FILE), scope };
}

/** This user's from release 0.1.0, and the common one once an administrator has made the host another. */
export function formerLedgers(
  { path: current }: LedgerPlace,
  { env = process.env }: LedgerOptions,
): LedgerPlace[] {
  const { XDG_STATE_HOME: states = "", HOME: home = attempt(homedir) ?? "" } = env;
  const statOf = (path: string) => attempt(() => lstatSync(path, { throwIfNoEntry: false }));
  const own = [...new Set([states, join(home, ".local/state")])]
    .filter(isAbsolute)
    .map((base) => ({ path: join(base, "coremask", hostname(), LEDGER_FILE), scope: "user" }) as const)
    .filter(({ path }) => statOf(path)?.uid === ownUid());
  const common = { path: join(COMMON_FOLDER, INNER_FOLDER, LEDGER_FILE), scope: "host" } as const;
  return common.path !== current && statOf(dirname(common.path))?.isDirectory() ? [...own, common] : own;
}

/** systemd's `PrivateTmp=` and Slurm's `job_container/tmpfs` mount a folder of the job's own over the host's. */
export function checkShared({ path }: LedgerPlace): void {
  const ownFolder = new RegExp(
    `^\\S+ \\S+ \\S+ \\S*(?:systemd-private|/\\.\\d+/)\\S* ${COMMON_FOLDER} `,
    "m",
  );
  if (!path.startsWith(COMMON_FOLDER) || !ownFolder.test(readProc("self", "mountinfo") ?? "")) return;
  const message = `This job has a ${COMMON_FOLDER} of its own, so it cannot see the host's leases, and its slices would overlap theirs. Have an administrator create ${HOST_FOLDER}, or name a folder with --state-dir.`;
  throw refusal("private-ledger", message);
}

/** A folder that is open. Its path stays that folder's, whatever others rename or link meanwhile. */
export class OpenFolder {
  readonly path: string;
  readonly descriptor: number;

  /** @param follows Whether the last name may be a link. */
  constructor(path: string, follows = false) {
    this.descriptor = openSync(path, constants.O_DIRECTORY | (follows ? 0 : constants.O_NOFOLLOW));
    this.path = `/proc/self/fd/${this.descriptor}`;
  }

  close(): void {
    closeSync(this.descriptor);
  }
}

/** Makes a folder that everybody can use who can use its parent, whatever the umask and the maker's own group. */
export function makeLikeParent(path: string): OpenFolder {
  const { mode, uid, gid } = statSync(dirname(path));
  mkdirSync(path);
  const folder = new OpenFolder(path);
  // Only root can give it away, and only a member can give it to the group.
  attempt(() => fchownSync(folder.descriptor, ownUid() === 0 ? uid : -1, gid));
  attempt(() => fchmodSync(folder.descriptor, mode & 0o2777));
  return folder;
}

/** It appears with its final mode. In a sticky folder, nobody else could repair one that was left half made. */
function makeInnerFolder(folder: string): void {
  const draft = `${folder}.${randomHex(8)}`;
  const made = makeLikeParent(draft);
  // A rename would replace an empty folder, under the feet of whoever made it a moment earlier.
  const keep = join(made.path, ".keep");
  try {
    writeFileSync(keep, "", { flag: "wx" });
    renameSync(draft, folder);
  } catch (cause) {
    attempt(() => unlinkSync(keep));
    attempt(() => rmdirSync(draft));
    throw cause;
  } finally {
    made.close();
  }
}

export function openLedgerFolder(folder: string): OpenFolder {
  const isChosenLink = checkLink(folder);
  try {
    if (basename(folder) !== INNER_FOLDER) mkdirSync(folder, { recursive: true });
    else if (!existsSync(folder)) makeInnerFolder(folder);
  } catch (cause) {
    if (!existsSync(folder)) throw cause;
  }
  return new OpenFolder(folder, isChosenLink);
}
