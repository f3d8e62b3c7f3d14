import { parseArgs } from "node:util";
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { type Diagnostic, error } from "../base/diagnostic.ts";
import { CoremaskError, InputError, inputError, RefusalError } from "../base/errors.ts";
import { quote } from "../base/text.ts";
import { ExitStatus, type Io, Terminal } from "./io.ts";
import { renderDiagnostics } from "./render/diagnostics.ts";

/** In the order of the help. A command line that names a verb loads no other. */
const VERBS: Record<string, () => Promise<(program: Command, terminal: Terminal) => void>> = {
  explain: async () => (await import("./commands/explain.ts")).addExplain,
  calc: async () => (await import("./commands/calc.ts")).addCalc,
  plan: async () => (await import("./commands/plan.ts")).addPlan,
  simulate: async () => (await import("./commands/simulate.ts")).addSimulate,
  import: async () => (await import("./commands/import.ts")).addImport,
  measure: async () => (await import("./commands/measure.ts")).addMeasure,
  run: async () => (await import("./commands/run.ts")).addRun,
  apply: async () => (await import("./commands/apply.ts")).addApply,
  acquire: async () => (await import("./commands/acquire.ts")).addAcquire,
  release: async () => (await import("./commands/acquire.ts")).addRelease,
  ps: async () => (await import("./commands/ps.ts")).addPs,
  verify: async () => (await import("./commands/verify.ts")).addVerify,
  devices: async () => (await import("./commands/devices.ts")).addDevices,
  studio: async () => (await import("./commands/studio.ts")).addStudio,
  kubernetes: async () => (await import("./commands/kubernetes.ts")).addKubernetes,
  "build-native": async () => (await import("./commands/build-native.ts")).addBuildNative,
};

const STARTS_PROGRAM = ["run", "measure"];

/** As a shell reports the same. */
const STATUS_OF_CODE: Readonly<Record<string, number>> = {
  cancelled: ExitStatus.Interrupted,
  "program-not-started": 126,
  "program-not-found": 127,
};

const asSentence = (text: string): string =>
  `${text.charAt(0).toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;

function diagnosticsOf(failure: unknown): readonly Diagnostic[] {
  if (failure instanceof InputError || failure instanceof RefusalError) return failure.diagnostics;
  if (failure instanceof CoremaskError) return [error(failure.code, failure.message)];
  if (failure instanceof CommanderError) return [error("bad-usage", failure.message.replace(/^error: /, ""))];
  if ((failure as NodeJS.ErrnoException | undefined)?.syscall === "uv_cwd")
    return [
      error(
        "no-working-folder",
        "The working directory has been deleted, so a relative path leads nowhere. Change to a folder that exists.",
      ),
    ];
  throw failure;
}

/** Word processors and web pages turn `--` into one long dash. */
function refuseLongDashes(args: readonly string[]): void {
  const typed = args.find((argument) => /^-?[\u2010-\u2015\u2212]-?[a-z]/.test(argument));
  if (typed !== undefined)
    throw inputError(
      "bad-usage",
      `${quote(typed)} has a typographic dash. An option starts with plain "--".`,
    );
}

/** What the reader of standard output expects, even of a failure. */
function formatOf(
  verb: string | undefined,
  { json, format, dryRun }: Readonly<Record<string, unknown>>,
): unknown {
  return json ? "json" : verb === "run" && dryRun ? "sh" : (format ?? "table");
}

/** The same for a command line that was refused, and so not read to its end. */
function guessFormat(args: readonly string[]): unknown {
  const options = {
    format: { type: "string", short: "f" },
    "dry-run": { type: "boolean", short: "n" },
  } as const;
  const { values } = parseArgs({ args: [...args], options, strict: false });
  return formatOf(args[0], { ...values, dryRun: values["dry-run"] });
}

/** Runs one command line, and returns its exit status. */
export async function main(args: readonly string[], io: Io): Promise<number> {
  const terminal = new Terminal(io);
  let format: unknown;
  const program = new Command("coremask")
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .enablePositionalOptions()
    .configureOutput({ writeOut: io.out, writeErr: io.err, getOutHelpWidth: () => io.columns })
    .configureHelp({ commandDescription: (command) => asSentence(command.description()) })
    .showHelpAfterError("Add --help to see the usage.")
    .hook("preAction", (_, verb) => {
      format = formatOf(verb.name(), verb.opts());
      // Here such an option is taken for the program, whose own arguments may be anything.
      if (STARTS_PROGRAM.includes(verb.name())) refuseLongDashes(verb.args.slice(0, 1));
    });
  const named = Object.entries(VERBS).filter(([verb]) => verb === args[0]);
  for (const [, load] of named.length > 0 ? named : Object.entries(VERBS)) (await load())(program, terminal);

  try {
    if (io.lacksAddresses) return await (await import("./ending.ts")).restartWithoutGuardPages(io);
    if (!STARTS_PROGRAM.includes(args[0] ?? "")) refuseLongDashes(args);
    await program.parseAsync(args, { from: "user" });
    return terminal.status;
  } catch (thrown) {
    if (thrown instanceof CommanderError && thrown.exitCode === 0) return ExitStatus.Fine;
    const failure = (await import("./device-options.ts")).splitNameError(args) ?? thrown;
    const diagnostics = diagnosticsOf(failure);
    format ??= guessFormat(args);
    if (format === "json") terminal.printJson({ diagnostics });
    else terminal.failShell(format);
    // Commander has already printed its own complaints.
    if (!(failure instanceof CommanderError)) terminal.printToError(renderDiagnostics(terminal, diagnostics));
    if (failure instanceof RefusalError) return ExitStatus.Finding;
    return STATUS_OF_CODE[diagnostics[0]?.code ?? ""] ?? ExitStatus.BadUsage;
  }
}
