// What the system says of processes, mostly through Linux's /proc.
import { readFileSync } from "node:fs";
import { systemCode } from "./read-file.node.ts";

/** The bit of a file's mode. */
export const STICKY = 0o1000;

interface Stat {
  readonly hasEnded: boolean;
  readonly parent: number;
  readonly group: number;
  readonly startTicks: number;
  /** As wait(2) gives it, once it has ended. It is 0 to a reader who may not trace the process. */
  readonly waitStatus: number;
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
  attempt(() => readFileSync(`/proc/${pid}/${file}`, "utf8"));

/** A resource's soft and hard limit, which are infinite if there is none. Undefined if the process cannot be seen. */
export function limitsOf(pid: number | string, resource: string): number[] | undefined {
  const text = readProc(pid, "limits") ?? "";
  const at = text.indexOf(`Max ${resource} `);
  if (at < 0) return undefined;
  const words = text
    .slice(at + `Max ${resource} `.length)
    .trimStart()
    .split(/ +/, 2);
  return words.map((word) => (word === "unlimited" ? Number.POSITIVE_INFINITY : Number(word)));
}

export function statOf(pid: number | string): Stat | undefined {
  // The name may hold anything, brackets too. proc(5) numbers the fields after it from 3.
  const text = readProc(pid, "stat");
  if (!text) return undefined;
  const fields = text.slice(text.lastIndexOf(") ") + 2).split(" ");
  const field = (number: number): string => fields[number - 3] ?? "";
  return {
    // A process whose first thread has left shows as a zombie while its others run.
    hasEnded: /[ZX]/.test(field(3)) && Number(field(20)) <= 1,
    parent: Number(field(4)),
    group: Number(field(5)),
    startTicks: Number(field(22)),
    waitStatus: Number(field(52)),
  };
}

export function userOf(pid: number | string): number | undefined {
  const [, uid] = /^Uid:\s+(\d+)/m.exec(readProc(pid, "status") ?? "") ?? [];
  return uid === undefined ? undefined : Number(uid);
}

export const ownUid = (): number => process.getuid?.() ?? 0;

/** Without this option, Node reserves 10 GiB of addresses for each WASM memory, which `ulimit -v` may forbid. */
export const WITHOUT_GUARD_PAGES = "--disable-wasm-trap-handler";
export const PAGES_OPTION = "--wasm-max-mem-pages";

/** What `ulimit -v` allows, in bytes. */
export const addressLimit = (): number => limitsOf("self", "address space")?.[0] ?? Number.POSITIVE_INFINITY;
