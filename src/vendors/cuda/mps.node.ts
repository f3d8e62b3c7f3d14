// NVIDIA's Multi-Process Service, through its control program.

import { spawnSync } from "node:child_process";
import { lstatSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { error } from "../../base/diagnostic.ts";
import { refusal } from "../../base/errors.ts";
import { randomHex } from "../../base/random-hex.ts";
import { fileLabel, systemCode } from "../../base/read-file.node.ts";
import { attempt, ownUid, readProc, userOf } from "../../base/system.node.ts";
import { listed } from "../../base/text.ts";
import type { Environment } from "../../driver/launcher.ts";
import type { HostReport, Service } from "../../driver/vendor-host.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import { WHOLE_CARD } from "./ceilings.ts";
import { DEFAULT_PIPE_DIRECTORY, PIPE_DIRECTORY } from "./variables.ts";

const CONTROL = "nvidia-cuda-mps-control";
/** A socket's path must be short, which a state folder or `TMPDIR` need not be. */
const PRIVATE_FOLDER = /^\/tmp\/coremask-mps-[0-9a-f]{16}$/;
/** Less than the ledger's lock is held for. A command takes about 6 ms, and `quit` 75. */
const COMMAND_TIMEOUT_MS = 2000;
const START_ATTEMPTS = 40;
const START_PAUSE_MS = 50;

/** The daemon's answer, as words; undefined if there is no daemon or no answer. */
function command(folder: string, line: string): string[] | undefined {
  const { status, stdout } = spawnSync(CONTROL, {
    env: { ...process.env, [PIPE_DIRECTORY]: folder },
    input: `${line}\n`,
    encoding: "utf8",
    timeout: COMMAND_TIMEOUT_MS,
    killSignal: "SIGKILL",
  });
  return status === 0 ? stdout.split(/\s+/).filter(Boolean) : undefined;
}

const isRunning = (folder: string): boolean => command(folder, "get_server_list") !== undefined;
const pidsIn = (words: readonly string[] = []): string[] => words.filter((word) => /^\d+$/.test(word));

/** The ledger may be shared, so a folder that it names is touched only if this user's coremask could have made it. */
const isOwnFolder = (folder: string): boolean =>
  PRIVATE_FOLDER.test(folder) &&
  attempt(() => lstatSync(folder).isDirectory() && lstatSync(folder).uid === ownUid()) === true;

/** A daemon serves one user at a time. Another's program would wait, without a word, until all of the first's end. */
function otherUser(folder: string): number | undefined {
  const isOther = (uid: number | undefined): boolean => uid !== undefined && uid !== ownUid();
  const [daemon = "none"] = pidsIn([
    attempt(() => readFileSync(join(folder, `${CONTROL}.pid`), "utf8").trim()) ?? "",
  ]);
  if (/\0(?:-M|--?multiuser-server)\0/.test(readProc(daemon, "cmdline") ?? "")) return undefined;
  // Only root's daemon can start a server for somebody else.
  if (isOther(userOf(daemon)) && userOf(daemon) !== 0) return userOf(daemon);
  return pidsIn(command(folder, "get_server_list"))
    .filter(
      (server) => isOther(userOf(server)) && pidsIn(command(folder, `get_client_list ${server}`)).length > 0,
    )
    .map(userOf)[0];
}

async function start(folder: string, env: Environment): Promise<void> {
  if (isRunning(folder)) return;
  const failed = (reason: string) =>
    refusal("mps-not-started", `A private MPS daemon could not be started: ${reason}.`);
  if (PRIVATE_FOLDER.test(folder)) attempt(() => mkdirSync(folder, { mode: 0o700 }));
  if (!isOwnFolder(folder))
    throw failed(`the folder ${fileLabel(folder)} cannot be made, or is not this user's`);
  // Of several that start it at once, all but one are told that it runs already.
  const { error: fault } = spawnSync(CONTROL, ["-d"], {
    env: {
      ...env,
      PATH: process.env.PATH,
      [PIPE_DIRECTORY]: folder,
      CUDA_MPS_LOG_DIRECTORY: folder,
    },
    stdio: "ignore",
    timeout: COMMAND_TIMEOUT_MS,
  });
  if (fault) throw failed(systemCode(fault) === "ENOENT" ? `${CONTROL} is not on the path` : fault.message);
  for (let left = START_ATTEMPTS; left > 0; left--) {
    if (isRunning(folder)) return;
    await sleep(START_PAUSE_MS);
  }
  const log = attempt(() => readFileSync(join(folder, "control.log"), "utf8").trim().split("\n").at(-1));
  throw failed(log ? `its log ends with "${log}"` : "it does not answer");
}

async function confirm(
  folder: string,
  slices: readonly LeasedSlice[],
  trial: (backend: string) => Promise<HostReport>,
): Promise<void> {
  const daemon = `The MPS daemon in ${fileLabel(folder)}`;
  const user = otherUser(folder);
  if (user !== undefined) {
    const message = `${daemon} is serving another user (uid ${user}), and a program of this one would hang.`;
    throw refusal("mps-other-user", message);
  }
  const { granted, diagnostics } = await trial("cuda");
  const [problem] = diagnostics;
  if (problem !== undefined) {
    const hint = problem.code === "runtime-timeout" ? " The daemon may be serving another user." : "";
    const message = `${daemon} runs, but a trial client could not attach. ${problem.message}${hint}`;
    throw refusal("mps-unconfirmed", message);
  }
  // A driver before CUDA 12.3 cannot tell, and then the count of SMs does.
  if (granted.some(({ mps }) => mps === false)) {
    const message = `${daemon} runs, but a trial client did not become its client, and so had no limit.`;
    throw refusal("mps-not-attached", message);
  }
  const [got, planned] = [granted, slices].map((gpus) => listed(gpus.map(({ units }) => Number(units))));
  if (got === planned) return;
  const cause = "The daemon may have a lower limit of its own, or the description may be of another card.";
  throw refusal("mps-not-obeyed", `${daemon} gave a trial client ${got} SMs, not ${planned}. ${cause}`);
}

export const mpsService: Service = {
  isNeeded: (slices) => slices.some(({ percentage }) => percentage !== WHOLE_CARD),
  defaultFolder: DEFAULT_PIPE_DIRECTORY,
  folderIn: ({ [PIPE_DIRECTORY]: folder }) => (folder ? resolve(folder) : undefined),
  isRunning,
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

  missing: (folder) =>
    error(
      "needs-mps",
      `No MPS daemon answers in ${fileLabel(folder)}. Without one, processes take turns on the whole GPU and a ` +
        `percentage does nothing. Start one with "${CONTROL} -d", or ask for a private one with --start-mps.`,
    ),
};
