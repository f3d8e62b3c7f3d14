import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { InputError, inputError } from "../../base/errors.ts";
import { namingFile, readTextFile } from "../../base/read-file.node.ts";
import { counted, printable } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { Explainer } from "../../driver/explainer.ts";
import { mayHoldSettings } from "../../input/settings/names.ts";
import { readProcessEnvironment } from "../../input/settings/process.node.ts";
import type { PastedSettings } from "../../input/settings/read.ts";
import { lookUpDevice } from "../../vendors/devices.ts";
import { vendors } from "../../vendors/registry.ts";
import { applyFixes } from "../../verbs/explain/edit.ts";
import { type Explained, explainerOf, explainSettings } from "../../verbs/explain/explain.ts";
import {
  fromArguments,
  fromEnvironment,
  fromText,
  isDumpArgument,
  vocabularyOf,
} from "../../verbs/explain/sources.ts";
import { chooseDevices, type DeviceOptions, withDeviceOptions } from "../device-options.ts";
import { ExitStatus, type Terminal } from "../io.ts";
import { flagFor, wholeNumber, withFormatOptions, withVerboseOption } from "../options.ts";
import { printCode } from "../render/code.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { annotation, renderFigures } from "../render/explanation.ts";
import { isFolder, rewrite, settingsFilesIn } from "../settings-files.ts";

interface Options extends DeviceOptions {
  readonly pid?: number;
  readonly fix?: boolean;
  readonly strict?: boolean;
  readonly format: string;
  readonly [vendorOption: string]: unknown;
}

const EXAMPLES = `
Examples:
  coremask explain --device mi300x 'HSA_CU_MASK=0:0-3'
  coremask explain --device mi300x --gpus 8 job.env
  coremask explain --device mi300x --strict --format github .
  coremask explain --device ascend-310p3 blockDim=100 schemMode=1 timeout=1
  coremask explain --device adreno-740 perfHint=low --format c
  coremask explain --pid 4242`;

/** A value that was cut must be whole before the rest of it can be judged, so fixes take turns. */
const MOST_ROUNDS = 4;

/** Files are arguments, because Node itself acts on an --env-file anywhere on its command line. */
function isPath(argument: string, explainer: Explainer): boolean {
  if (argument.includes("=")) return /[/\\]/.test(argument) && existsSync(argument);
  return (
    argument === "-" ||
    existsSync(argument) ||
    (/[/\\]|\.[a-z]+$/i.test(argument) && !isDumpArgument(argument, explainer))
  );
}

function checkUsage(paths: readonly string[], { pid, device, fix }: Options): void {
  const refuse = (message: string) => {
    throw inputError("bad-usage", message);
  };
  if (paths.length > 0 && pid !== undefined) refuse("Give files or --pid, not both.");
  if (paths.includes("-") && device === "-")
    refuse("Standard input cannot hold both the device and the settings.");
  if (fix && (paths.length === 0 || paths.includes("-")))
    refuse("--fix rewrites files. Name a file or a folder.");
}

/** Arguments go on top of a file or a process, as they would with `env`. */
function onTop(base: PastedSettings, given: PastedSettings): PastedSettings {
  const stillApplying = base.diagnostics.filter(
    ({ variable }) => variable === undefined || !(variable in given.values),
  );
  return {
    values: { ...base.values, ...given.values },
    diagnostics: [...stillApplying, ...given.diagnostics],
    read: base.read ?? given.read,
  };
}

/** Explains a file. With `fixed`, it is mended first, and what was mended is added to that list. */
function explainFile(
  path: string,
  explainText: (text: string) => Explained,
  fixed?: Diagnostic[],
): Explained {
  const original = readTextFile(path);
  let [text, explained] = [original, namingFile(path, () => explainText(original))];
  const mended: Diagnostic[] = [];
  for (let round = 0; fixed && round < MOST_ROUNDS; round++) {
    const { diagnostics } = explained.result;
    const next = applyFixes(text, diagnostics);
    if (next === text) break;
    mended.push(...diagnostics.filter(({ edits }) => edits));
    [text, explained] = [next, namingFile(path, () => explainText(next))];
  }
  if (text !== original) rewrite(path, text);
  fixed?.push(...mended);
  return explained;
}

/** A repository may well serve several vendors' cards, and each has a check of its own. */
const inMixedRepository = (finding: Diagnostic): Diagnostic =>
  finding.code === "unsupported-setting" && finding.file !== undefined
    ? { ...finding, severity: "info" }
    : finding;

function summary(files: number, diagnostics: readonly Diagnostic[]): string {
  const count = (wanted: string) =>
    counted(diagnostics.filter(({ severity }) => severity === wanted).length, wanted);
  const fixable = diagnostics.some(({ edits }) => edits) ? " --fix mends those that say what to write." : "";
  return `Checked ${counted(files, "file")}: ${count("error")} and ${count("warning")}.${fixable}`;
}

export function addExplain(program: Command, terminal: Terminal): void {
  const command = withDeviceOptions(program.command("explain"), "as many as the settings need")
    .summary("say what a setting really does, and what to write instead")
    .description(
      "Say what a setting really does, and what to write instead. With no settings, read this environment.",
    )
    .argument(
      "[settings...]",
      "NAME=value as you would paste it, a hex dump, scripts, manifests or folders of them, or - for standard input",
    )
    .option("--pid <id>", "read the settings that a running process started with", wholeNumber(1))
    .option("--fix", "rewrite faulty values in the files")
    .option("--strict", "exit with 1 on warnings too");
  const vendorOptions = new Map(
    vendors.flatMap(({ explainer }) => explainer.options).map((option) => [option.name, option]),
  );
  for (const { name, argument, description } of vendorOptions.values()) {
    command.addOption(new Option(`--${flagFor(name)} <${argument}>`, description));
  }
  withFormatOptions(withVerboseOption(command, terminal), ["text", "json", "github", "c"]).addHelpText(
    "after",
    EXAMPLES,
  );

  command.action(async (args: string[], options: Options) => {
    const { devices, diagnostics: aboutDevices } = await chooseDevices(options);
    const explainer = explainerOf(devices);
    const paths = args.filter((argument) => isPath(argument, explainer));
    checkUsage(paths, options);
    const given = fromArguments(
      args.filter((argument) => !paths.includes(argument)),
      explainer,
    );
    const isCountOpen =
      options.gpus === undefined &&
      !/[./\\]/.test(options.device ?? ".") &&
      lookUpDevice(options.device ?? "") !== undefined;
    const chosen = Object.fromEntries(
      Array.from(vendorOptions.keys(), (name) => [name, options[name] as string | undefined]),
    );
    const explainOver = (base: PastedSettings) =>
      explainSettings(devices, onTop(base, given), chosen, isCountOpen);

    const files = [...new Set(paths.flatMap((path) => (isFolder(path) ? settingsFilesIn(path) : path)))];
    const isOne = paths.length === 0 || (paths.length === 1 && files[0] === paths[0]);
    if (options.format === "c" && !isOne) throw inputError("bad-usage", "--format c takes only one file.");
    const [results, unread, fixed]: [Explained[], Diagnostic[], Diagnostic[]] = [[], [], []];
    // Only the JSON and the report on one file list the programs that have no setting.
    const [listsAll, vocabulary] = [isOne || options.format === "json", vocabularyOf(explainer)];
    for (const file of files) {
      const explainText = (text: string) =>
        explainOver(
          fromText(
            listsAll || mayHoldSettings(text, vocabulary) ? text : "",
            explainer,
            file === "-" ? undefined : file,
          ),
        );
      try {
        results.push(explainFile(file, explainText, options.fix ? fixed : undefined));
      } catch (cause) {
        if (isOne || !(cause instanceof InputError) || cause.code === "invalid-option") throw cause;
        // One file that cannot be read must not hide the findings of the others.
        const isFault = paths.includes(file) || cause.code === "unwritable-file";
        if (isFault) terminal.status = ExitStatus.BadUsage;
        unread.push(
          ...cause.diagnostics.map(
            (problem): Diagnostic => ({ ...problem, file, severity: isFault ? "error" : "warning" }),
          ),
        );
      }
    }
    if (results.length === 0) {
      const environment =
        options.pid === undefined
          ? args.length === 0
            ? terminal.io.env
            : {}
          : readProcessEnvironment(options.pid);
      results.push(explainOver(fromEnvironment(environment, explainer)));
    }

    const last = results.at(-1) as Explained;
    const found = results.flatMap(({ result }) => result.diagnostics);
    const all = isOne && !options.strict ? found : found.map(inMixedRepository);
    const diagnostics = [
      ...aboutDevices,
      ...unread,
      ...(isOne ? all : all.filter(({ code }) => !/^(?:nothing-set|empty-input)$/.test(code))),
    ];
    if (
      diagnostics.some(({ severity }) => severity === "error" || (options.strict && severity === "warning"))
    )
      terminal.status ||= ExitStatus.Finding;
    if (options.format === "c") return printCode(terminal, devices, { ...last.result, diagnostics });
    if (options.format === "json") {
      const processes = results.flatMap(({ result }) => result.processes ?? []);
      return terminal.printJson({
        ...last.result,
        ...(!isOne && { processes }),
        diagnostics,
        ...(options.fix && { fixed }),
      });
    }
    const places = new Set(
      fixed.map(({ file = "", line, variable }) => `Fixed ${variable} at ${printable(file)}:${line}.`),
    );
    const problems = diagnostics.filter(({ severity }) => severity !== "info" || terminal.showsBackground);
    if (options.format === "github") terminal.print([...places, ...problems.map(annotation)]);
    else if (isOne)
      terminal.print(
        [...places],
        ...renderFigures(terminal, last),
        renderDiagnostics(terminal, diagnostics, last.result.settings),
      );
    else {
      const valuesOf = new Map(results.map(({ result }) => [result.diagnostics[0]?.file, result.settings]));
      const blocks = groupAlike(problems, ({ file }) => file).map((own) =>
        renderDiagnostics(terminal, own, valuesOf.get(own[0].file)),
      );
      terminal.print([...places], ...blocks, [summary(files.length, diagnostics)]);
    }
  });
}
