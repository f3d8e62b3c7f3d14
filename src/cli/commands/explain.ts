import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { hasErrors } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { namingFile, readTextFile } from "../../base/read-file.node.ts";
import { printable } from "../../base/text.ts";
import type { Explainer, Section } from "../../driver/explainer.ts";
import { readProcessEnvironment } from "../../input/settings/process.node.ts";
import type { PastedSettings } from "../../input/settings/read.ts";
import { vendors } from "../../vendors/registry.ts";
import { explainerOf, explainSettings } from "../../verbs/explain/explain.ts";
import { fromArguments, fromEnvironment, fromText, isDumpArgument } from "../../verbs/explain/sources.ts";
import { chooseDevices, type DeviceOptions, withDeviceOptions } from "../device-options.ts";
import { ExitStatus, type Terminal } from "../io.ts";
import { flagFor, wholeNumber, withReportOptions } from "../options.ts";
import { renderUnitStates } from "../render/chip.ts";
import { printCode } from "../render/code.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { renderFacts } from "../render/wrap.ts";

interface Options extends DeviceOptions {
  readonly pid?: number;
  readonly json?: boolean;
  readonly format?: "text" | "c";
  readonly [vendorOption: string]: unknown;
}

const EXAMPLES = `
Examples:
  coremask explain --device mi300x 'HSA_CU_MASK=0:0-3'
  coremask explain --device mi300x --gpus 8 job.env
  coremask explain --device ascend-310p3 blockDim=100 schemMode=1 timeout=1
  coremask explain --device adreno-740 perfHint=low --format c
  coremask explain --pid 4242`;

/** Arguments go on top of a file or a process, as they would with `env`. */
function readSettings(
  args: readonly string[],
  { pid, device }: Options,
  terminal: Terminal,
  explainer: Explainer,
): PastedSettings {
  // Files are arguments, because Node itself acts on an --env-file anywhere on its command line.
  const isFile = (argument: string): boolean =>
    argument === "-" ||
    (!argument.includes("=") &&
      (existsSync(argument) || (/[/\\]|\.[a-z]+$/i.test(argument) && !isDumpArgument(argument, explainer))));
  const files = args.filter(isFile);
  const assignments = args.filter((argument) => !isFile(argument));
  if (files.length + (pid === undefined ? 0 : 1) > 1)
    throw inputError("bad-usage", "Give only one file or --pid.");
  const [file] = files;
  if (file === "-" && device === "-")
    throw inputError("bad-usage", "Standard input cannot hold both the device and the settings.");

  const given = fromArguments(assignments, explainer);
  let base: PastedSettings;
  if (file !== undefined) {
    const text = readTextFile(file);
    base = namingFile(file, () => fromText(text, explainer));
  } else if (pid !== undefined) base = fromEnvironment(readProcessEnvironment(pid), explainer);
  else return assignments.length > 0 ? given : fromEnvironment(terminal.io.env, explainer);
  const stillApplying = base.diagnostics.filter(
    ({ variable }) => variable === undefined || !(variable in given.values),
  );
  return {
    values: { ...base.values, ...given.values },
    diagnostics: [...stillApplying, ...given.diagnostics],
    commands: base.commands?.map(({ line, values, lines }) => ({
      line,
      values: { ...values, ...given.values },
      lines: Object.fromEntries(Object.entries(lines).filter(([name]) => !(name in given.values))),
    })),
  };
}

function renderSection(terminal: Terminal, { title, facts, chip }: Section): string[] {
  const lines = [terminal.colors.bold(printable(title)), ...renderFacts(terminal, facts, "  ")];
  return chip === undefined ? lines : [...lines, "", ...renderUnitStates(terminal, chip)];
}

export function addExplain(program: Command, terminal: Terminal): void {
  const command = withDeviceOptions(program.command("explain"))
    .summary("say what a setting really does, and what to write instead")
    .description(
      "Say what a setting really does, and what to write instead. With no settings, read this environment.",
    )
    .argument(
      "[settings...]",
      "NAME=value as you would paste it, a hex dump, an env file or script, or - for standard input",
    )
    .option("--pid <id>", "read the settings that a running process started with", wholeNumber(1))
    .addOption(
      new Option("--format <format>", "c prints the code for Ascend or OpenCL settings")
        .choices(["text", "c"])
        .conflicts("json"),
    );
  const vendorOptions = new Map(
    vendors.flatMap(({ explainer }) => explainer.options).map((option) => [option.name, option]),
  );
  for (const { name, argument, description } of vendorOptions.values()) {
    command.addOption(new Option(`--${flagFor(name)} <${argument}>`, description));
  }
  withReportOptions(command, terminal).addHelpText("after", EXAMPLES);

  command.action(async (args: string[], options: Options) => {
    const { devices, diagnostics: aboutDevices } = await chooseDevices(options);
    const pasted = readSettings(args, options, terminal, explainerOf(devices));
    const { result, sections } = explainSettings(
      devices,
      { ...pasted, diagnostics: [...aboutDevices, ...pasted.diagnostics] },
      Object.fromEntries(
        Array.from(vendorOptions.keys(), (name) => [name, options[name] as string | undefined]),
      ),
    );
    if (hasErrors(result.diagnostics)) terminal.status = ExitStatus.Finding;
    if (options.format === "c") return printCode(terminal, devices, result);
    if (options.json) return terminal.printJson(result);
    terminal.print(
      ...sections().map((section) => renderSection(terminal, section)),
      renderDiagnostics(terminal, result.diagnostics, result.settings),
    );
  });
}
