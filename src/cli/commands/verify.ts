import type { Command } from "commander";
import { inputError } from "../../base/errors.ts";
import { inMicroseconds } from "../../base/text.ts";
import { checkScenario } from "../../input/scenario/check.ts";
import type { Device } from "../../model/device.ts";
import { vendorOf } from "../../vendors/registry.ts";
import type { Verification, VerifiedSlice } from "../../verbs/verify/result.ts";
import type { DeviceOptions } from "../device-options.ts";
import { ExitStatus, type Terminal } from "../io.ts";
import { withStateOption } from "../lease-options.ts";
import { withReportOptions } from "../options.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { type Column, renderTable } from "../render/table.ts";
import { chooseScenarioOrTenants, locating, withScenarioOptions } from "../scenario-source.ts";

interface VerifyOptions extends DeviceOptions {
  readonly backend?: string;
  readonly stateDir?: string;
  readonly latency?: true;
  readonly json?: true;
}

const STATUS = { held: ExitStatus.Fine, failed: ExitStatus.Finding, unproven: ExitStatus.Unproven } as const;

const EXAMPLES = `
Exit status: 0 if the hardware showed that the plan held, 1 if it did not hold, 3 if nothing could prove it.

Examples:
  coremask verify chat=16 embed=32 batch=rest
  coremask verify scenario.yaml --latency`;

function renderSlices(terminal: Terminal, { tenants }: Verification, unit: string): string[] {
  if (tenants.length === 0) return [];
  const spansGpus = tenants.some(({ gpu }) => gpu > 0);
  const time = (
    title: string,
    source: "measured" | "predicted",
    figure: "p50Us" | "p99Us",
  ): Column<VerifiedSlice> => ({
    title,
    cell: ({ latency }) => (latency ? inMicroseconds(latency[source][figure]) : ""),
  });
  const figures: Column<VerifiedSlice>[] = [
    { title: "GPU", cell: ({ gpu }) => (spansGpus ? gpu : "") },
    { title: `Planned ${unit}s`, cell: ({ plannedUnits }) => plannedUnits },
    { title: "Granted", cell: ({ granted }) => granted.units },
    { title: "Reached", cell: ({ reached }) => reached?.length ?? "" },
    { title: "Alone", cell: ({ timing }) => (timing ? inMicroseconds(timing.aloneUs) : "") },
    { title: "Together", cell: ({ timing }) => (timing ? inMicroseconds(timing.togetherUs) : "") },
    time("Measured p50", "measured", "p50Us"),
    time("Predicted", "predicted", "p50Us"),
    time("Measured p99", "measured", "p99Us"),
    time("Predicted", "predicted", "p99Us"),
  ];
  const columns = figures.map((column) => ({ ...column, alignRight: true, optional: true }));
  return renderTable(terminal, [{ title: "Tenant", cell: ({ name }) => name }, ...columns], tenants);
}

function renderVerdict({ colors }: Terminal, { verdict }: Verification, subject = "plan"): string[] {
  const lines = {
    held: colors.green(`The ${subject} held on the hardware.`),
    failed: colors.red(`The ${subject} did not hold.`),
    unproven: colors.yellow(`The ${subject} is not proven.`),
  };
  return [colors.bold(lines[verdict])];
}

async function runVerifyLeases(
  terminal: Terminal,
  { stateDir, json, backend, latency }: VerifyOptions,
): Promise<void> {
  if (backend ?? latency) throw inputError("bad-usage", "--backend and --latency need a scenario.");
  const { verifyLeases } = await import("../../host/proof/leases.node.ts");
  const result = await verifyLeases({ stateDir, env: terminal.io.env });
  terminal.status = STATUS[result.verdict];
  if (json) return terminal.printJson(result);
  const verdict = renderVerdict(terminal, result, "division");
  terminal.print(
    renderSlices(terminal, result, "unit"),
    verdict,
    renderDiagnostics(terminal, result.diagnostics),
  );
}

async function runVerify(terminal: Terminal, args: readonly string[], options: VerifyOptions): Promise<void> {
  if (args.length === 0) return runVerifyLeases(terminal, options);
  const source = await chooseScenarioOrTenants(args, options);
  const { unit } = vendorOf(checkScenario(source.scenario).devices[0] as Device);
  const { verify } = await import("../../verbs/verify/verify.node.ts");
  const result = await locating(source, () =>
    verify(source.scenario, { backend: options.backend, latency: options.latency }),
  );
  const diagnostics = [...source.diagnostics, ...result.diagnostics];
  terminal.status = STATUS[result.verdict];
  if (options.json) terminal.printJson({ ...result, diagnostics });
  else {
    const findings = renderDiagnostics(terminal, diagnostics.map(source.locate));
    terminal.print(renderSlices(terminal, result, unit), renderVerdict(terminal, result), findings);
  }
}

export function addVerify(program: Command, terminal: Terminal): void {
  const command = withStateOption(withScenarioOptions(program.command("verify")))
    .description("check on this host that a plan holds, or that your leases share no units")
    .argument(
      "[scenario...]",
      "a scenario file (- for standard input), or tenants such as chat=16 batch=rest (default: your leases)",
    )
    .option(
      "--backend <name>",
      "the backend to use, or simulated (default: the first for the device's vendor)",
    )
    .option("--latency", "also run the scenario's kernels on the card, beside the simulator's prediction");
  withReportOptions(command, terminal)
    .addHelpText("after", EXAMPLES)
    .action((args: string[], options: VerifyOptions) => runVerify(terminal, args, options));
}
