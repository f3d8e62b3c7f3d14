import { checkMembers, checkText, textMembers } from "../../base/arguments.ts";
import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { didYouMean } from "../../base/suggest.ts";
import { counted, listed, quote } from "../../base/text.ts";
import { deepFreeze, remembering } from "../../base/values.ts";
import type { Explainer, ExplainRequest, Explanation, Section } from "../../driver/explainer.ts";
import type { Vendor } from "../../driver/vendor.ts";
import type { PastedSettings } from "../../input/settings/read.ts";
import type { Launch } from "../../input/settings/reading.ts";
import { placeOfValue, textOf } from "../../input/settings/value.ts";
import type { Device } from "../../model/device.ts";
import { lookUpDevice, resolveDevices } from "../../vendors/devices.ts";
import { vendorOf, vendors } from "../../vendors/registry.ts";
import { type ExplainedProcess, findingsOf, isProcess, type Outcome, valuesOf } from "./processes.ts";
import { fromText, fromValues } from "./sources.ts";

type Values = ExplainRequest["settings"];

/** Both the reader of settings and the vendor notice an unexpanded expression. */
function withoutKnown(explained: readonly Diagnostic[], pasted: readonly Diagnostic[]): Diagnostic[] {
  return explained.filter(
    ({ code, variable }) => !pasted.some((other) => other.code === code && other.variable === variable),
  );
}

export interface ExplainInput {
  /** A catalogue name, a description, or the descriptions of a host's GPUs. */
  readonly device: Parameters<typeof resolveDevices>[0];
  /** Repeats a single device, or takes the first of several. Without it, a catalogue card is repeated as often as the settings need. */
  readonly gpus?: number;
  /** Settings by name, such as `process.env`, or text as people paste it, which may be a hex dump. */
  readonly settings: string | Readonly<Record<string, string | undefined>>;
  /** The name of the file that the text is from. It tells the text's kind, and findings carry it. */
  readonly file?: string;
  /** The vendor's options, such as `{ rocm: "5.7" }`. */
  readonly options?: Readonly<Record<string, string | undefined>>;
}

/** Plain data, equal to what `coremask explain --json` prints. */
export type ExplainResult<E extends Explanation = Explanation> = E & {
  /** The variables that count, each as the runtime would receive it. Spans point into these values. */
  readonly settings: Readonly<Record<string, string>>;
  /** Only for text. The other members describe the last of these that any setting is meant for. */
  readonly processes?: readonly ExplainedProcess<E["gpus"][number]>[];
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

/** The fewest GPUs on which the settings could do what they seem to mean. */
function gpusNeeded({ lists = [], gpusNamed }: Explainer, settings: Values): number {
  const entries = lists.map(
    (name) => settings[name]?.match(/(?:GPU|MIG)-[\w/-]+|(?<!\w|(?<!\d)-)\d+/gi) ?? [],
  );
  const ids = entries.flatMap((list) =>
    list.map((entry, index) => (/^\d/.test(entry) ? Number(entry) : index)),
  );
  const possible = [...ids, ...(gpusNamed?.(settings) ?? [])].filter((id) => id < limits.devices);
  return possible.reduce((most, id) => Math.max(most, id + 1), 1);
}

/** Where a list of GPUs is unknown, so is how the other lists and the masks fit together, and each is judged alone. */
function explainKnown(
  explainer: Explainer,
  request: ExplainRequest,
  unknown: readonly string[],
): Explanation {
  const explanation = explainer.explain(request);
  const { lists = [], masks } = explainer;
  if (!unknown.some((name) => lists.includes(name))) return explanation;
  const apart = [...lists, ...(masks?.settings ?? [])].filter((name) => name in request.settings);
  const alone = apart.flatMap((name) =>
    explainer
      .explain({ ...request, settings: { [name]: request.settings[name] as string } })
      .diagnostics.filter(({ variable }) => variable === name),
  );
  return {
    ...explanation,
    diagnostics: [
      ...alone,
      ...explanation.diagnostics.filter(({ variable }) => !apart.includes(variable ?? "")),
    ],
  };
}

/** A GPU's figures would mislead where a setting that limits it is not known. */
function describe(explainer: Explainer, { explanation, request, unknown }: Outcome): readonly Section[] {
  const sections = explainer.describe(explanation, request);
  if (unknown.length === 0) return sections;
  const open: Section = {
    title: "Not known until it runs",
    facts: unknown.map((name) => [
      name,
      explainer.lists?.includes(name) ? "chooses the GPUs" : "may limit it",
    ]),
  };
  return unknown.every((name) => explainer.lists?.includes(name)) ? [open, ...sections] : [open];
}

/** The programs of a file, and the files of a folder, mostly have the same few settings. */
const explainedOn = /* @__PURE__ */ remembering<Outcome>();

export interface Explained {
  readonly result: ExplainResult;
  readonly request: ExplainRequest;
  /** The result as people read it, or one of its `processes`. */
  sections(process?: number): readonly Section[];
}

/**
 * Explains settings that have been read already.
 * @param isCountOpen The host is only known to have cards like the first.
 */
export function explainSettings(
  host: readonly Device[],
  pasted: PastedSettings,
  given: ExplainInput["options"] = {},
  isCountOpen = false,
): Explained {
  const { read, values: overrides } = pasted;
  const { explainer, unit } = vendorOf(host[0] as Device);
  const options = checkOptions(given, host[0] as Device);
  const needs = isCountOpen
    ? [undefined, ...(read?.launches ?? [])].map((launch) =>
        gpusNeeded(explainer, valuesOf(launch, overrides).values),
      )
    : [];
  const count = needs.reduce((most, need) => Math.max(most, need), host.length);
  const devices = count > host.length ? resolveDevices(host, count) : host;
  const outcomes = new Map<Launch | undefined, Outcome>();
  const outcomeOf = (launch: Launch | undefined): Outcome => {
    const explainNow = () => {
      const { values, unknown } = valuesOf(launch, overrides);
      const request = { devices, settings: values, options };
      const key = JSON.stringify([values, unknown, options, count]);
      return explainedOn(host, key, () => ({
        request,
        unknown,
        explanation: explainKnown(explainer, request, unknown),
      }));
    };
    const outcome = outcomes.get(launch) ?? explainNow();
    outcomes.set(launch, outcome);
    return outcome;
  };
  const main = outcomeOf(read?.main);
  const { request, explanation } = main;
  const explained = read
    ? findingsOf(read, overrides, outcomeOf, { unit, explainer })
    : explanation.diagnostics;
  const diagnostics = [...pasted.diagnostics, ...withoutKnown(explained, pasted.diagnostics)];
  if (devices !== host) {
    const message = `The number of GPUs is not given, so the host is taken to have the ${counted(count, "GPU")} that the settings need.`;
    const setting = read?.launches[needs.indexOf(count) - 1]?.settings.findLast(
      ({ name, value }) => gpusNeeded(explainer, { [name]: textOf(value) }) === count,
    );
    diagnostics.push(info("gpus-assumed", message, setting && read?.placeAt(placeOfValue(setting.value))));
  }
  const isComputed = diagnostics.some(({ code }) => code === "unexpanded-expression");
  const isAnySet =
    Object.keys({ ...overrides, ...options }).length > 0 ||
    read?.launches.some(({ settings }) => settings.length > 0);
  if (!isComputed && !isAnySet) diagnostics.push(nothingSet(explainer));

  const launches = read?.launches.filter(isProcess) ?? [];
  const processes = launches.map((launch): ExplainedProcess => {
    const { request, unknown, explanation } = outcomeOf(launch);
    const line = read?.placeAt(launch.at).line ?? 1;
    return {
      name: launch.name,
      file: read?.file ?? null,
      line,
      settings: request.settings,
      unknown,
      gpus: explanation.gpus,
    };
  });
  const file = read?.file;
  const inFile =
    file === undefined
      ? diagnostics
      : diagnostics.map((finding) =>
          finding.path || Object.hasOwn(overrides, finding.variable ?? "")
            ? finding
            : { ...finding, ...(finding.line === undefined && read?.placeAt(0)), file },
        );
  return {
    result: deepFreeze({
      settings: { ...request.settings },
      ...explanation,
      ...(read && { processes }),
      diagnostics: inFile,
    }),
    request,
    sections: (process) => describe(explainer, process === undefined ? main : outcomeOf(launches[process])),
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
  const { devices, pasted } = readInput(input);
  const isCountOpen =
    input.gpus === undefined &&
    (typeof input.device === "string" || lookUpDevice(devices[0]?.name ?? "") === input.device);
  return explainSettings(devices, pasted, input.options, isCountOpen).result as ExplainResult<E>;
}

export function readInput(input: ExplainInput): { devices: readonly Device[]; pasted: PastedSettings } {
  checkMembers("The input of explain", input, ["device", "gpus", "settings", "file", "options"], optionHint);
  const { device, gpus, settings, file } = input;
  if (file !== undefined) checkText("A file's name", file);
  const devices = resolveDevices(device, gpus);
  const explainer = explainerOf(devices);
  const pasted =
    typeof settings === "string"
      ? fromText(settings, explainer, file)
      : fromValues(textMembers("setting", settings), explainer);
  return { devices, pasted };
}
