import { type Command, Option } from "commander";
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { quote } from "../../base/text.ts";
import type { SelectBy } from "../../driver/launcher.ts";
import { acquireLease } from "../../host/leases/acquire.node.ts";
import { runInLease } from "../../host/leases/tenancy.node.ts";
import { checkContainer, checkEncoding } from "../../host/programs/cautions.node.ts";
import { readDescriptors } from "../../host/programs/descriptors.node.ts";
import { newMark } from "../../host/programs/mark.node.ts";
import { type Rank, readRank } from "../../input/rank.ts";
import { formatSettings } from "../../input/settings/write.ts";
import { endLike } from "../ending.ts";
import type { Terminal } from "../io.ts";
import { type LeaseFlags, takeLease, withLeaseOptions } from "../lease-options.ts";
import { withChoices, withVerboseOption } from "../options.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { summariseLease } from "../render/leases.ts";

interface RunFlags extends LeaseFlags {
  readonly lease?: string;
  readonly perRank?: true;
  readonly selectBy?: SelectBy;
  readonly quiet?: true;
}

const EXAMPLES = `
Examples:
  coremask run --share 25% --memory 20GiB -- python serve.py
  coremask apply examples/shared-card.yaml && coremask run --lease chat -- python serve.py
  coremask run --units 32 --span 4 --wait 10m -- ./train
  mpirun -n 8 coremask run --per-rank -- ./solver
  coremask run --device mi300x --gpus 8 --share 25% --dry-run`;

function cautions(words: readonly string[], rank: Rank | undefined): Diagnostic[] {
  const device =
    "Each rank sees its own GPU as device 0, so a program must not choose its device by LOCAL_RANK.";
  return [
    ...checkContainer(words),
    ...(rank?.index === 1 && rank.job.startsWith("torchrun") ? [warning("one-visible-gpu", device)] : []),
  ];
}

async function run(terminal: Terminal, words: readonly string[], flags: RunFlags): Promise<void> {
  const { env } = terminal.io;
  if (flags.json && !flags.dryRun)
    throw inputError("bad-usage", "Standard output is the program's, so --json needs --dry-run.");
  if (words.length === 0 && !flags.dryRun)
    throw inputError("bad-usage", "Name a program, as in: coremask run --share 25% -- python serve.py");
  const descriptors = readDescriptors();
  const mark = newMark();
  const rank = flags.perRank && readRank(env);
  const warnings = [...cautions(words, rank), ...checkEncoding(words, env)];
  const { lease, diagnostics: findings } = await takeLease(terminal, flags, (options) =>
    acquireLease({ ...options, rank, selectBy: flags.selectBy, command: words[0], name: flags.lease }, mark),
  );
  const diagnostics = [...warnings, ...findings];
  if (flags.json) return terminal.printJson({ ...lease, diagnostics });

  if (flags.dryRun) terminal.print(formatSettings(lease.env, "sh"));
  const holder = rank ? `rank ${rank.index} ` : "";
  const [will, would] =
    lease.name === null
      ? ["takes", "would take"]
      : [`runs in ${quote(lease.name)},`, `would run in ${quote(lease.name)},`];
  const summary = `coremask: ${holder}${flags.dryRun ? would : will} ${summariseLease(lease)}`;
  const shown = diagnostics.filter(({ severity }) => !flags.quiet || severity !== "info");
  terminal.printToError(flags.quiet ? [] : [summary], renderDiagnostics(terminal, shown));
  if (flags.dryRun) return;
  const onWarning = (finding: Diagnostic) => terminal.printToError(renderDiagnostics(terminal, [finding]));
  terminal.status = endLike(
    terminal.io,
    await runInLease(lease, words, { env, descriptors, mark, onWarning }),
  );
}

export function addRun(program: Command, terminal: Terminal): void {
  const selectBy = "on AMD, choose GPUs by ROCR_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES";
  const command = withLeaseOptions(program.command("run"))
    .description("start a program in a slice that nobody else holds")
    .argument("[program...]", "the program and its arguments, which no shell reads")
    .passThroughOptions()
    .addOption(
      new Option("-l, --lease <name>", "run in a lease that apply or acquire booked").conflicts([
        ...["share", "units", "mask", "memory", "gpu", "span", "ceiling", "perRank", "wait", "timeout"],
      ]),
    )
    .option(
      "--per-rank",
      "give each local rank of mpirun, srun or torchrun its own slice; by default equal ones",
    )
    .addOption(withChoices(new Option("--select-by <list>", selectBy), ["rocr", "hip"]));
  withVerboseOption(command, terminal)
    .addOption(new Option("-q, --quiet", "print only warnings and errors").conflicts("verbose"))
    .option("--json", "with --dry-run, print one JSON document")
    .addHelpText("after", EXAMPLES)
    .action((words: string[], flags: RunFlags) => run(terminal, words, flags));
}
