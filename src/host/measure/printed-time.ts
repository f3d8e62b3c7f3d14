// The time that a pattern found in a line of a benchmark's output.
import { refusal } from "../../base/errors.ts";
import { quote } from "../../base/text.ts";

/** Turns a printed number into microseconds. */
export type TimeUnit = (value: number) => number;

const SECONDS = "s(?:ec(?:ond)?s?)?";
const COUNTED = "t|(?:tok(?:en)?|it(?:er(?:ation)?)?|req(?:uest)?|step|sample|image)s?";

const UNITS = (
  [
    [`(?:n|nano)${SECONDS}`, (value) => value / 1e3],
    [`(?:u|µ|micro)${SECONDS}`, (value) => value],
    [`(?:m|milli)${SECONDS}`, (value) => value * 1e3],
    [SECONDS, (value) => value * 1e6],
    [`(?:${COUNTED})(?: ?/ ?| per )${SECONDS}`, (value) => 1e6 / value],
  ] satisfies [string, TimeUnit][]
).map(([name, unit]) => ({ name: new RegExp(`^\\s*(?:${name})(?![\\p{L}\\d_])`, "iu"), unit }));

/** The unit that a text starts with. */
export const unitAt = (text = ""): TimeUnit | undefined => UNITS.find(({ name }) => name.test(text))?.unit;

/** Takes in every separator, so that a part of a number is never read as the whole. */
const NUMBER = /(?:(?<![\w-])-)?(?:\d+(?:[.,'\u2019\u202f]\d+)*|(?<![\w.])\.\d+)(?:e[+-]?\d+)?/gi;
/** These commas cannot be decimal ones. */
const THOUSANDS = /^[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})$/;

/** The whole numbers that a match's first group touches. `[\d.]+` takes only a part of 1.5e-3. */
function numbersOf(pattern: RegExp, { input, indices }: RegExpExecArray): RegExpExecArray[] {
  const [whole, ...groups] = indices as unknown as [[number, number], ...([number, number] | undefined)[]];
  const [start, end] = groups.find(Boolean) ?? whole;
  // A comma that the pattern spells out beside its group parts two fields, as in CSV.
  const isBeside = (at: number) => at >= whole[0] && at < whole[1] && (at < start || at >= end);
  const line = pattern.source.includes(",")
    ? input.replace(/,/g, (_, at) => (isBeside(at) ? ";" : ","))
    : input;
  const numbers = [...line.matchAll(NUMBER)].filter(
    ({ 0: text, index }) => index < end && index + text.length > start,
  );
  // The digits of a name such as p50 are no rival.
  return numbers.length > 1
    ? numbers.filter(({ index }) => !/\b[a-z_]+$/i.test(line.slice(0, index)))
    : numbers;
}

/**
 * @param match Of `pattern`, which has the flag `d`.
 * @param given Wins over the printed unit.
 * @returns Microseconds.
 * @throws RefusalError in place of a guess.
 */
export function printedTime(pattern: RegExp, match: RegExpExecArray, given: TimeUnit | undefined): number {
  const [number, ...others] = numbersOf(pattern, match);
  if (number === undefined || others.length > 0) {
    const problem = number === undefined ? "no number" : "several numbers";
    const message = `The pattern's last match, ${quote(match[0])}, gives ${problem}. Put the time alone in its first group.`;
    throw refusal("no-time", message);
  }
  const { 0: text, index, input } = number;
  const value = Number(THOUSANDS.test(text) ? text.replaceAll(",", "") : text);
  if (Number.isNaN(value)) {
    const message = `${quote(text)} may have a thousands separator or a decimal comma. Make the program print plain numbers, as LC_ALL=C often does. If the commas part fields, put them in the pattern.`;
    throw refusal("ambiguous-number", message);
  }
  const unit = given ?? [input.slice(index + text.length), ...match.slice(2)].map(unitAt).find(Boolean);
  if (unit === undefined) {
    const message = `No known unit follows ${quote(text)} in ${quote(match[0])}. Say which it is, as in --unit ms or --unit tok/s.`;
    throw refusal("no-unit", message);
  }
  return unit(value);
}
