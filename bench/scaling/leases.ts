// A ledger that grows tenfold.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { acquire, listLeases } from "coremask/node";
import { runNode } from "../measure.ts";
import { times } from "../workloads.ts";
import type { Job } from "./jobs.ts";

const HOST = { device: "mi300x", gpus: 32 };

/** Returns the folder of a ledger with so many leases. Another process writes it, so that it is checked when read. */
function ledgerWith(leases: number): string {
  const stateDir = mkdtempSync(join(tmpdir(), "coremask-"));
  process.once("exit", () => rmSync(stateDir, { recursive: true }));
  const host = ["--device", HOST.device, "--gpus", String(HOST.gpus), "--state-dir", stateDir];
  runNode("dist/cli.cjs", "apply", ...host, ...times(leases, (index) => `t${index}=8`));
  return stateDir;
}

export const leaseJobs: readonly Job[] = [
  {
    name: "list leases: leases",
    size: 100,
    prepare(leases) {
      const stateDir = ledgerWith(leases);
      return async () => {
        if ((await listLeases({ stateDir })).leases.length !== leases) throw new Error("Leases are missing.");
      };
    },
  },
  {
    name: "acquire and release: other leases",
    size: 100,
    prepare(leases) {
      const stateDir = ledgerWith(leases);
      return async () => (await acquire({ ...HOST, units: 8, stateDir, env: {} })).release();
    },
  },
];
