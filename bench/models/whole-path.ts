// Three real models from trace to load on one NVIDIA card, by the command alone. It needs the built addon, and no MPS daemon.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Plan } from "coremask";
import { printTable, runNode, runProgram } from "../measure.ts";

const SECONDS = 30;
const MODELS = [
  { model: "decode-2b", launch: "graph", rate: 80, target: "15ms" },
  { model: "reranker", launch: "graph", rate: 40, target: "40ms" },
  { model: "vit-l", launch: "eager", rate: 20, target: "45ms" },
] as const;
type Model = (typeof MODELS)[number];

interface Report {
  readonly sms: number;
  readonly requests: number;
  readonly p99Us: number;
}

const python = ({ model, launch }: Model, ...args: string[]) => [
  "python3",
  "bench/models/serve.py",
  model,
  launch,
  ...args,
];
const coremask = (...args: string[]) => runNode("dist/cli.cjs", ...args);
const inMs = (us: number | undefined) => (Number(us) / 1000).toFixed(1);

async function planAndLoad(title: string, scenario: string, lease: readonly string[]): Promise<void> {
  const { tenants }: Plan = JSON.parse(coremask("plan", scenario, "--mps", "true", "--json"));
  const servers = MODELS.map((model, index) => {
    const run = ["dist/cli.cjs", "run", ...lease, "--quiet", "--units", String(tenants[index]?.units), "--"];
    const child = spawn(
      process.execPath,
      [...run, ...python(model, "load", String(model.rate), String(SECONDS))],
      {
        stdio: ["pipe", "pipe", "inherit"],
      },
    );
    return {
      child,
      lines: createInterface(child.stdout)[Symbol.asyncIterator](),
      closed: once(child, "close"),
    };
  });
  await Promise.all(servers.map(({ lines }) => lines.next()));
  for (const { child } of servers) child.stdin.end("go\n");
  const reports = await Promise.all(
    servers.map(async ({ lines }): Promise<Report> => JSON.parse((await lines.next()).value)),
  );
  await Promise.all(servers.map(({ closed }) => closed));
  const rows = MODELS.map(({ model, launch, rate, target }, index) => {
    const [planned, report] = [tenants[index], reports[index] as Report];
    const range = planned?.p99RangeUs?.map(inMs).join(" to ") ?? "";
    return [
      `${model}, ${launch}`,
      rate,
      target,
      report.sms,
      inMs(planned?.predictedP99Us),
      range,
      inMs(report.p99Us),
      report.requests,
    ];
  });
  printTable(
    [title, "Requests/s", "Target", "SMs", "Predicted p99, ms", "Range, ms", "Measured p99, ms", "Requests"],
    rows,
  );
}

export async function wholePath(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  const lease = ["--state-dir", join(folder, "state")];
  const traces = MODELS.map((model) => {
    const path = join(folder, `${model.model}.json.gz`);
    const [program = "", ...args] = python(model, "trace", path);
    runProgram(program, args);
    return `${model.model}=${path}:rate=${model.rate}:target=${model.target}`;
  });
  const imported = join(folder, "imported.yaml");
  writeFileSync(imported, coremask("import", ...traces));
  await planAndLoad("From one trace", imported, lease);

  const measured = MODELS.map((model) => {
    const load = ["--name", model.model, "--rate", String(model.rate), "--target", model.target];
    return JSON.parse(
      coremask(
        "measure",
        ...lease,
        ...load,
        "--json",
        "--pattern",
        "step: (.*) us",
        "--",
        ...python(model, "time"),
      ),
    );
  });
  const timed = join(folder, "measured.json");
  writeFileSync(
    timed,
    JSON.stringify({ device: measured[0].device, tenants: measured.map(({ tenant }) => tenant) }),
  );
  for (const { tenant } of measured) console.error(JSON.stringify(tenant));
  await planAndLoad("From `measure`", timed, lease);
  rmSync(folder, { recursive: true });
}
