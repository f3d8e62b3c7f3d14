import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { acquire } from "coremask/node";
import { interleave, milliseconds, printTable, runNode } from "./measure.ts";

const ROUNDS = 21;
const [LEASES, PROCESSES] = [200, 2000];

function row(name: string, stateDir: string): string[] {
  const host = ["--device", "mi300x", "--gpus", "8", "--state-dir", stateDir];
  const [node = Number.NaN, run = Number.NaN] = interleave(ROUNDS, [
    () => milliseconds(() => runNode("-e", "0")),
    () => milliseconds(() => runNode("dist/cli.cjs", "run", ...host, "--share", "25%", "--", "true")),
  ]);
  return [name, run.toFixed(0), node.toFixed(0), (run / node).toFixed(2)];
}

/** The whole time of `run … -- true`, beside that of a Node that does nothing. */
export async function runCost(): Promise<void> {
  const stateDir = mkdtempSync(join(tmpdir(), "coremask-"));
  const rows = [row("No other lease", stateDir)];
  const crowd = spawn(
    "sh",
    ["-c", `for i in $(seq ${PROCESSES}); do sleep 600 >/dev/null & echo $!; done | tail -n ${LEASES}`],
    { detached: true },
  );
  try {
    const [pids] = await once(crowd.stdout, "data");
    for (const pid of String(pids).trim().split("\n")) {
      const lease = await acquire({ device: "mi300x", gpus: 8, units: 8, stateDir, env: {} });
      await lease.handTo(Number(pid));
    }
    rows.push(row(`${LEASES} other leases, ${PROCESSES.toLocaleString("en")} processes`, stateDir));
  } finally {
    process.kill(-Number(crowd.pid), "SIGKILL");
    rmSync(stateDir, { recursive: true });
  }
  printTable(["`run --share 25% -- true` on 8 MI300X", "ms", "`node -e 0`, ms", "Ratio"], rows);
}
