// Two unchanged PyTorch programs on an H100, with and without `run`. It needs the built addon, and no MPS daemon.
import { strict as assert } from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { printTable } from "../measure.ts";

const LEAST_GAIN = 5;
const HEAVY_ALONE_MS = 1500;
const PLANNED_SMS = { light: 16, heavy: 114 };

interface Report {
  readonly sms: number;
  readonly p50Us: number;
  readonly p99Us: number;
}

function start(prefix: readonly string[], role: string) {
  const [program, ...args] = [...prefix, "python", "bench/h100/tenant.py", role];
  const child = spawn(program as string, args, { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ready = lines.next();
  const report = ready.then(() => lines.next()).then(({ value }): Report => JSON.parse(value));
  return { child, ready, report, closed: once(child, "close") };
}

/** @param role The light program's; with none, the heavy one runs alone. */
async function sideBySide(role: string | undefined, ofLight: readonly string[], ofHeavy: readonly string[]) {
  const heavy = start(ofHeavy, "heavy");
  await heavy.ready;
  const light = role === undefined ? undefined : start(ofLight, role);
  await (light?.report ?? sleep(HEAVY_ALONE_MS)).finally(() => heavy.child.stdin.end());
  await Promise.all([light?.closed, heavy.closed]);
  return { light: await light?.report, heavy: await heavy.report };
}

export async function twoPrograms(): Promise<void> {
  const stateDir = mkdtempSync(join(tmpdir(), "coremask-"));
  const run = (units: number) => [
    process.execPath,
    "dist/cli.cjs",
    "run",
    "--state-dir",
    stateDir,
    "--ceiling",
    "--quiet",
    "--units",
    String(units),
    "--",
  ];
  const rows: (string | number)[][] = [];
  const add = (title: string, { light, heavy }: { light?: Report; heavy?: Report }) =>
    rows.push([
      title,
      ...[light?.sms, light?.p50Us, light?.p99Us, heavy?.sms, heavy?.p50Us].map(
        (value) => value?.toFixed(0) ?? "",
      ),
    ]);
  add("Heavy, alone", await sideBySide(undefined, [], []));
  const gains: number[] = [];
  for (const role of ["graph", "eager"]) {
    const alone = start([], role);
    await alone.closed;
    const shared = await sideBySide(role, [], []);
    const leased = await sideBySide(role, run(PLANNED_SMS.light), run(PLANNED_SMS.heavy));
    add(`Light (${role}), alone`, { light: await alone.report });
    add("Both, without `run`", shared);
    add("Both, with `run`", leased);
    assert.deepEqual({ light: leased.light?.sms, heavy: leased.heavy.sms }, PLANNED_SMS);
    gains.push(Number(shared.light?.p99Us) / Number(leased.light?.p99Us));
  }
  printTable(["PyTorch programs", "Light: SMs", "p50, us", "p99, us", "Heavy: SMs", "Median step, us"], rows);
  assert.deepEqual(JSON.parse(readFileSync(join(stateDir, "ledger.json"), "utf8")).daemons, []);
  rmSync(stateDir, { recursive: true });
  // Op by op, the light program's p99 is set by the host even when it is alone.
  assert(Number(gains[0]) >= LEAST_GAIN, `The graph's p99 is not ${LEAST_GAIN} times better.`);
}
