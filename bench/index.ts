// `npm run bench` runs every benchmark that needs no GPU; `npm run bench -- NAME` runs one. Each prints a Markdown table.
import { accuracy } from "./accuracy.ts";
import { proveOnH100 } from "./h100/prove.ts";
import { twoPrograms } from "./h100/two-programs.ts";
import { leaseStress } from "./lease-stress.ts";
import { pageSize } from "./page-size.ts";
import { planQuality } from "./plan-quality.ts";
import { planSpeed } from "./plan-speed.ts";
import { runCost } from "./run-cost.ts";
import { simulateSpeed } from "./simulate-speed.ts";
import { workers } from "./workers.ts";

const benchmarks: Record<string, () => void | Promise<void>> = {
  "plan-speed": planSpeed,
  "plan-quality": planQuality,
  accuracy,
  "simulate-speed": simulateSpeed,
  workers,
  "page-size": pageSize,
  "run-cost": runCost,
  "lease-stress": leaseStress,
};

const onHardware: Record<string, () => Promise<void>> = { h100: proveOnH100, "h100-run": twoPrograms };

const chosen = process.argv.slice(2);
for (const name of chosen.length > 0 ? chosen : Object.keys(benchmarks)) {
  const run = benchmarks[name] ?? onHardware[name];
  if (run === undefined)
    throw new Error(
      `No benchmark "${name}". Known: ${Object.keys({ ...benchmarks, ...onHardware }).join(", ")}.`,
    );
  await run();
}
