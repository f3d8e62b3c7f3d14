import type { Scenario } from "coremask";
import { median, peakMebibytes, printTable, runNode } from "../measure.ts";

/** Each with its rate and target. Their slices fill most of the card, and their rates differ sixfold. */
const MODELS = [
  ["decode-1b", 120, 20_000],
  ["bert", 40, 50_000],
  ["resnet50", 20, 60_000],
  ["vit-b", 60, 30_000],
] as const;
const SLICE_SMS = 32;

/** The start of a program, which imports two traces of each model as `tenants`. */
const importing = (verb: "simulate" | "plan", requests: number): string => `
    import { readProfile } from "coremask/node";
    const tenants = [];
    for (const [name, perSecond, targetP99Us] of ${JSON.stringify(MODELS)}) {
      const traces = [132, 32].map((units) => ({ path: \`test/vectors/models/first/\${name}.\${units}.graph.json.gz\`, units }));
      const { tenant } = await readProfile(traces, { name });
      const ask = ${verb === "plan"} ? { targetP99Us } : { units: ${SLICE_SMS} };
      tenants.push({ ...tenant, ...ask, requests: { perSecond, count: ${requests / MODELS.length} } });
    }`;

export function fourModels(requests: number): Scenario {
  const program = `${importing("simulate", requests)} console.log(JSON.stringify(tenants));`;
  return { device: "h200", tenants: JSON.parse(runNode("--input-type=module", "-e", program)) };
}

/** Wall time in milliseconds and peak memory in MiB of a fresh process, which first imports the models. */
function run(verb: "simulate" | "plan", requests: number): { time: number; memory: number } {
  const program = `import { ${verb} } from "coremask"; ${importing(verb, requests)}
    const start = performance.now();
    const result = ${verb}({ device: "h200", tenants });
    const time = performance.now() - start;
    if (result.tenants.length !== tenants.length) throw new Error(result.diagnostics[0].message);
    console.log(JSON.stringify({ time, memory: (${peakMebibytes})() }));`;
  return JSON.parse(runNode("--input-type=module", "-e", program));
}

export function requestSpeed(): void {
  const rows = (["simulate", "plan"] as const).map((verb) => {
    const cells = [1e5, 1e6].flatMap((requests) => {
      const runs = Array.from({ length: 3 }, () => run(verb, requests));
      return [median(runs.map(({ time }) => time)), median(runs.map(({ memory }) => memory))];
    });
    return [`\`${verb}\``, ...cells.map(Math.round)];
  });
  printTable(["Four real models", "10^5 requests, ms", "Peak MiB", "10^6 requests, ms", "Peak MiB"], rows);
}
