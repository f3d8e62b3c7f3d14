// Explains each program of a text, and ties every finding to the place where its value is written.
import { type Diagnostic, info, warning } from "../../base/diagnostic.ts";
import { listed, quote } from "../../base/text.ts";
import type { ExplainedGpu, ExplainRequest, Explanation } from "../../driver/explainer.ts";
import type { Vendor } from "../../driver/vendor.ts";
import { named } from "../../driver/wording.ts";
import type { ReadFile } from "../../input/settings/file.ts";
import type { Launch, Setting } from "../../input/settings/reading.ts";
import { UNKNOWN } from "../../input/settings/source.ts";
import {
  isKnown,
  isLiteral,
  placeOfValue,
  rangeOf,
  replaceValue,
  textOf,
} from "../../input/settings/value.ts";
import type { Mask } from "../../model/mask.ts";

type Values = Readonly<Record<string, string>>;

/** A program, service, container or build stage. A command that can run with different settings is one for each. */
export interface ExplainedProcess<G = ExplainedGpu> {
  readonly name: string;
  /** Null for text that was given without a file's name. */
  readonly file: string | null;
  readonly line: number;
  /** The settings that reach it, each as the runtime would receive it. */
  readonly settings: Values;
  /** Those that reach it too, but whose values only running the file or rendering it would tell. `gpus` leaves them out. */
  readonly unknown: readonly string[];
  readonly gpus: readonly G[];
}

export interface Outcome {
  readonly request: ExplainRequest;
  readonly explanation: Explanation;
  readonly unknown: readonly string[];
}

export const isProcess = ({ role }: Launch): boolean => role !== "check";

/** @param overrides They replace what the text sets. */
export function valuesOf(
  launch: Launch | undefined,
  overrides: Values,
): { values: Values; unknown: string[] } {
  const own = launch?.settings.filter(({ name }) => !Object.hasOwn(overrides, name)) ?? [];
  const known = own.filter(({ value }) => isKnown(value)).map(({ name, value }) => [name, textOf(value)]);
  const unknown = own.filter(({ value }) => !isKnown(value)).map(({ name }) => name);
  return { values: { ...Object.fromEntries(known), ...overrides }, unknown };
}

/** Gives a finding the place of its value, and the edits that make its fix. */
function atValue(finding: Diagnostic, { value, findings }: Setting, read: ReadFile): Diagnostic {
  const { span, fix, severity } = finding;
  // How a value is written is mended first, since what is read from it may be only a part.
  const waits = !findings.includes(finding) && findings.some((other) => other.severity === "error");
  const edits =
    fix !== undefined && severity !== "info" && !waits && isLiteral(value)
      ? replaceValue(value, fix)
      : undefined;
  const follows = !findings.includes(finding);
  const range = rangeOf(value, span && { from: span.start, to: span.end });
  return {
    ...finding,
    ...read.placeAt(placeOfValue(value, follows || (isLiteral(value) && fix !== undefined))),
    range,
    ...(edits && { edits }),
  };
}

function unknownValue({ name }: Setting): Diagnostic {
  const message = `The value of ${name} is known only when the file is run or rendered, so it is not checked.`;
  return info("value-unknown", message, { variable: name });
}

type Words = Pick<Vendor, "unit" | "explainer">;

/** Programs that run at the same time on one card, with masks that share units. */
function overlap(
  launch: Launch,
  outcomeOf: (launch: Launch) => Outcome,
  { unit, explainer }: Words,
  read: ReadFile,
): Diagnostic | undefined {
  const isComparable = (one: Launch) => !one.cards?.includes(UNKNOWN) && outcomeOf(one).unknown.length === 0;
  if (!launch.alongside?.length || launch.role !== "program" || !isComparable(launch)) return undefined;
  const masksOf = (one: Launch) =>
    explainer.masks?.inUse(outcomeOf(one).explanation) ?? new Map<number, Mask>();
  const masks = masksOf(launch);
  for (const other of masks.size > 0 ? launch.alongside : []) {
    if ((other.cards ?? "") !== (launch.cards ?? "") || !isComparable(other)) continue;
    // A script's programs that inherit one mask are meant to share it.
    if (launch.cards === undefined && launch.settings.every((setting) => other.settings.includes(setting)))
      continue;
    for (const [gpu, theirs] of masksOf(other)) {
      const shared = masks.get(gpu)?.and(theirs);
      if (shared === undefined || shared.isEmpty()) continue;
      const message =
        `${quote(launch.name)} and ${quote(other.name)} (line ${read.placeAt(other.at).line}) run at the same time, ` +
        `and both masks have ${named(unit, shared)} of GPU ${gpu}.`;
      return warning("overlap", message);
    }
  }
  return undefined;
}

/** What the text's readers and the vendor find, each once. Only those about the main program's values keep a span. */
export function findingsOf(
  read: ReadFile,
  overrides: Values,
  outcomeOf: (launch: Launch | undefined) => Outcome,
  vendor: Words,
): Diagnostic[] {
  const shown = outcomeOf(read.main).request.settings;
  const found = new Map<string, Diagnostic>();
  const add = (finding: Diagnostic, value?: string): void => {
    const { code, message, line, column, variable = "", gpu } = finding;
    const key = JSON.stringify([code, message, line, column, variable, gpu, value]);
    if (value === undefined || value === shown[variable]) found.set(key, finding);
    else {
      const { span: _span, ...rest } = finding;
      found.set(key, { ...rest, message: `With ${variable}=${quote(value)}: ${message}` });
    }
  };
  for (const { finding, at } of read.notes)
    if (!Object.hasOwn(overrides, finding.variable ?? "")) add({ ...finding, ...read.placeAt(at) });
  const seen = new Set<Setting>();
  const explained = new Set<string>();
  for (const launch of read.launches.length > 0 ? read.launches : [undefined]) {
    const settings = launch?.settings.filter(({ name }) => !Object.hasOwn(overrides, name)) ?? [];
    for (const setting of settings.filter((one) => seen.size < seen.add(one).size)) {
      const own = isKnown(setting.value) ? setting.findings : [...setting.findings, unknownValue(setting)];
      for (const finding of own) add(atValue(finding, setting, read));
    }
    const mask = settings.find(({ name }) => vendor.explainer.masks?.settings.includes(name));
    const shared = launch && mask && overlap(launch, outcomeOf, vendor, read);
    if (mask && shared) add(atValue({ ...shared, variable: mask.name }, mask, read));

    const isMain = launch === read.main;
    const key = listed(settings.map(({ name, value }) => `${name} ${placeOfValue(value)} ${textOf(value)}`));
    if (!isMain && (explained.has(key) || settings.length === 0)) continue;
    explained.add(key);
    for (const finding of outcomeOf(launch).explanation.diagnostics) {
      if (finding.severity === "info" && !isMain) continue;
      const setting = settings.find(({ name }) => name === finding.variable);
      const first = finding.variable === undefined && finding.path === undefined ? settings[0] : undefined;
      if (setting) add(atValue(finding, setting, read), textOf(setting.value));
      else add(first ? { ...finding, ...read.placeAt(placeOfValue(first.value)) } : finding);
    }
  }
  return [...found.values()].sort((a, b) => (a.line ?? Infinity) - (b.line ?? Infinity) || 0);
}
