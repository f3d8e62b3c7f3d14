// Tells a signal for this process alone from one for its whole group or job, which the program has had already.
//
// Node does not say who a signal was sent to. So a shell stands beside this process, and reports the signals that it gets.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

/** Slurm, systemd and pkill signal one process after another. */
const SPREAD_MS = 25;
/** An older report is of a signal that this process did not get. */
const STALE_MS = 1000;

export interface Witness {
  /** Whether it got this signal just now. Each of its reports answers one question. */
  alsoGot(signal: NodeJS.Signals): Promise<boolean>;
  dismiss(): void;
}

/**
 * @param words The program's, so that `pkill -f` finds the witness whenever it finds both others.
 * @param preparation Its shell runs this first, which takes a tenth of the time that Node needs to start a process.
 */
export async function callWitness(
  signals: readonly NodeJS.Signals[],
  words: readonly string[],
  preparation = ":",
): Promise<Witness> {
  // It answers each line with an empty one, after the traps that are due. A trap also ends a `read`, as the input's end does.
  const script = `${preparation} >&2; for s in ${signals.map((signal) => constants.signals[signal]).join(" ")}; do trap "echo $s; t=1" $s; done; while t=; read l && echo || [ "$t" ]; do :; done`;
  const shell = spawn("sh", ["-c", script, "signal-witness", ...words], {
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` },
    stdio: ["pipe", "pipe", "ignore"],
  });
  const reports: { readonly signal: number; readonly atMs: number }[] = [];
  const askers: (() => void)[] = [];
  const gone = new Promise<void>((resolve) => {
    for (const source of [shell, shell.stdin]) source.on("error", () => resolve());
    shell.on("exit", () => resolve());
  });
  shell.stdout.setEncoding("latin1").on("data", (text: string) => {
    for (const line of text.split("\n").slice(0, -1)) {
      if (line === "") askers.shift()?.();
      else reports.push({ signal: Number(line), atMs: performance.now() });
    }
  });
  const catchUp = (): Promise<void> =>
    Promise.race([gone, new Promise<void>((resolve) => askers.push(resolve) && shell.stdin.write("\n"))]);
  await catchUp();
  return {
    async alsoGot(signal) {
      const sinceMs = performance.now() - STALE_MS;
      await sleep(SPREAD_MS);
      await catchUp();
      while (reports[0] !== undefined && reports[0].atMs < sinceMs) reports.shift();
      const at = reports.findIndex((report) => report.signal === constants.signals[signal]);
      return at >= 0 && reports.splice(at, 1).length > 0;
    },
    dismiss() {
      shell.kill("SIGKILL");
      for (const pipe of [shell.stdin, shell.stdout]) pipe.destroy();
    },
  };
}
