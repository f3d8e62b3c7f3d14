// Running a program as if coremask were not in between.
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { CoremaskError } from "../../base/errors.ts";
import { systemCode, systemReason } from "../../base/read-file.node.ts";
import { readProc, statOf } from "../../base/system.node.ts";
import { quote } from "../../base/text.ts";
import type { Environment } from "../../driver/launcher.ts";
import type { Descriptors } from "./descriptors.node.ts";
import { watchDeath } from "./wait-status.node.ts";
import { callWitness } from "./witness.node.ts";

const FORWARDED: readonly NodeJS.Signals[] = [
  ...(["SIGHUP", "SIGINT", "SIGQUIT", "SIGABRT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM"] as const),
  ...(["SIGCONT", "SIGURG", "SIGXCPU", "SIGVTALRM", "SIGWINCH", "SIGIO", "SIGPWR"] as const),
];

/** A signal that Node has no name for is a status, as in a shell. */
export type Ending = { readonly status: number } | { readonly signal: NodeJS.Signals };

export interface ProgramOptions {
  readonly env: Environment;
  readonly descriptors: Descriptors;
  /** With this, the program has no standard input, and its output goes to pipes that `onStart` must read. */
  readonly isCaptured?: boolean;
  /** A shell command. Nothing else is started between it and the program. */
  readonly preparation?: string;
  /** @param kill Sends the program a signal. */
  onStart?(child: ChildProcess & { readonly pid: number }, kill: (signal: NodeJS.Signals) => void): void;
  /** Called before this process sends a signal that will kill the program. */
  beforeKill?(pid: number): void;
}

const HARMLESS: readonly NodeJS.Signals[] = ["SIGCONT", "SIGTSTP", "SIGURG", "SIGWINCH"];

/** In /proc, bit 0 of a set of signals is signal 1. */
function willKill(pid: number, signal: NodeJS.Signals): boolean {
  const sets = Array.from(
    (readProc(pid, "status") ?? "").matchAll(/^Sig(?:Cgt|Ign|Blk):\s*(\w+)/gm),
    ([, hex]) => BigInt(`0x${hex}`),
  );
  return (
    !HARMLESS.includes(signal) &&
    sets.every((set) => ((set >> BigInt(constants.signals[signal] - 1)) & 1n) === 0n)
  );
}

/** The system says the same of a missing interpreter as of a missing program. */
function whyNotFound(program: string, { PATH = "" }: Environment): string {
  const paths = program.includes("/") ? [program] : PATH.split(":").map((folder) => join(folder, program));
  if (program !== "" && paths.some(existsSync))
    return `${quote(program)} names an interpreter that does not exist. Check its first line, also for a CRLF ending.`;
  const missing = `There is no program ${quote(program)}.`;
  if (/^\w+=/.test(program)) return `${missing} No shell reads it, so put "env" before a variable.`;
  return /\s/.test(program) ? `${missing} No shell reads it, so give each argument on its own.` : missing;
}

function notStarted(program: string, env: Environment, cause: unknown): CoremaskError {
  const code = systemCode(cause);
  if (code === "ENOENT" || code === "ENOTDIR" || program === "")
    return new CoremaskError("program-not-found", whyNotFound(program, env));
  const reason = code === "EACCES" ? "it is not executable" : systemReason(cause);
  return new CoremaskError("program-not-started", `${quote(program)} could not be started: ${reason}.`);
}

/** @throws CoremaskError if it cannot be started. */
export async function runProgram(words: readonly string[], options: ProgramOptions): Promise<Ending> {
  const [program = "", ...args] = words;
  const { inherited, signalPipes } = options.descriptors;
  const stdio: StdioOptions = Array.from({ length: Math.max(2, ...inherited) + 1 }, (_, descriptor) =>
    descriptor < 3 || inherited.includes(descriptor) ? descriptor : "ignore",
  );
  if (options.isCaptured) stdio.splice(0, 3, "ignore", "pipe", "pipe");
  const witness = await callWitness([...FORWARDED, "SIGTSTP"], words, options.preparation);
  let child: ChildProcess | undefined;
  const kill = (signal: NodeJS.Signals): void => {
    if (child?.pid !== undefined && willKill(child.pid, signal)) options.beforeKill?.(child.pid);
    child?.kill(signal);
  };
  const forward = async (signal: NodeJS.Signals): Promise<void> => {
    const hasHadIt =
      (await witness.alsoGot(signal)) && statOf(child?.pid ?? 0)?.group === statOf("self")?.group;
    if (!hasHadIt) kill(signal);
  };
  let continuations = 0;
  const countContinuation = (): number => continuations++;
  // This process stops too, since that is what its shell waits for.
  const pause = async (): Promise<void> => {
    const before = continuations;
    await forward("SIGTSTP");
    if (continuations > before || !process.listeners("SIGTSTP").includes(pause)) return;
    process.off("SIGTSTP", pause).kill(process.pid, "SIGTSTP");
    process.on("SIGTSTP", pause);
  };
  try {
    for (const signal of FORWARDED) process.on(signal, forward);
    process.on("SIGTSTP", pause).on("SIGCONT", countContinuation);
    return await new Promise<Ending>((resolve, reject) => {
      child = spawn(program, args, { stdio, env: options.env });
      const { pid } = child;
      // Once it runs, an error only says that a signal could not be sent.
      child.on("error", (cause) => pid === undefined && reject(cause));
      if (pid === undefined) return;
      const killer = watchDeath(pid, signalPipes);
      child.once("exit", (status, signal) => {
        const number = killer();
        resolve(signal ? { signal } : { status: number > 0 ? 128 + number : (status ?? 1) });
      });
      options.onStart?.(Object.assign(child, { pid }), kill);
    });
  } catch (cause) {
    throw systemCode(cause) === undefined ? cause : notStarted(program, options.env, cause);
  } finally {
    witness.dismiss();
    for (const signal of FORWARDED) process.off(signal, forward);
    process.off("SIGTSTP", pause).off("SIGCONT", countContinuation);
  }
}
