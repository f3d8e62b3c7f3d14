// `npm run bench` runs every benchmark that needs no GPU, and `npm run bench -- NAME...` runs some. Each prints Markdown
// tables. With `--json`, only the peers run, and their ratios are all that is printed. A missing peer makes it fail.
import { accuracy } from "./accuracy.ts";
import { cancel } from "./cancel.ts";
import { explainFiles } from "./explain-files.ts";
import { proveOnH100 } from "./h100/prove.ts";
import { twoPrograms } from "./h100/two-programs.ts";
import { kubernetes } from "./kubernetes.ts";
import { leaseStress } from "./lease-stress.ts";
import { modelAccuracy } from "./models/accuracy.ts";
import { requestSpeed } from "./models/speed.ts";
import { wholePath } from "./models/whole-path.ts";
import { pageSize } from "./page-size.ts";
import { contests, racePeers } from "./peers/index.ts";
import { planQuality } from "./plan-quality.ts";
import { planSpeed } from "./plan-speed.ts";
import { pythonCalls } from "./python/calls.ts";
import { runCost } from "./run-cost.ts";
import { scaling } from "./scaling/index.ts";
import { simulateSpeed } from "./simulate-speed.ts";
import { studio } from "./studio.ts";
import { workers } from "./workers.ts";

const benchmarks: Record<string, () => void | Promise<void>> = {
  "plan-speed": planSpeed,
  "plan-quality": planQuality,
  accuracy,
  models: modelAccuracy,
  "simulate-speed": simulateSpeed,
  "request-speed": requestSpeed,
  "explain-files": explainFiles,
  scaling,
  cancel,
  workers,
  studio,
  "page-size": pageSize,
  "run-cost": runCost,
  python: pythonCalls,
  kubernetes,
  "lease-stress": leaseStress,
};

const onHardware: Record<string, () => Promise<void>> = {
  h100: proveOnH100,
  "h100-run": twoPrograms,
  "whole-path": wholePath,
};

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const args = process.argv.slice(2);
// npm keeps a `--json` that stands before the two dashes, and passes it on as a variable.
const asJson = args.includes("--json") || process.env.npm_config_json === "true";
const given = args.filter((arg) => arg !== "--json");
const known = ["peers", ...contests, ...(asJson ? [] : Object.keys({ ...benchmarks, ...onHardware }))];
const unknown = given.find((name) => !known.includes(name));
if (unknown !== undefined)
  refuse(`No benchmark "${unknown}"${asJson ? " prints JSON" : ""}. Known: ${known.join(", ")}.`);

const chosen = given.length > 0 ? given : ["peers", ...(asJson ? [] : Object.keys(benchmarks))];
const raced = contests.filter((name) => chosen.includes(name) || chosen.includes("peers"));
if (raced.length > 0 && !racePeers(raced, asJson)) process.exitCode = 1;
for (const name of chosen) await (benchmarks[name] ?? onHardware[name])?.();
