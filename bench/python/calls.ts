// What a call from Python costs, with the wheel in a new virtual environment.
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { median, printTable, runNode, runProgram } from "../measure.ts";

const ROUNDS = 11;
const WHEELS = "dist/python";

export function pythonCalls(): void {
  if (!existsSync(WHEELS)) runNode("scripts/tasks.mjs", "build:python");
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  const python = join(folder, "bin/python");
  runProgram(process.env.PYTHON ?? "python3", ["-m", "venv", folder]);
  runProgram(python, [
    "-m",
    "pip",
    "install",
    "--quiet",
    ...readdirSync(WHEELS).map((name) => join(WHEELS, name)),
  ]);
  const runs = Array.from({ length: ROUNDS }, () => runProgram(python, ["bench/python/calls.py"]).split(" "));
  rmSync(folder, { recursive: true });
  const rows = ["`import coremask`", "The first `plan`, which starts Node", "A later `plan`"].map(
    (name, at) => [name, median(runs.map((run) => Number(run[at]))).toPrecision(3)],
  );
  printTable(["From Python, for two tenants on an MI300X", "ms"], rows);
}
