// What the system says of processes, mostly through Linux's /proc.
import { readFileSync } from "node:fs";
import { systemCode } from "./read-file.node.ts";

const PF_KTHREAD = 0x200000;

interface Stat {
  readonly name: string;
  readonly hasEnded: boolean;
  readonly isAsleep: boolean;
  readonly isKernelThread: boolean;
  readonly group: number;
  readonly isInForeground: boolean;
  readonly startTicks: number;
}

/** Undefined if the system refuses. */
export function attempt<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (cause) {
    if (systemCode(cause) === undefined) throw cause;
    return undefined;
  }
}

export const readProc = (pid: number | string, file: string): string | undefined =>
  attempt(() => readFileSync(`/proc/${pid}/${file}`, "latin1"));

export function statOf(pid: number | string): Stat | undefined {
  // The name may hold anything, brackets too. proc(5) numbers the fields after it from 3.
  const [, name = "", rest] = /^\d+ \((.*)\) (.*)$/s.exec(readProc(pid, "stat") ?? "") ?? [];
  if (rest === undefined) return undefined;
  const fields = rest.split(" ");
  const field = (number: number): string => fields[number - 3] ?? "";
  return {
    name,
    // A process whose first thread has left shows as a zombie while its others run.
    hasEnded: /[ZX]/.test(field(3)) && Number(field(20)) <= 1,
    isAsleep: field(3) === "S",
    isKernelThread: (Number(field(9)) & PF_KTHREAD) !== 0,
    group: Number(field(5)),
    isInForeground: field(5) === field(8),
    startTicks: Number(field(22)),
  };
}

export function userOf(pid: number | string): number | undefined {
  const [, uid] = /^Uid:\s+(\d+)/m.exec(readProc(pid, "status") ?? "") ?? [];
  return uid === undefined ? undefined : Number(uid);
}

export const ownUid = (): number => process.getuid?.() ?? 0;
