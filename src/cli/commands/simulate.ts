import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { type Diagnostic, hasErrors } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { fileLabel } from "../../base/read-file.node.ts";
import type { Steps } from "../../base/steps.ts";
import { listed } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import { NO_BOUND } from "../../engine/predict/basis.ts";
import { checkScenario } from "../../input/scenario/check.ts";
import type { Device } from "../../model/device.ts";
import type { Scenario } from "../../model/scenario.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { type Comparison, compareInSteps, WAYS } from "../../verbs/simulate/compare.ts";
import { simulateInSteps } from "../../verbs/simulate/simulate.ts";
import { sweepInSteps } from "../../verbs/simulate/sweep.ts";
import type { SharedJob } from "../../worker/assisted.node.ts";
import type { DeviceOptions } from "../device-options.ts";
import { ExitStatus, type Terminal } from "../io.ts";
import { wholeNumber, withReportOptions } from "../options.ts";
import { writeInPieces } from "../output-file.ts";
import { threadsOption, withProgress } from "../progress.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { renderComparison, renderSimulation, renderSweep } from "../render/simulation.ts";
import { chooseScenario, locating, withScenarioOptions } from "../scenario-source.ts";

interface SimulateOptions extends DeviceOptions {
  readonly compare?: true;
  readonly sweep?: string;
  readonly trace?: string;
  readonly seed?: number;
  readonly threads?: number;
  readonly kernels: boolean;
  readonly json?: true;
}

interface Report {
  readonly result: { readonly diagnostics: readonly Diagnostic[] };
  /** Findings of parts of the result, which people should see too. */
  readonly inner?: readonly Diagnostic[];
  render(unit: string): string[][];
}

const EXAMPLES = `
Examples:
  coremask simulate scenario.yaml --trace trace.json
  coremask simulate scenario.yaml --compare
  coremask simulate scenario.yaml --sweep chat --device mi300x`;

/** The table shows missed deadlines already. A finding that all runs share needs no label. */
function findingsOfRuns(comparison: Comparison): Diagnostic[] {
  const ways = WAYS.filter((way) => comparison[way]);
  const found = ways.flatMap((way) =>
    (comparison[way]?.diagnostics ?? [])
      .filter(({ code }) => code !== "missed-deadlines")
      .map((finding) => ({ way, finding })),
  );
  return groupAlike(found, ({ finding }) => finding.message).flatMap((same) => {
    const runs = [...new Set(same.map(({ way }) => way))];
    const label =
      runs.length === ways.length ? "" : `In the ${listed(runs)} run${runs.length > 1 ? "s" : ""}: `;
    return same.map(({ finding }) => ({ ...finding, message: label + finding.message }));
  });
}

async function report(terminal: Terminal, scenario: Scenario, options: SimulateOptions): Promise<Report> {
  const work = <Result>(verb: string, steps: Steps<Result>, name: SharedJob["name"], ...more: string[]) =>
    withProgress(terminal, verb, steps, { name, args: [scenario, ...more], threads: options.threads });
  if (options.compare) {
    const result = await work("Comparing", compareInSteps(scenario), "compare");
    return {
      result,
      inner: findingsOfRuns(result),
      render: (unit) => [renderComparison(terminal, result, unit)],
    };
  }
  if (options.sweep !== undefined) {
    const result = await work("Sweeping", sweepInSteps(scenario, options.sweep), "sweep", options.sweep);
    return { result, render: (unit) => [renderSweep(terminal, result, unit)] };
  }
  const detail = { kernels: options.json === true && options.kernels, timeline: !options.json };
  const run = (trace?: (text: string) => void) =>
    work("Simulating", simulateInSteps(scenario, { ...detail, trace }), "plan");
  const result = await (options.trace === undefined ? run() : writeInPieces(options.trace, run));
  if (options.trace !== undefined)
    terminal.printToError([`Wrote ${fileLabel(options.trace)}, which opens in Perfetto.`]);
  return { result, render: (unit) => renderSimulation(terminal, result, unit) };
}

function checkTraceFile(trace: string, scenarioPath: string): void {
  if (trace === "-")
    throw inputError("bad-usage", "Standard output holds the result, so --trace needs a file's name.");
  if (resolve(trace) === resolve(scenarioPath))
    throw inputError("bad-usage", "The trace would replace the scenario. Give --trace another file's name.");
}

async function runSimulate(terminal: Terminal, path: string, options: SimulateOptions): Promise<void> {
  if (options.trace !== undefined) checkTraceFile(options.trace, path);
  const source = await chooseScenario(path, options);
  const scenario = { ...source.scenario, ...(options.seed !== undefined && { seed: options.seed }) };
  const { unit } = vendorOf(checkScenario(scenario).devices[0] as Device);
  const { result, inner = [], render } = await locating(source, () => report(terminal, scenario, options));
  const diagnostics = [...source.diagnostics, ...result.diagnostics];
  const all = [...inner, ...diagnostics];
  if (hasErrors(all)) terminal.status = ExitStatus.Finding;
  if (options.json) return terminal.printJson({ ...result, diagnostics });
  const answer = render(unit);
  // The note on the model's limits says this too, but it is background.
  const needsCaveat = !terminal.showsBackground && answer.flat().length > 0;
  terminal.print(
    ...answer,
    needsCaveat ? [NO_BOUND] : [],
    renderDiagnostics(terminal, all.map(source.locate)),
  );
}

export function addSimulate(program: Command, terminal: Terminal): void {
  const compare = new Option("--compare", "set shared, prioritised and partitioned side by side");
  const sweep = new Option("--sweep <tenant>", "show latency against the size of this tenant's slice");
  const command = withScenarioOptions(program.command("simulate"))
    .description("predict each tenant's latency, without the hardware")
    .argument("<file>", "a scenario whose tenants have work (- for standard input)")
    .addOption(compare.conflicts(["sweep", "trace"]))
    .addOption(sweep.conflicts("trace"))
    .option("--trace <file>", "write every launch and block as a Chrome trace, for Perfetto")
    .option("--seed <number>", "use other random arrivals and jitter", wholeNumber(0))
    .addOption(threadsOption());
  withReportOptions(command, terminal)
    .option("--no-kernels", "leave the list of launches out of the JSON")
    .addHelpText("after", EXAMPLES)
    .action((path: string, options: SimulateOptions) => runSimulate(terminal, path, options));
}
