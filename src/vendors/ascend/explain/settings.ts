// Turns the text of `explain`'s settings into a kernel and its attributes.
import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { closest } from "../../../base/suggest.ts";
import { listed, quote } from "../../../base/text.ts";
import { readHexDump } from "../../../driver/settings/hex-dump.ts";
import { tryReading } from "../../../driver/settings/value.ts";
import { KERNEL_TYPES, type KernelType } from "../device.ts";
import {
  ATTR_NAMES,
  type AttrName,
  idOf,
  type LaunchAttrs,
  largestValue,
  memberValue,
  namesIn,
  rangeOf,
} from "../rules/attributes.ts";
import { BOTH_MEMORY_NAMES, BOTH_TIMEOUTS } from "../rules/pack.ts";
import { REFUSED, unpackAttrs } from "../rules/unpack.ts";
import { VISIBLE_DEVICES } from "../visible-devices.ts";

/** The setting that holds packed attributes, as hex. */
export const DUMP = "attrs";

export const SETTINGS = [
  "blockDim",
  ...ATTR_NAMES,
  "kernelType",
  "barrier",
  "numBlocks",
  DUMP,
  VISIBLE_DEVICES,
] as const;

type Settings = Readonly<Record<string, string>>;

export interface GivenLaunch {
  readonly blockDim: bigint | undefined;
  readonly kernelType: KernelType | undefined;
  readonly barrier: boolean | undefined;
  /** Null if any setting is faulty, so that nothing is launched. */
  readonly attrs: LaunchAttrs | null;
  readonly diagnostics: readonly Diagnostic[];
}

const NUMBER = /^(?:\d{1,64}|0x[\da-f]{1,64})$/;

/** The words that may stand for 0 and 1. */
function wordsFor(name: string): readonly (readonly string[])[] {
  if (name === "schemMode") return [["common"], ["batch"]];
  if (name === "engineType") return ["aic", "aiv"].map((engine) => [engine, `acl_rt_engine_type_${engine}`]);
  return name === "barrier" || name.startsWith("is")
    ? [
        ["false", "no", "off"],
        ["true", "yes", "on"],
      ]
    : [];
}

const US_PER_UNIT: Readonly<Record<string, bigint>> = { us: 1n, ms: 1000n, s: 1_000_000n, min: 60_000_000n };

/** For a misspelt word, or a timeout with a unit that converts exactly. */
function meantValue(name: string, word: string): string | undefined {
  // The two engines are one letter apart.
  if (name === "engineType") return undefined;
  if (name !== "timeout" && name !== "timeoutUs") return closest(word, wordsFor(name).flat());
  const [, count, unit = ""] = /^(\d{1,20}) ?(us|ms|s|min)$/.exec(word) ?? [];
  if (count === undefined) return undefined;
  const us = BigInt(count) * (US_PER_UNIT[unit] as bigint);
  const step = name === "timeout" ? 1_000_000n : 1n;
  return us % step === 0n && us / step <= largestValue(name) ? String(us / step) : undefined;
}

class SettingsReader {
  readonly diagnostics: Diagnostic[] = [];
  readonly #settings: Settings;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  #refuse(code: string, variable: string, expected: string, fix?: string): undefined {
    const text = this.#settings[variable] ?? "";
    const message = `${variable} must be ${expected}, not ${quote(text)}.`;
    this.diagnostics.push(error(code, message, { variable, span: { start: 0, end: text.length }, fix }));
    return undefined;
  }

  #word(name: string): string | undefined {
    return this.#settings[name]?.trim().toLowerCase();
  }

  number(name: string, expected: string): bigint | undefined {
    const word = this.#word(name);
    if (word === undefined) return undefined;
    if (NUMBER.test(word)) return BigInt(word);
    const index = wordsFor(name).findIndex((words) => words.includes(word));
    return index >= 0 ? BigInt(index) : this.#refuse("invalid-value", name, expected, meantValue(name, word));
  }

  attribute(name: AttrName): number | bigint | undefined {
    const value = this.number(name, rangeOf(name));
    if (value === undefined) return undefined;
    if (value <= largestValue(name)) return memberValue(name, value);
    return this.#refuse("attribute-out-of-range", name, rangeOf(name));
  }

  barrier(): boolean | undefined {
    const value = this.number("barrier", "true or false");
    if (value === undefined) return undefined;
    return value <= 1n ? value === 1n : this.#refuse("invalid-value", "barrier", "true or false");
  }

  kernelType(): KernelType | undefined {
    const word = this.#word("kernelType")?.replace(/^acl_kernel_type_|[ _-]/g, "");
    if (word === undefined) return undefined;
    return (
      KERNEL_TYPES.find((type) => type === word) ??
      this.#refuse("invalid-value", "kernelType", listed(KERNEL_TYPES, "or"), closest(word, KERNEL_TYPES))
    );
  }

  /** CANN 9.0 renamed `blockDim` to `numBlocks`. */
  blockDim(): bigint | undefined {
    const [older, newer] = ["blockDim", "numBlocks"].map((name) => this.number(name, "a whole number"));
    if (older !== undefined && newer !== undefined && older !== newer) {
      const message = "blockDim and numBlocks are two names for one count. Keep one of them.";
      this.diagnostics.push(error("conflicting-attributes", message));
    }
    return older ?? newer;
  }

  dump(): LaunchAttrs | null {
    const text = this.#settings[DUMP];
    if (text === undefined) return {};
    const { value, faults } = tryReading(DUMP, () => unpackAttrs(readHexDump(text)));
    this.diagnostics.push(...(value?.diagnostics ?? faults));
    return value?.attrs ?? null;
  }

  /** Named attributes follow those of a dump, and so override them. */
  attrs(): LaunchAttrs | null {
    const dumped = this.dump();
    const names = (Object.keys(this.#settings) as AttrName[]).filter((name) => idOf(name) !== 0);
    const named = names.map((name) => [name, this.attribute(name)] as const);
    const kept = namesIn(dumped ?? {}).filter((name) => {
      if (names.every((other) => idOf(other) !== idOf(name))) return true;
      this.diagnostics.push(
        warning("repeated-attribute", `${name} is in the dump too, and that value does not count.`),
      );
      return false;
    });
    const has = (name: AttrName) => names.includes(name) || kept.includes(name);
    const conflicts = [
      ...(has("timeout") && has("timeoutUs") ? [`${BOTH_TIMEOUTS} ${REFUSED}`] : []),
      ...(has("localMemorySize") && has("dynUBufSize") ? [`${BOTH_MEMORY_NAMES} Keep one of them.`] : []),
    ];
    this.diagnostics.push(...conflicts.map((message) => error("conflicting-attributes", message)));
    if (dumped === null || conflicts.length > 0 || named.some(([, value]) => value === undefined))
      return null;
    return Object.fromEntries([...kept.map((name) => [name, dumped[name]]), ...named]);
  }
}

export function readLaunch(settings: Settings): GivenLaunch {
  const reader = new SettingsReader(settings);
  const kernel = { blockDim: reader.blockDim(), kernelType: reader.kernelType(), barrier: reader.barrier() };
  // A default in place of an unreadable value would show calls that nobody asked for.
  const isReadable = reader.diagnostics.length === 0;
  const attrs = reader.attrs();
  return { ...kernel, attrs: isReadable ? attrs : null, diagnostics: reader.diagnostics };
}
