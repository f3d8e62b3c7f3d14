// A probe in a process of its own, under a lease's variables.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { refusal } from "../../base/errors.ts";
import { packageFolder } from "../../base/package.node.ts";
import { WITHOUT_GUARD_PAGES } from "../../base/system.node.ts";
import type { Granted } from "../../driver/backend/types.ts";
import type { Environment } from "../../driver/launcher.ts";

export interface ProbeJob {
  readonly backend: string;
  /** Of the device, among those that the process sees. */
  readonly index: number;
  readonly kernel: { readonly blocks: number; readonly threads: number; readonly blockUs: number };
}

export interface ProbeTiming {
  /** Of one launch. */
  readonly us: number;
  readonly granted: Granted;
}

export interface ProbeProcess {
  /** After `load`, it keeps its slice busy. */
  ask(command: "time" | "load"): Promise<ProbeTiming>;
  end(): Promise<unknown>;
}

export function startProbe(job: ProbeJob, env: Environment): ProbeProcess {
  const args = [WITHOUT_GUARD_PAGES, join(packageFolder(), "dist/probe-client.js"), JSON.stringify(job)];
  // In a group of its own, it is not killed in mid-work by Ctrl-C. It ends when its input does.
  const child = spawn(process.execPath, args, { env: { ...env, ELECTRON_RUN_AS_NODE: "1" }, detached: true });
  const [closed, complaints] = [once(child, "close"), text(child.stderr)];
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  child.stdin.on("error", () => {});
  return {
    async ask(command) {
      child.stdin.write(`${command}\n`);
      const { value, done } = await lines.next();
      if (!done) return JSON.parse(value);
      const [reason = "It gave no reason."] = /^(?:\w*Error|coremask)\b.*/m.exec(await complaints) ?? [];
      throw refusal("probe-failed", `A probe could not run in the lease. ${reason}`);
    },
    end() {
      child.stdin.end();
      return closed;
    },
  };
}
