// Running a program under a lease, as if coremask were not in between.
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { isatty } from "node:tty";
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { CoremaskError, inputError } from "../../base/errors.ts";
import { systemCode, systemReason } from "../../base/read-file.node.ts";
import { attempt, readProc, statOf } from "../../base/system.node.ts";
import { quote } from "../../base/text.ts";
import type { Environment } from "../../driver/launcher.ts";
import { LEASE_VARIABLE, startMarked } from "./holder.node.ts";
import type { Lease } from "./lease.node.ts";
import { tidily } from "./leases.node.ts";

const FORWARDED = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM"] as const;

const WRAPPERS = ["sudo", "doas", "env", "nohup", "nice", "timeout"];
const ENGINES = /^(?:docker|podman|nerdctl)(?:-compose|-remote)?$/;

type Ending = { readonly status: number } | { readonly signal: NodeJS.Signals };

/**
 * The descriptors that this process was given, such as MPICH's `PMI_FD`. Node would close them in a child.
 * Its own are anonymous, or pipes of which it has both ends. Call it before anything is opened.
 */
export function inheritedDescriptors(): number[] {
  const open = (attempt(() => readdirSync("/proc/self/fd")) ?? []).flatMap((name) => {
    const target = attempt(() => readlinkSync(`/proc/self/fd/${name}`));
    return target === undefined || Number(name) < 3 ? [] : [{ descriptor: Number(name), target }];
  });
  const isOwn = ({ descriptor, target }: (typeof open)[number]): boolean =>
    target.startsWith("anon_inode:") ||
    (target.startsWith("pipe:") &&
      open.some((other) => other.target === target && accessOf(other.descriptor) !== accessOf(descriptor)) &&
      !isJobServer(descriptor));
  return open.filter((entry) => !isOwn(entry)).map(({ descriptor }) => descriptor);
}

/** A pipe's link can be read or written as its descriptor can, which tells the two ends from two copies of one. */
const accessOf = (descriptor: number): number | undefined =>
  attempt(() => lstatSync(`/proc/self/fd/${descriptor}`).mode);

/** make hands down both ends of a pipe. */
const isJobServer = (descriptor: number): boolean =>
  /--jobserver-(?:auth|fds)=(\d+),(\d+)/.exec(process.env.MAKEFLAGS ?? "")?.includes(String(descriptor)) ===
  true;

/** Those of `texts` that Node made of this process's own arguments or variables by replacing bytes. */
function misread(texts: readonly string[], file: "cmdline" | "environ"): string[] {
  const suspects = texts.filter((text) => text.includes("\ufffd"));
  if (suspects.length === 0) return [];
  const given = (readProc("self", file) ?? "").split("\0").map((text) => Buffer.from(text, "latin1"));
  return suspects.filter((text) =>
    given.some((bytes) => String(bytes) === text && !bytes.equals(Buffer.from(text))),
  );
}

/**
 * Node can hand a program only UTF-8.
 * @throws InputError for an argument that would change, since it might then name another file.
 */
export function checkEncoding(words: readonly string[], env: Environment): Diagnostic[] {
  const [word] = misread(words, "cmdline");
  if (word !== undefined)
    throw inputError(
      "not-utf-8",
      `The argument ${quote(word)} is not UTF-8, and would reach the program changed. Put it in a script.`,
    );
  const settings = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return misread(settings, "environ").map((setting) =>
    warning("not-utf-8", `The variable ${quote(setting)} is not UTF-8, and reaches the program changed.`),
  );
}

export function checkContainer(words: readonly string[]): Diagnostic[] {
  const names = words.map((word) => basename(word));
  const engine = names
    .slice(0, WRAPPERS.includes(names[0] ?? "") ? undefined : 1)
    .find((name) => ENGINES.test(name));
  const message = `A container inherits no variables from ${engine}, and can outlive it, so this lease will not confine it. Use "coremask acquire --name NAME" instead.`;
  return engine === undefined ? [] : [warning("container-client", message)];
}

/** The terminal sends these to the program too, and a second Ctrl-C makes many programs quit without cleaning up. */
const cameFromTerminal = (signal: NodeJS.Signals): boolean =>
  (signal === "SIGINT" || signal === "SIGQUIT") &&
  [0, 1, 2].some(isatty) &&
  statOf("self")?.isInForeground === true;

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

/**
 * Starts the program, hands it the lease, and releases that when it has ended.
 * @param capture With this, the program has no standard input, and its output goes to pipes that this must read.
 */
export async function runProgram(
  lease: Lease,
  [program = "", ...args]: readonly string[],
  env: Environment,
  descriptors: readonly number[],
  capture?: (child: ChildProcess) => void,
): Promise<Ending> {
  const stdio: StdioOptions = Array.from({ length: Math.max(2, ...descriptors) + 1 }, (_, descriptor) =>
    descriptor < 3 || descriptors.includes(descriptor) ? descriptor : "ignore",
  );
  if (capture) stdio.splice(0, 3, "ignore", "pipe", "pipe");
  let forward = (_signal: NodeJS.Signals): void => {};
  const listener = (signal: NodeJS.Signals): void => forward(signal);
  for (const signal of FORWARDED) process.on(signal, listener);
  let handing: Promise<unknown> | undefined;
  try {
    return await new Promise<Ending>((resolve, reject) => {
      const options = { stdio, env: { ...env, ...lease.env, [LEASE_VARIABLE]: lease.id } };
      const child = startMarked(lease.id, () => spawn(program, args, options));
      forward = (signal) => void (cameFromTerminal(signal) || child.kill(signal));
      // Once it runs, an error only says that a signal could not be sent.
      child.on("error", (cause) => child.pid === undefined && reject(cause));
      child.once("exit", (status, signal) => resolve(signal === null ? { status: status ?? 1 } : { signal }));
      if (child.pid === undefined) return;
      capture?.(child);
      // If this fails, the lease stays with this process, and after that is found by its variable.
      handing = tidily(lease.handTo(child.pid));
    });
  } catch (cause) {
    throw notStarted(program, env, cause);
  } finally {
    await handing;
    await tidily(lease.release());
    for (const signal of FORWARDED) process.off(signal, listener);
  }
}
