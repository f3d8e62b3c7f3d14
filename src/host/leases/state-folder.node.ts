import {
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fchownSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { homedir, hostname } from "node:os";
import { basename, isAbsolute, join, resolve } from "node:path";
import { inputError } from "../../base/errors.ts";
import { randomHex } from "../../base/random-hex.ts";
import { fileLabel } from "../../base/read-file.node.ts";
import { attempt } from "../../base/system.node.ts";
import { show } from "../../base/text.ts";
import type { Environment } from "../../driver/launcher.ts";

const HOST_FOLDER = "/var/lib/coremask";
const INNER_FOLDER = "coremask-leases";
const STICKY = 0o1000;

export interface LedgerOptions {
  /** Defaults to `COREMASK_STATE_DIR`, then to `/var/lib/coremask` if that exists, then to a folder of the user's. */
  readonly stateDir?: string | undefined;
  /** Defaults to this process's. */
  readonly env?: Environment | undefined;
}

/** Where leases are recorded, and so who can see them. */
export interface LedgerPlace {
  readonly path: string;
  /** `host`: shared by all users. `user`: this user's alone. `chosen`: named by the caller. */
  readonly scope: "host" | "user" | "chosen";
}

function chooseFolder({ stateDir, env = process.env }: LedgerOptions, hostFolder: string): LedgerPlace {
  if (stateDir !== undefined && typeof stateDir !== "string")
    throw inputError("invalid-argument", `The state folder must be a path, not ${show(stateDir)}.`);
  if (stateDir === "") throw inputError("invalid-argument", "The state folder's name is empty.");
  const chosen = stateDir ?? env.COREMASK_STATE_DIR;
  if (chosen) return { path: resolve(chosen), scope: "chosen" };
  if (attempt(() => statSync(hostFolder).isDirectory())) return { path: hostFolder, scope: "host" };
  const { XDG_STATE_HOME: states = "", HOME: home = homedir() } = env;
  // The nodes of a cluster share home folders. A temporary folder can be cleared, or differ from job to job.
  const base = isAbsolute(states) ? states : join(home, ".local/state");
  return { path: resolve(base, "coremask", hostname()), scope: "user" };
}

export function findLedger(options: LedgerOptions, hostFolder = HOST_FOLDER): LedgerPlace {
  const { path, scope } = chooseFolder(options, hostFolder);
  const stats = attempt(() => statSync(path));
  if (stats?.isDirectory() === false)
    throw inputError("not-a-folder", `The state folder ${fileLabel(path)} is a file.`);
  // In a sticky folder nobody can replace another user's file, so the ledger goes one further down.
  return { path: join(path, (stats?.mode ?? 0) & STICKY ? INNER_FOLDER : "", "ledger.json"), scope };
}

/** Makes a folder that everybody can use who can use its parent, whatever the umask and the maker's own group. */
export function makeLikeParent(path: string): void {
  const { mode, uid, gid } = statSync(join(path, ".."));
  mkdirSync(path);
  // Others can write to the parent, so the name may be a link by now.
  const folder = openSync(path, constants.O_DIRECTORY | constants.O_NOFOLLOW);
  try {
    // Only root can give it away, and only a member can give it to the group.
    attempt(() => fchownSync(folder, process.getuid?.() === 0 ? uid : -1, gid));
    fchmodSync(folder, mode & 0o2777);
  } finally {
    closeSync(folder);
  }
}

/** It appears with its final mode. In a sticky folder, nobody else could repair one that was left half made. */
function makeInnerFolder(folder: string): void {
  const draft = `${folder}.${randomHex(8)}`;
  try {
    makeLikeParent(draft);
    // A rename would replace an empty folder, under the feet of whoever made it a moment earlier.
    writeFileSync(join(draft, ".keep"), "");
    renameSync(draft, folder);
  } finally {
    attempt(() => rmSync(draft, { recursive: true, force: true }));
  }
}

export function makeLedgerFolder(folder: string): void {
  if (existsSync(folder)) return;
  try {
    if (basename(folder) === INNER_FOLDER) makeInnerFolder(folder);
    else mkdirSync(folder, { recursive: true });
  } catch (cause) {
    if (!existsSync(folder)) throw cause;
  }
}
