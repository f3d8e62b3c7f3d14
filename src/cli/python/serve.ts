// The other end of `python/coremask/_node.py`: a line of JSON in, a line out, one call at a time.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { CoremaskError } from "../../base/errors.ts";
import { addressLimit, statOf } from "../../base/system.node.ts";
import { pagesOption } from "../ending.ts";
import { calls } from "./calls.ts";
import type { Caller } from "./leases.ts";

const EXIT_CHECK_MS = 10;

interface Request {
  readonly call: keyof typeof calls;
  readonly args: readonly unknown[];
  readonly pid: number;
  /** Only for a call that takes paths. */
  readonly cwd?: string;
}

function describe(failure: unknown): object {
  if (failure instanceof CoremaskError) return { ...failure, message: failure.message };
  return { code: "internal-error", message: (failure as Error).stack };
}

export async function serve(): Promise<void> {
  if (Number.isFinite(addressLimit())) setFlagsFromString(pagesOption());
  // Node would open its debugger's port on this, which schedulers send to every process of a job.
  if (process.platform !== "win32") process.on("SIGUSR1", Boolean);
  const parent = process.ppid;
  const closing = new AbortController();
  const afterExit: Caller["afterExit"] = new Map();
  // Python cancels a call by closing its end, as the system does when Python dies.
  const lines = createInterface(process.stdin).on("close", () => closing.abort());
  process.stdout.on("error", () => closing.abort());
  for await (const line of lines) {
    let answer: string;
    let caller: Caller | undefined;
    try {
      const { call, args, pid, cwd }: Request = JSON.parse(line);
      if (cwd !== undefined) process.chdir(cwd);
      const run = calls[call] as (caller: Caller, ...args: readonly unknown[]) => unknown;
      caller = { pid, signal: closing.signal, afterExit };
      answer = JSON.stringify({ result: (await run(caller, ...args)) ?? null });
    } catch (failure) {
      answer = JSON.stringify({ error: describe(failure) });
    }
    // A call that never waits has not seen that it was cancelled.
    if (await new Promise((done) => process.stdout.write(`${answer}\n`, done))) await caller?.undo?.();
  }
  // This process gets a new parent while Python's last thread is still ending, and so still holds its leases.
  while (afterExit.size > 0 && statOf(parent)?.hasEnded === false) await sleep(EXIT_CHECK_MS);
  for (const tidy of afterExit.values()) await tidy();
}
