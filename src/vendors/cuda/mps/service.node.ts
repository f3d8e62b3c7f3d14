// NVIDIA's Multi-Process Service, and the private daemons that coremask starts.

import { spawnSync } from "node:child_process";
import { chmodSync, lstatSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { error } from "../../../base/diagnostic.ts";
import { refusal } from "../../../base/errors.ts";
import { randomHex } from "../../../base/random-hex.ts";
import { fileLabel, systemCode } from "../../../base/read-file.node.ts";
import { attempt, ownUid } from "../../../base/system.node.ts";
import type { Environment } from "../../../driver/launcher.ts";
import type { Service } from "../../../driver/vendor-host.ts";
import type { CudaDevice } from "../device.ts";
import { DEFAULT_PIPE_DIRECTORY, PIPE_DIRECTORY } from "../variables.ts";
import { confirm } from "./confirm.node.ts";
import {
  answers,
  COMMAND_TIMEOUT_MS,
  CONTROL,
  clientsOf,
  command,
  daemonIn,
  serversIn,
} from "./control.node.ts";

/** A socket's path must be short, which a state folder or `TMPDIR` need not be. */
const PRIVATE_FOLDER = /^\/tmp\/coremask-mps-[0-9a-f]{16}$/;
const START_ATTEMPTS = 40;
const START_PAUSE_MS = 50;
/** The daemon answers once the client's kernels have been stopped. */
const DISMISS_TIMEOUT_MS = 10_000;

/** The ledger may be shared, so a folder that it names is touched only if this user's coremask could have made it. */
const isOwnFolder = (folder: string): boolean =>
  PRIVATE_FOLDER.test(folder) &&
  attempt(() => lstatSync(folder).isDirectory() && lstatSync(folder).uid === ownUid()) === true;

async function start(folder: string, env: Environment): Promise<void> {
  if (answers(folder)) return;
  const failed = (reason: string) =>
    refusal("mps-not-started", `A private MPS daemon could not be started: ${reason}.`);
  if (PRIVATE_FOLDER.test(folder)) attempt(() => mkdirSync(folder, { mode: 0o700 }));
  if (!isOwnFolder(folder))
    throw failed(`the folder ${fileLabel(folder)} cannot be made, or is not this user's`);
  // Only root's daemon can serve other users.
  if (ownUid() === 0) chmodSync(folder, 0o755);
  // Of several that start it at once, all but one are told that it runs already.
  const { error: fault } = spawnSync(CONTROL, ["-d"], {
    env: {
      // A limit or a priority that was meant for this program would become that of every later lease.
      ...Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith("CUDA_MPS_"))),
      PATH: process.env.PATH,
      [PIPE_DIRECTORY]: folder,
      CUDA_MPS_LOG_DIRECTORY: folder,
    },
    cwd: "/",
    stdio: "ignore",
    timeout: COMMAND_TIMEOUT_MS,
  });
  if (fault) throw failed(systemCode(fault) === "ENOENT" ? `${CONTROL} is not on the path` : fault.message);
  for (let left = START_ATTEMPTS; left > 0; left--) {
    if (answers(folder)) return;
    await sleep(START_PAUSE_MS);
  }
  const log = attempt(() => readFileSync(join(folder, "control.log"), "utf8").trim().split("\n").at(-1));
  throw failed(log ? `its log ends with "${log}"` : "it does not answer");
}

export const mpsService: Service = {
  defaultFolder: DEFAULT_PIPE_DIRECTORY,
  folderIn: ({ [PIPE_DIRECTORY]: folder }) => (folder ? resolve(folder) : undefined),
  isRunning: (folder) => answers(folder) || daemonIn(folder) !== undefined,
  isMultiUser: (folder) => daemonIn(folder)?.isMultiUser === true,
  isShared: (device) => (device as CudaDevice).migOf === undefined,
  newFolder: () => `/tmp/coremask-mps-${randomHex(16)}`,
  isPrivate: (folder) =>
    isOwnFolder(folder) || (PRIVATE_FOLDER.test(folder) && !attempt(() => lstatSync(folder))),
  start,
  confirm,
  settings: (folder) => ({ [PIPE_DIRECTORY]: folder }),

  stop(folder) {
    if (!isOwnFolder(folder)) return;
    // With a client left, such as a child of the program, the daemon ends once that has.
    command(folder, "quit");
    attempt(() => rmSync(folder, { recursive: true }));
  },

  dismiss(folder, pid) {
    for (const server of serversIn(folder).filter((one) => clientsOf(folder, one).includes(String(pid))))
      command(folder, `terminate_client ${server} ${pid}`, DISMISS_TIMEOUT_MS);
  },

  missing: (folder) =>
    error(
      "needs-mps",
      `No MPS daemon answers in ${fileLabel(folder)}. Without one, processes take turns on the whole GPU and no ` +
        `slice helps. Start one with "${CONTROL} -d", or leave out --no-start-mps to get a private one.`,
    ),
};
