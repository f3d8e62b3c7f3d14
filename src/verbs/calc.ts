import { checkMembers, checkText } from "../base/arguments.ts";
import { type Diagnostic, error } from "../base/diagnostic.ts";
import { InputError, inputError } from "../base/errors.ts";
import { checkInteger, checkLimit, limits } from "../base/limits.ts";
import { counted, quote } from "../base/text.ts";
import { deepFreeze } from "../base/values.ts";
import {
  type MaskFormat,
  type Notation,
  type NotationContext,
  needDevice,
  type Operand,
  type OperandContext,
} from "../driver/notation.ts";
import { findExpression } from "../driver/settings/value.ts";
import { readArguments } from "../input/settings/read.ts";
import type { Device } from "../model/device.ts";
import { Mask } from "../model/mask.ts";
import { resolveDevices } from "../vendors/devices.ts";
import { vendorOf, vendors } from "../vendors/registry.ts";

const DEEPEST_NESTING = 100;
const OPERATOR = /[()&|^~]|(?<![^\s()&|^~])(?:and|or|xor|minus|not)(?![^\s()&|^~])/gi;
const WORDS: Readonly<Record<string, string>> = { "&": "and", "|": "or", "^": "xor", "~": "not" };

interface Token {
  /** An operator's word, a parenthesis, or `operand`. */
  readonly kind: string;
  readonly text: string;
}

/** All that lies between two operators is one operand, so operands may hold spaces. */
function tokenise(expression: string): Token[] {
  const tokens: Token[] = [];
  let end = 0;
  const addOperand = (upTo: number) => {
    const text = expression.slice(end, upTo).trim();
    if (text !== "") tokens.push({ kind: "operand", text });
  };
  for (const { 0: text, index } of expression.matchAll(OPERATOR)) {
    addOperand(index);
    tokens.push({ kind: WORDS[text] ?? text.toLowerCase(), text });
    end = index + text.length;
  }
  addOperand(expression.length);
  return tokens;
}

export interface Evaluation {
  operand(text: string): Mask;
  complement(mask: Mask): Mask;
}

/** `not` binds tightest, then `and`. `or`, `xor` and `minus` go from left to right. */
export function evaluate(expression: string, evaluation: Evaluation): Mask {
  const tokens = tokenise(expression);
  let at = 0;

  function take(kind: string): boolean {
    const isNext = tokens[at]?.kind === kind;
    if (isNext) at++;
    return isNext;
  }

  function unexpected(wanted: string): InputError {
    const [previous, token] = [tokens[at - 1], tokens[at]];
    const place = previous ? ` after ${quote(previous.text)}` : "";
    return inputError(
      "invalid-expression",
      `Expected ${wanted}${place}, but found ${token ? quote(token.text) : "nothing"}.`,
    );
  }

  function factor(depth: number): Mask {
    checkLimit("levels in an expression", depth, DEEPEST_NESTING);
    const text = tokens[at]?.text ?? "";
    if (take("operand")) return evaluation.operand(text);
    if (take("not")) return evaluation.complement(factor(depth + 1));
    if (!take("(")) throw unexpected("a mask");
    const mask = sum(depth + 1);
    if (!take(")")) throw unexpected('an operator or ")"');
    return mask;
  }

  function product(depth: number): Mask {
    let mask = factor(depth);
    while (take("and")) mask = mask.and(factor(depth));
    return mask;
  }

  function sum(depth: number): Mask {
    let mask = product(depth);
    for (;;) {
      if (take("or")) mask = mask.or(product(depth));
      else if (take("xor")) mask = mask.xor(product(depth));
      else if (take("minus")) mask = mask.difference(product(depth));
      else return mask;
    }
  }

  const mask = sum(0);
  if (at < tokens.length) throw unexpected("and, or, xor or minus");
  return mask;
}

export interface CalcOptions {
  /** A catalogue name or a description. Some operands and formats need one. */
  readonly device?: Parameters<typeof resolveDevices>[0];
  /** The GPU to read and write settings for. By default those that the expression names, or else GPU 0. */
  readonly gpu?: number;
}

/** Plain data, equal to what `coremask calc --json` prints. */
export interface Calculation {
  /** In hex. */
  readonly mask: string;
  readonly count: number;
  /** The mask in every format; null where a format cannot express it. */
  readonly formats: Readonly<Record<string, string | null>>;
  /** For each null in `formats`, an error that says why. */
  readonly unavailable: Readonly<Record<string, Diagnostic>>;
  readonly diagnostics: readonly Diagnostic[];
}

const PLAIN_FORMATS: readonly MaskFormat[] = [
  { name: "ranges", write: (mask) => mask.toRanges() },
  { name: "hex", write: (mask) => mask.toHex() },
];

const readSettings: OperandContext["readSettings"] = (text, variables) =>
  readArguments([text], { known: variables }).values;

/** The device's vendor's, or without a device everyone's. */
export function notationsFor(device?: Device): Notation[] {
  return (device === undefined ? vendors : [vendorOf(device)]).flatMap(({ notation }) => notation ?? []);
}

export function formatsFor(device?: Device): MaskFormat[] {
  return [...PLAIN_FORMATS, ...notationsFor(device).flatMap(({ formats }) => formats)];
}

function chooseDevice({ device, gpu = 0 }: CalcOptions): Device | undefined {
  checkInteger("The GPU", gpu, 0, limits.devices - 1);
  if (device === undefined) return undefined;
  const devices = resolveDevices(device);
  const chosen = devices[devices.length === 1 ? 0 : gpu];
  if (chosen !== undefined) return chosen;
  throw inputError(
    "no-such-gpu",
    `There is no GPU ${gpu}: the description has ${counted(devices.length, "GPU")}.`,
  );
}

function readOperand(text: string, context: NotationContext): Operand {
  if (text.toLowerCase() === "all")
    return { mask: Mask.full(needDevice(context.device, '"all" depends on its size').units) };
  const notations = notationsFor(context.device);
  for (const notation of notations) {
    const operand = notation.readOperand(text, { ...context, readSettings });
    if (operand !== undefined) return operand;
  }
  if (!/[:=]/.test(text)) return { mask: Mask.parse(text) };
  const examples = [
    "0-15,32",
    "0xffff",
    "all",
    ...notations.flatMap(({ operands }) => operands.flatMap(([example]) => example.split("  "))),
  ];
  throw inputError(
    "invalid-operand",
    `${quote(text)} is not a mask. Write one like these: ${examples.join("  ")}`,
  );
}

function writeFormats(mask: Mask, context: NotationContext): Pick<Calculation, "formats" | "unavailable"> {
  const formats: Record<string, string | null> = {};
  const unavailable: Record<string, Diagnostic> = {};
  for (const format of formatsFor(context.device)) {
    try {
      formats[format.name] = format.write(mask, context);
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      formats[format.name] = null;
      unavailable[format.name] = error(cause.code, cause.message);
    }
  }
  return { formats, unavailable };
}

/** A calculation, and the values that the spans of its diagnostics point into. */
export function calculate(
  expression: string,
  options: CalcOptions,
): { calculation: Calculation; settings: Record<string, string> } {
  checkText("An expression", expression);
  checkLimit("characters in an expression", expression.length, limits.variableBytes);
  const unexpanded = findExpression("The expression", expression);
  if (unexpanded !== undefined) throw inputError(unexpanded.code, unexpanded.message);
  checkMembers("The options", options, ["device", "gpu"]);
  const device = chooseDevice(options);
  const { gpu } = options;
  const context = { device, gpu, gpus: [gpu ?? 0] };

  const operands = new Map<string, Operand>();
  const mask = evaluate(expression, {
    operand(text) {
      const operand = operands.get(text) ?? readOperand(text, context);
      operands.set(text, operand);
      return operand.mask;
    },
    complement: (operand) => operand.complement(needDevice(device, '"not" depends on its size').units),
  });
  if (device !== undefined && (mask.last() ?? 0) >= device.units) {
    const { unit } = vendorOf(device);
    throw inputError(
      "unit-out-of-range",
      `The result has ${unit} ${mask.last()}, but ${device.name} has ${unit}s 0-${device.units - 1}. "and all" drops the surplus.`,
    );
  }

  const read = [...operands.values()];
  const gpus = gpu === undefined ? read.find((operand) => operand.gpus)?.gpus : undefined;
  // A mask that would not work may still be the answer to a fair question, such as which bits a die has.
  const hazards = (
    device === undefined ? [] : notationsFor(device).flatMap((notation) => notation.check(device, mask))
  ).map((finding): Diagnostic => ({ ...finding, severity: "warning" }));
  const calculation = deepFreeze({
    mask: mask.toHex(),
    count: mask.count(),
    ...writeFormats(mask, { ...context, gpus: gpus ?? context.gpus }),
    diagnostics: [...read.flatMap(({ diagnostics }) => diagnostics ?? []), ...hazards],
  });
  // A span cannot say which of two values of one variable it points into.
  const assignments = read.flatMap(({ settings, diagnostics }) =>
    diagnostics?.length ? Object.entries(settings ?? {}) : [],
  );
  const unambiguous = assignments.filter(
    ([name]) => assignments.filter(([other]) => other === name).length === 1,
  );
  return { calculation, settings: Object.fromEntries(unambiguous) };
}

/**
 * Combines masks, and writes the result in every format.
 * @param expression Such as `"0-31 minus die:0"`. docs/explain.md has the grammar.
 * @throws InputError if the expression cannot be read, or needs a device and has none.
 */
export function calc(expression: string, options: CalcOptions = {}): Calculation {
  return calculate(expression, options ?? {}).calculation;
}
