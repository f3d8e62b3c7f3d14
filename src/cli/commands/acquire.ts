import type { Command } from "commander";
import { quote } from "../../base/text.ts";
import { acquire } from "../../host/leases/acquire.node.ts";
import { release } from "../../host/leases/leases.node.ts";
import { findLedger } from "../../host/ledger/state-folder.node.ts";
import { commentLine, formatSettings, quoteForShell } from "../../input/settings/write.ts";
import type { Terminal } from "../io.ts";
import { type LeaseFlags, takeLease, withLeaseOptions, withStateOption } from "../lease-options.ts";
import { withFormatOptions, withVerboseOption } from "../options.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { describeLedger, summariseLease } from "../render/leases.ts";

const FORMATS = ["env", "args", "sh", "json"] as const;

interface AcquireFlags extends LeaseFlags {
  readonly name: string;
  readonly format: (typeof FORMATS)[number];
}

const EXAMPLES = `
Formats:
  env   an env file for a container, with its device arguments in a comment
  args  all the arguments for docker run or podman run, one on each line
  sh    exports for a process of this host

Examples:
  args=$(coremask acquire --name chat --share 25% --format args) &&
    mapfile -t gpu <<<"$args" && docker run "\${gpu[@]}" IMAGE
  coremask acquire --name chat --format sh
  coremask release chat`;

async function runAcquire(terminal: Terminal, flags: AcquireFlags): Promise<void> {
  const { format, name } = flags;
  const { lease, diagnostics } = await takeLease(terminal, flags, (options) => acquire({ ...options, name }));
  if (format === "json") return terminal.printJson({ ...lease, diagnostics });

  const { env, args, diagnostics: assumptions } = lease.container;
  const devices = commentLine(`docker run --env-file FILE ${args.map(quoteForShell).join(" ")} IMAGE`);
  const lines = {
    env: () => [devices, ...formatSettings(env, "env")],
    args: () => [...args, ...formatSettings(env, "env").map((setting) => `--env=${setting}`)],
    sh: () => formatSettings(lease.env, "sh"),
  };
  terminal.print(lines[format]());
  terminal.printToError(
    [`coremask: ${quote(name)} ${flags.dryRun ? "would hold" : "holds"} ${summariseLease(lease)}`],
    renderDiagnostics(terminal, [...diagnostics, ...(format === "sh" ? [] : assumptions)]),
  );
}

export function addAcquire(program: Command, terminal: Terminal): void {
  const command = program
    .command("acquire")
    .description("take a slice under a name, for a container; the name alone gives the lease that has it")
    .requiredOption("--name <name>", "what to call the lease");
  withVerboseOption(withFormatOptions(withLeaseOptions(command), FORMATS), terminal)
    .addHelpText("after", EXAMPLES)
    .action((flags: AcquireFlags) => runAcquire(terminal, flags));
}

async function runRelease(
  terminal: Terminal,
  names: readonly string[],
  { stateDir, json }: Pick<LeaseFlags, "stateDir" | "json">,
): Promise<void> {
  const options = { stateDir, env: terminal.io.env };
  const ledger = findLedger(options);
  let released = false;
  for (const name of names) {
    const wasHeld = await release(name, options);
    released ||= wasHeld;
    const outcome = `${wasHeld ? "Released" : "There was no lease"} ${quote(name)}.`;
    if (!json) terminal.print([`${outcome} Ledger: ${describeLedger(ledger)}`]);
  }
  if (json) terminal.printJson({ released, ledger });
}

export function addRelease(program: Command, terminal: Terminal): void {
  withStateOption(program.command("release"))
    .description("end leases that have names")
    .argument("<name...>", "a name, or the id of a lease whose holder cannot be checked")
    .option("--json", "print one JSON document")
    .action((names: string[], flags: LeaseFlags) => runRelease(terminal, names, flags));
}
