// Telling whether a lease's process still runs.

import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { refusal } from "../../base/errors.ts";
import { systemCode } from "../../base/read-file.node.ts";
import { attempt, readProc, statOf } from "../../base/system.node.ts";

/** One process, for all time: its id alone may be reused. */
export interface Holder {
  readonly pid: number;
  /** Clock ticks from the boot to its start. */
  readonly startTicks: number;
  /** The pid and time namespaces in which those two numbers hold. */
  readonly namespace: string;
  readonly bootId: string;
  readonly host: string;
  /** What its descendants are known by, once it has ended. */
  readonly mark?: number | undefined;
}

export type Liveness = "alive" | "dead" | "unchecked";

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
