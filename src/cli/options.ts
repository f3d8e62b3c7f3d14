// Options and values that several verbs take.
import { type Command, InvalidArgumentError, Option } from "commander";
import { inputError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { listed } from "../base/text.ts";
import type { Requests, Tenant } from "../model/scenario.ts";
import type { Terminal } from "./io.ts";

/** A parser for an option's value. */
export const wholeNumber =
  (least: number, most = Number.POSITIVE_INFINITY) =>
  (text: string): number => {
    if (/^\s*\d+\s*$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = Number.isFinite(most) ? `from ${least} to ${most}` : `of ${least} or more`;
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  };

/** Commander's own check of choices suggests nothing. */
export function withChoices(option: Option, choices: readonly string[]): Option {
  return option.choices(choices).argParser((text) => {
    if (choices.includes(text)) return text;
    throw new InvalidArgumentError(`It must be ${listed(choices, "or")}.${didYouMean(text, choices)}`);
  });
}

/** @param formats The default comes first. */
export const withFormatOptions = (command: Command, formats: readonly string[]): Command =>
  command
    .addOption(withChoices(new Option("-f, --format <format>", "what to print"), formats).default(formats[0]))
    .addOption(new Option("--json", "the same as --format json").implies({ format: "json" }))
    .hook("preAction", () => {
      const { json, format } = command.opts();
      if (json && format !== "json") throw inputError("bad-usage", "Give --json or --format, not both.");
    });

export const withVerboseOption = (
  command: Command,
  terminal: Terminal,
  description = "also print background notes",
): Command =>
  command.option("-v, --verbose", description).hook("preAction", () => {
    terminal.showsBackground = command.opts().verbose === true;
  });

export const withReportOptions = (command: Command, terminal: Terminal): Command =>
  withVerboseOption(command, terminal).option("--json", "print one JSON document");

/** `streamMask` is offered as `--stream-mask`. */
export function flagFor(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

// What `import` and `measure` have in common: the load and the target of the tenant that they write.

export interface RequestFlags {
  readonly rate?: number | undefined;
  readonly target?: number | undefined;
}

const MICROSECONDS: Readonly<Record<string, number>> = { us: 1, µs: 1, ms: 1e3, s: 1e6 };

export function microseconds(text: string): number {
  const [, number, unit = "us"] = /^(.*?)\s*(us|µs|ms|s)?$/s.exec(text.trim()) ?? [];
  const value = Number(number) * (MICROSECONDS[unit] as number);
  if (!(Number.isFinite(value) && value > 0))
    throw new InvalidArgumentError("It must be a time above 0, such as 30ms. A bare number is microseconds.");
  return Number(value.toPrecision(12));
}

export function perSecond(text: string): number {
  const value = Number(text.replace(/\/s\s*$/, ""));
  if (!(Number.isFinite(value) && value > 0))
    throw new InvalidArgumentError("It must be requests a second, above 0.");
  return value;
}

export const withRequestOptions = (command: Command): Command =>
  command
    .option("--rate <per-second>", "requests come at random, at this mean rate", perSecond)
    .option("--target <time>", "the p99 that a plan must keep, such as 30ms", microseconds);

/** @param count What the user asked for, since a rate brings a default of its own. */
export function withLoad(tenant: Tenant, { rate, target }: RequestFlags, count?: number): Tenant {
  const { name, requests: own, ...rest } = tenant;
  const requests: Requests | undefined =
    rate === undefined
      ? own
      : {
          perSecond: rate,
          arrivals: "poisson",
          ...(count && { count }),
          ...(own?.steps && { steps: own.steps }),
        };
  return { name, ...(target && { targetP99Us: target }), ...(requests && { requests }), ...rest };
}
