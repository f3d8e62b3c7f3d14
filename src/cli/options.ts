// Options and values that several verbs take.
import { type Command, InvalidArgumentError, Option } from "commander";
import { inputError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { listed } from "../base/text.ts";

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

/** `streamMask` is offered as `--stream-mask`. */
export function flagFor(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
