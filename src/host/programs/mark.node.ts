// Finding a program's descendants, wherever they have gone.
//
// Linux has ignored the limit on file locks since 2.4.25. It is inherited through fork, exec, setsid and a cleared
// environment, and every user can read it, so a random value there marks a family of processes. Only root can raise
// the hard limit. A lease inside another therefore marks the soft limit, and its programs have both marks.
//
// A process that has lost the mark, as through `su`, is still known by the lease's variable, to those who may read that.

import { readdirSync } from "node:fs";
import { limitsOf, readProc, statOf } from "../../base/system.node.ts";
import { type Holder, holderOf } from "./holder.node.ts";

const RESOURCE = "file locks";
/** Tells a program, and whoever looks for it, which lease it has. */
export const LEASE_VARIABLE = "COREMASK_LEASE";
const LEASE_SETTING = new RegExp(`(?:^|\\0)${LEASE_VARIABLE}=(\\w+)`);
/** Less is an ordinary limit, and leaves too few values for marks to differ. */
const LEAST_MARK = 2 ** 24;
const MOST_MARK = 2 ** 52;
/** Only processes that fork and end without a pause outrun this many listings. */
const MOST_LISTINGS = 50;
/** Looking up this many pids is quicker than listing those of a busy host. */
const MOST_LOOKUPS = 200;

const hardLimit = (): number => limitsOf("self", RESOURCE)?.[1] ?? Number.POSITIVE_INFINITY;

export function newMark(): number {
  const most = hardLimit() > 2 * LEAST_MARK ? Math.min(MOST_MARK, hardLimit()) : MOST_MARK;
  return most - 1 - Math.floor((Math.random() * most) / 2);
}

/** A shell command that marks this process, and so all that it starts afterwards. */
export const markingCommand = (mark: number): string =>
  `prlimit --pid=${process.pid} --locks=${mark}:${Number.isFinite(hardLimit()) ? "" : mark}`;

function readClock() {
  return {
    lastPid: Number(readProc("sys/kernel", "ns_last_pid")),
    forks: Number(/^processes (\d+)/m.exec(readProc(".", "stat") ?? "")?.[1]),
  };
}

export const allPids = (): number[] => readdirSync("/proc").map(Number);
/** A thread can be looked up in /proc too. */
const isThread = (pid: number): boolean =>
  ![undefined, String(pid)].includes(/^Tgid:\s*(\d+)/m.exec(readProc(pid, "status") ?? "")?.[1]);

/** Gives a way to list the pids that have been handed out since this call. If they may have gone round, it lists all. */
export function watchPids(): () => number[] {
  const then = readClock();
  return () => {
    const now = readClock();
    const [length, forks] = [now.lastPid - then.lastPid, now.forks - then.forks];
    const isStraight = length > 0 && forks > 0 && forks < Number(readProc("sys/kernel", "pid_max")) / 4;
    if (!isStraight) return allPids();
    if (length > MOST_LOOKUPS) return allPids().filter((pid) => pid > then.lastPid);
    return Array.from({ length }, (_, at) => then.lastPid + 1 + at).filter((pid) => !isThread(pid));
  };
}

export interface Census {
  /** By mark, the oldest live process that has it. One without a mark stands under the id of its lease. */
  readonly found: ReadonlyMap<number | string, Holder>;
  /** False if a marked process may have been missed. */
  readonly isComplete: boolean;
}

export const heirIn = ({ found }: Census, mark: number, leaseId: string): Holder | undefined =>
  found.get(mark) ?? found.get(leaseId);

/** Undefined if the process has gone. */
export function marksOf(pid: number): readonly (number | string)[] | undefined {
  const marks = limitsOf(pid, RESOURCE)?.filter((limit) => limit >= LEAST_MARK && limit <= MOST_MARK);
  if (marks?.length !== 0) return marks;
  return LEASE_SETTING.exec(readProc(pid, "environ") ?? "")?.slice(1) ?? [];
}

/** @param list It may leave out only processes that cannot be marked. */
export function findMarked(list: () => number[] = allPids): Census {
  const found = new Map<number | string, Holder>();
  const seen = new Set<number>();
  // A process may fork and end between the listing and the look at it, and then only another listing shows its child.
  for (let listings = 1; listings <= MOST_LISTINGS; listings++) {
    let isSettled = listings > 1;
    for (const pid of list()) {
      if (!(pid > 0) || seen.has(pid)) continue;
      seen.add(pid);
      const marks = marksOf(pid);
      if (marks?.length === 0) continue;
      const holder = statOf(pid)?.hasEnded === false ? holderOf(pid) : undefined;
      if (marks === undefined || holder === undefined) isSettled = false;
      else
        for (const mark of marks)
          if (holder.startTicks < (found.get(mark)?.startTicks ?? Number.POSITIVE_INFINITY))
            found.set(mark, holder);
    }
    if (isSettled) return { found, isComplete: true };
  }
  return { found, isComplete: false };
}
