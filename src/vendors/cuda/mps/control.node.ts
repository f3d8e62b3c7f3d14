// Talking to an MPS daemon through NVIDIA's control program.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { attempt, ownUid, readProc, userOf } from "../../../base/system.node.ts";
import { PIPE_DIRECTORY } from "../variables.ts";

export const CONTROL = "nvidia-cuda-mps-control";
/** Less than the ledger's lock is held for. A command takes about 6 ms, and `quit` 75. */
export const COMMAND_TIMEOUT_MS = 2000;

/** The daemon's answer, as words; undefined if there is no daemon or no answer. */
export function command(folder: string, line: string, timeout = COMMAND_TIMEOUT_MS): string[] | undefined {
  const { status, stdout } = spawnSync(CONTROL, {
    env: { ...process.env, [PIPE_DIRECTORY]: folder },
    input: `${line}\n`,
    encoding: "utf8",
    timeout,
    killSignal: "SIGKILL",
  });
  return status === 0 ? stdout.split(/\s+/).filter(Boolean) : undefined;
}

const pidsIn = (words: readonly string[] = []): string[] => words.filter((word) => /^\d+$/.test(word));

export const serversIn = (folder: string): string[] => pidsIn(command(folder, "get_server_list"));
export const clientsOf = (folder: string, server: string): string[] =>
  pidsIn(command(folder, `get_client_list ${server}`));

/** How the daemon was started. Undefined if its process cannot be seen. */
export function daemonIn(folder: string) {
  const [pid] = pidsIn([attempt(() => readFileSync(join(folder, `${CONTROL}.pid`), "utf8").trim()) ?? ""]);
  const line = (pid && readProc(pid, "cmdline")) || "";
  if (pid === undefined || !line.includes(CONTROL)) return undefined;
  return {
    uid: userOf(pid),
    isMultiUser: /\0(?:-M|--?multiuser-server)\0/.test(line),
    isStatic: /\0(?:-[df]*S[df]*|--static-partitioning)\0/.test(line),
    isVersion3:
      /\0(?:-p|--protocol)[\0=]?3\0/.test(line) ||
      `\0${readProc(pid, "environ")}`.includes("\0CUDA_MPS_PROTOCOL_VERSION=3\0"),
  };
}

export const answers = (folder: string): boolean => command(folder, "get_server_list") !== undefined;

/** A daemon serves one user at a time. Another's program would wait, without a word, until all of the first's end. */
export function otherUser(folder: string): number | undefined {
  const isOther = (uid: number | undefined): boolean => uid !== undefined && uid !== ownUid();
  const { uid, isMultiUser } = daemonIn(folder) ?? {};
  if (isMultiUser) return undefined;
  // Only root's daemon can start a server for somebody else.
  if (isOther(uid) && uid !== 0) return uid;
  return serversIn(folder)
    .filter((server) => isOther(userOf(server)) && clientsOf(folder, server).length > 0)
    .map(userOf)[0];
}
