// Telling whether a lease's process still runs.

import { readdirSync, readlinkSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { refusal } from "../../base/errors.ts";
import { systemCode } from "../../base/read-file.node.ts";
import { attempt, readProc, statOf, userOf } from "../../base/system.node.ts";

/** One process, for all time: its id alone may be reused. */
export interface Holder {
  readonly pid: number;
  /** Clock ticks from the boot to its start. */
  readonly startTicks: number;
  /** The pid and time namespaces in which those two numbers hold. */
  readonly namespace: string;
  readonly bootId: string;
  readonly host: string;
}

export type Liveness = "alive" | "dead" | "unchecked";

/** Tells a program, and whoever looks for it, which lease it has. */
export const LEASE_VARIABLE = "COREMASK_LEASE";

let own: Holder | undefined;

/** Undefined unless /proc is Linux's, and shows this process's own pid namespace. */
export function thisProcess(): Holder | undefined {
  if (own !== undefined) return own;
  const stat = attempt(() => readlinkSync("/proc/self")) === String(process.pid) ? statOf("self") : undefined;
  const namespaces = ["pid", "time"].map((kind) => attempt(() => readlinkSync(`/proc/self/ns/${kind}`)));
  own = stat && {
    pid: process.pid,
    startTicks: stat.startTicks,
    namespace: namespaces.map((link) => link?.replace(/\D/g, "") ?? "").join("-"),
    bootId: readProc("sys/kernel/random", "boot_id")?.trim() ?? "",
    host: hostname(),
  };
  return own;
}

/** This process, as the ledger names it. */
export function requireHolder(): Holder {
  const self = thisProcess();
  if (self !== undefined) return self;
  throw refusal(
    "unsupported-system",
    "Leases need Linux, with the /proc of this process's own pid namespace.",
  );
}

/** Undefined if there is no such process. */
export function holderOf(pid: number): Holder | undefined {
  const [self, stat] = [thisProcess(), statOf(pid)];
  return self && stat && { ...self, pid, startTicks: stat.startTicks };
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (cause) {
    return systemCode(cause) !== "ESRCH";
  }
}

export function livenessOf(holder: Holder): Liveness {
  const self = thisProcess();
  if (self === undefined) return "unchecked";
  // Another boot under another name may be another machine that shares the folder.
  if (holder.bootId !== self.bootId) return holder.host === self.host ? "dead" : "unchecked";
  if (holder.namespace !== self.namespace) return "unchecked";
  const stat = statOf(holder.pid);
  // With hidepid, /proc leaves out other users' processes.
  if (stat === undefined) return exists(holder.pid) ? "unchecked" : "dead";
  return stat.startTicks === holder.startTicks && !stat.hasEnded ? "alive" : "dead";
}

/** Starts a program so that `findProgram` can recognise it even between fork and exec, when it has only our name. */
export function startMarked<Child>(leaseId: string, start: () => Child): Child {
  const name = statOf("self")?.name ?? "node";
  attempt(() => writeFileSync("/proc/self/comm", leaseId));
  try {
    return start();
  } finally {
    attempt(() => writeFileSync("/proc/self/comm", name, "latin1"));
  }
}

/** A launcher that is about to start a program. */
interface Starter {
  readonly holder: Holder;
  readonly uid: number;
  /** Its process group, which the program inherits. */
  readonly group: number;
}

/** The program of a launcher that was killed before it could record which process that is. */
export function findProgram(
  leaseId: string,
  { holder, uid, group }: Starter,
): Holder | Exclude<Liveness, "alive"> {
  if (holder.bootId !== thisProcess()?.bootId) return "dead";
  const later = readdirSync("/proc")
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap((pid) => {
      const stat = statOf(pid);
      return stat && !stat.hasEnded && !stat.isKernelThread && stat.startTicks >= holder.startTicks
        ? [{ pid: Number(pid), ...stat }]
        : [];
    })
    .sort((a, b) => a.startTicks - b.startTicks || a.pid - b.pid);
  let verdict: "dead" | "unchecked" = "dead";
  for (const { pid, startTicks, ...stat } of later) {
    if (stat.group !== group && userOf(pid) !== uid) continue;
    const environment = readProc(pid, "environ");
    if (stat.name === leaseId || environment?.includes(`${LEASE_VARIABLE}=${leaseId}\0`))
      return { ...holder, pid, startTicks };
    // It is another user's to read, or in the middle of exec.
    const isUnknown = environment === undefined || (environment === "" && !stat.isAsleep);
    if (isUnknown && stat.group === group && statOf(pid)?.hasEnded === false) verdict = "unchecked";
  }
  return verdict;
}
