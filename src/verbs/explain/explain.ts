import { checkMembers, textMembers } from "../../base/arguments.ts";
import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { didYouMean } from "../../base/suggest.ts";
import { listed, quote } from "../../base/text.ts";
import { deepFreeze } from "../../base/values.ts";
import type { Explainer, ExplainRequest, Explanation, Section } from "../../driver/explainer.ts";
import type { Vendor } from "../../driver/vendor.ts";
import type { PastedCommand, PastedSettings } from "../../input/settings/read.ts";
import type { Device } from "../../model/device.ts";
import { resolveDevices } from "../../vendors/devices.ts";
import { vendorOf, vendors } from "../../vendors/registry.ts";
import { fromText, fromValues } from "./sources.ts";

// Findings for a text that launches several commands. The result itself describes the last.

type Values = PastedCommand["values"];

/** Both the reader of pasted text and the vendor notice an unexpanded expression. The reader knows its line. */
function withoutKnown(explained: readonly Diagnostic[], pasted: readonly Diagnostic[]): Diagnostic[] {
  return explained.filter(
    ({ code, variable }) => !pasted.some((other) => other.code === code && other.variable === variable),
  );
}

const withLine = (diagnostic: Diagnostic, { line, lines }: PastedCommand): Diagnostic => ({
  ...diagnostic,
  line: lines[diagnostic.variable ?? ""] ?? line,
});

/** A span would point into the last command's value, so the message quotes the right one instead. */
function aboutOther({ span: _span, ...diagnostic }: Diagnostic, { line, values }: PastedCommand): Diagnostic {
  const { variable = "" } = diagnostic;
  const value = values[variable];
  const setting = value === undefined ? "" : `, with ${variable}=${quote(value)}`;
  return { ...diagnostic, message: `For the command on line ${line}${setting}: ${diagnostic.message}` };
}

/**
 * The findings of the last command, then the errors and warnings that only others have, each with its line.
 * @param explained The vendor's findings for the last command.
 */
function findingsOfCommands(
  commands: readonly PastedCommand[],
  explained: readonly Diagnostic[],
  explain: (values: Values) => readonly Diagnostic[],
): Diagnostic[] {
  const last = commands.at(-1) as PastedCommand;
  const own = explained.map((diagnostic) => (diagnostic.variable ? withLine(diagnostic, last) : diagnostic));
  const identity = ({ code, message, line, variable, gpu }: Diagnostic) =>
    JSON.stringify([code, message, variable && line, variable, gpu]);
  const seen = new Set(own.map(identity));
  const others = commands.slice(0, -1).flatMap((command) =>
    explain(command.values)
      .filter(({ severity, code }) => severity !== "info" && code !== "unexpanded-expression")
      .map((diagnostic) => withLine(diagnostic, command))
      .filter((diagnostic) => seen.size < seen.add(identity(diagnostic)).size)
      .map((diagnostic) => aboutOther(diagnostic, command)),
  );
  const message =
    `This text has ${commands.length} commands or services with settings of their own. The figures are for the ` +
    "last, which is on this line; errors and warnings are listed for all.";
  return [info("several-commands", message, { line: last.line }), ...others, ...own];
}

export interface ExplainInput {
  /** A catalogue name, a description, or the descriptions of a host's GPUs. */
  readonly device: Parameters<typeof resolveDevices>[0];
  /** Repeats a single device, or takes the first of several. */
  readonly gpus?: number;
  /** Settings by name, such as `process.env`, or text as people paste it, which may be a hex dump. */
  readonly settings: string | Readonly<Record<string, string | undefined>>;
  /** The vendor's options, such as `{ rocm: "5.7" }`. */
  readonly options?: Readonly<Record<string, string | undefined>>;
}

/** Plain data, equal to what `coremask explain --json` prints. */
export type ExplainResult<E extends Explanation = Explanation> = E & {
  /** The variables that count, each as the runtime would receive it. Spans point into these values. */
  readonly settings: Readonly<Record<string, string>>;
};

export function explainerOf(devices: readonly Device[]): Explainer {
  return vendorOf(devices[0] as Device).explainer;
}

function checkOptions(options: unknown, device: Device): Record<string, string> {
  const given = textMembers("option", options);
  const namesOf = ({ explainer }: Vendor) => explainer.options.map(({ name }) => name);
  const known = namesOf(vendorOf(device));
  const unknown = Object.keys(given).find((name) => !known.includes(name));
  if (unknown === undefined) return given;
  const owners = vendors.filter((vendor) => namesOf(vendor).includes(unknown)).map(({ id }) => id);
  const hint = owners.length > 0 ? ` It is for ${listed(owners)} devices.` : didYouMean(unknown, known);
  throw inputError("invalid-option", `${quote(device.name)} has no option ${quote(unknown)}.${hint}`);
}

function nothingSet({ settings }: Explainer): Diagnostic {
  const examples = listed(settings.slice(0, 2), "or");
  return info(
    "nothing-set",
    `No setting for this device, such as ${examples}, is given, so these are its defaults.`,
  );
}

/** Explains settings that have been read already. `sections` gives the result as people read it. */
export function explainSettings(
  devices: readonly Device[],
  pasted: PastedSettings,
  options: ExplainInput["options"] = {},
): { result: ExplainResult; request: ExplainRequest; sections(): readonly Section[] } {
  const explainer = explainerOf(devices);
  const request: ExplainRequest = {
    devices,
    settings: pasted.values,
    options: checkOptions(options, devices[0] as Device),
  };
  const explanation = explainer.explain(request);
  const explained = withoutKnown(explanation.diagnostics, pasted.diagnostics);
  const diagnostics = [
    ...pasted.diagnostics,
    ...(pasted.commands === undefined
      ? explained
      : findingsOfCommands(
          pasted.commands,
          explained,
          (settings) => explainer.explain({ ...request, settings }).diagnostics,
        )),
  ];
  const isComputed = diagnostics.some(({ code }) => code === "unexpanded-expression");
  if (!isComputed && Object.keys({ ...request.settings, ...request.options }).length === 0)
    diagnostics.push(nothingSet(explainer));
  return {
    result: deepFreeze({ settings: { ...pasted.values }, ...explanation, diagnostics }),
    request,
    sections: () => explainer.describe(explanation, request),
  };
}

function optionHint(member: string): string {
  const isOption = vendors.some(({ explainer }) => explainer.options.some(({ name }) => name === member));
  return isOption ? ` It is an option: write options: { ${member}: ... }.` : "";
}

/**
 * What settings really do on a device, and what to write instead. A faulty setting is a diagnostic.
 * @typeParam E The vendor's kind of explanation, such as `amd.AmdExplanation`. It is not checked.
 * @throws InputError for an unknown device or option, or input past a limit.
 */
export function explain<E extends Explanation = Explanation>(input: ExplainInput): ExplainResult<E> {
  checkMembers("The input of explain", input, ["device", "gpus", "settings", "options"], optionHint);
  const { device, gpus, settings, options } = input;
  const devices = resolveDevices(device, gpus);
  const explainer = explainerOf(devices);
  const pasted =
    typeof settings === "string"
      ? fromText(settings, explainer)
      : fromValues(textMembers("setting", settings), explainer);
  return explainSettings(devices, pasted, options).result as ExplainResult<E>;
}
