import type { Command } from "commander";
import { RefusalError } from "../../base/errors.ts";
import { listed, printable, quote } from "../../base/text.ts";
import { applyScenario } from "../../host/leases/apply.node.ts";
import type { LeaseChange } from "../../host/leases/booking.node.ts";
import type { ListedLease } from "../../host/leases/leases.node.ts";
import { quoteForShell } from "../../input/settings/write.ts";
import { Mask } from "../../model/mask.ts";
import type { DeviceOptions } from "../device-options.ts";
import type { Terminal } from "../io.ts";
import { withStateOption } from "../lease-options.ts";
import { withReportOptions } from "../options.ts";
import { withProgress } from "../progress.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { describeLedger, describeSlices } from "../render/leases.ts";
import { renderTable } from "../render/table.ts";
import { chooseScenarioOrTenants, locating, withScenarioOptions } from "../scenario-source.ts";

interface ApplyFlags extends DeviceOptions {
  readonly stateDir?: string;
  readonly dryRun?: true;
  readonly json?: true;
}

const EXAMPLES = `
Examples:
  coremask apply examples/shared-card.yaml --dry-run
  coremask apply --device mi300x chat=25%:memory=40GiB batch=rest
  coremask run --lease chat -- python serve.py`;

const sliceText = (lease: ListedLease | null): string => (lease === null ? "" : describeSlices(lease));

function beforeText({ change, before, after }: LeaseChange): string {
  if (change === "unchanged") return "";
  const isMoved = sliceText(before) === sliceText(after);
  return sliceText(before) + (isMoved ? `, at ${Mask.parse(before?.mask ?? "").toRanges()}` : "");
}

function restartLines({ name, change, restart }: LeaseChange): string[] {
  if (restart.length === 0) return [];
  const programs = listed(restart.map(({ pid, command }) => `pid ${pid} (${printable(command)})`));
  return [
    `${change === "removed" ? "Stop" : "Restart"} ${programs}. What ${quote(name)} had stays held until then.`,
  ];
}

async function runApply(terminal: Terminal, args: readonly string[], flags: ApplyFlags): Promise<void> {
  const chosen = await chooseScenarioOrTenants(args, flags);
  const options = {
    stateDir: flags.stateDir,
    dryRun: flags.dryRun,
    env: terminal.io.env,
    source: chosen.path,
  };
  const result = await locating(chosen, () =>
    applyScenario(chosen.scenario, options, (steps) => withProgress(terminal, "Planning", steps)),
  ).catch((cause: unknown) => {
    throw cause instanceof RefusalError ? new RefusalError(cause.diagnostics.map(chosen.locate)) : cause;
  });
  const diagnostics = [...chosen.diagnostics, ...result.diagnostics];
  if (flags.json) return terminal.printJson({ ...result, diagnostics });

  const { changes, ledger } = result;
  const name = changes[0]?.name ?? "";
  const table = renderTable<LeaseChange>(
    terminal,
    [
      { title: "Lease", cell: (row) => row.name },
      { title: "Change", cell: (row) => row.change },
      { title: "Holds", cell: (row) => sliceText(row.after) },
      { title: "Held before", cell: beforeText, optional: true },
    ],
    changes,
  );
  const example = `coremask run --lease ${printable(/^[\w.-]+$/.test(name) ? name : quoteForShell(name))} -- PROGRAM`;
  terminal.print(
    table,
    changes.flatMap(restartLines),
    [
      flags.dryRun
        ? "This was a dry run, so nothing was booked."
        : `Start a program in a lease, as in: ${example}`,
      `Ledger: ${describeLedger(ledger)}`,
    ],
    renderDiagnostics(terminal, diagnostics.map(chosen.locate)),
  );
}

export function addApply(program: Command, terminal: Terminal): void {
  const command = withStateOption(withScenarioOptions(program.command("apply")))
    .description("book a whole plan as leases named after its tenants, or bring them up to date")
    .argument(
      "<scenario...>",
      "a scenario file (- for standard input), or tenants such as chat=25% batch=rest",
    )
    .option("-n, --dry-run", "show what would change, and book nothing");
  withReportOptions(command, terminal)
    .addHelpText("after", EXAMPLES)
    .action((args: string[], flags: ApplyFlags) => runApply(terminal, args, flags));
}
