// The settings of `explain`. They are arguments of C calls: no driver reads them from the environment.

import { type Diagnostic, error } from "../../../base/diagnostic.ts";
import { closest } from "../../../base/suggest.ts";
import { listed, quote } from "../../../base/text.ts";
import { readHexDump } from "../../../driver/settings/hex-dump.ts";
import { tryReading } from "../../../driver/settings/value.ts";
import {
  constantOf,
  HINT_NAMES,
  type HintName,
  hintOf,
  hintValue,
  LEVELS,
  type Level,
  levelOf,
} from "../hints.ts";
import { packContextProperties } from "../rules/context-properties.ts";
import { hexNumber } from "../rules/hex.ts";
import type { PointerBytes } from "../rules/lists.ts";
import { STATUS, statusText } from "../rules/status.ts";

export const CONTEXT_LIST = "contextProperties";
const POINTER_BYTES = "pointerBytes";

export const SETTINGS = [...HINT_NAMES, CONTEXT_LIST, POINTER_BYTES];

interface ReadSettings {
  readonly pointerBytes: PointerBytes;
  readonly levels: Readonly<Partial<Record<HintName, Level>>>;
  /** Null if the settings do not make one. */
  readonly contextList: Uint8Array | null;
  readonly diagnostics: readonly Diagnostic[];
}

const isNumber = (text: string): boolean => /^(?:0x[\da-f]+|\d+)$/.test(text);

/** A level by its word, its C name or its number, in any case. */
function readLevel(hint: HintName, text: string): Level | undefined {
  if (isNumber(text)) return levelOf(hint, Number(text));
  if (hintOf(hint).middle === "MED" && /^med(?:ium)?$/.test(text)) return "normal";
  return LEVELS.find((level) => text === level || text === constantOf(hint, level).toLowerCase());
}

function levelRule(hint: HintName, text: string): string {
  if (!isNumber(text)) return `It takes ${listed(LEVELS, "or")}.`;
  const choices = listed(
    LEVELS.map((level) => `${level} (${hexNumber(hintValue(hint, level))})`),
    "or",
  );
  const codes = ` clCreateContext would fail with ${statusText(STATUS.CL_INVALID_PROPERTY)}, and clSetPerfHintQCOM with ${statusText(STATUS.CL_INVALID_VALUE)}.`;
  return `It takes ${choices}.${hint === "perfHint" ? codes : ""}`;
}

/** For a misspelt level, or another hint's word for one. */
function meantLevel(hint: HintName, text: string): string | undefined {
  const ofOthers = isNumber(text) ? [] : HINT_NAMES.filter((other) => other !== hint);
  return ofOthers.map((other) => readLevel(other, text)).find(Boolean) ?? closest(text, LEVELS);
}

const widthInBytes = (bits: string): string | undefined =>
  bits === "32" || bits === "64" ? String(Number(bits) / 8) : undefined;

export function readSettings(settings: Readonly<Record<string, string>>): ReadSettings {
  const diagnostics: Diagnostic[] = [];
  const refuse = (variable: string, rule: string, fix?: string): void => {
    const value = settings[variable] ?? "";
    const span = { start: 0, end: value.length };
    diagnostics.push(
      error("invalid-value", `${variable} cannot be ${quote(value)}. ${rule}`, { variable, span, fix }),
    );
  };

  const width = settings[POINTER_BYTES]?.trim() ?? "8";
  if (width !== "4" && width !== "8")
    refuse(POINTER_BYTES, "It takes 4 for a 32-bit process, or 8 for a 64-bit one.", widthInBytes(width));
  const pointerBytes = width === "4" ? 4 : 8;

  const levels: Partial<Record<HintName, Level>> = {};
  for (const hint of HINT_NAMES) {
    const text = settings[hint]?.trim().toLowerCase();
    if (text === undefined) continue;
    levels[hint] = readLevel(hint, text);
    if (levels[hint] === undefined) refuse(hint, levelRule(hint, text), meantLevel(hint, text));
  }

  const { perfHint, priority } = levels;
  const dump = settings[CONTEXT_LIST];
  const { value: bytes, faults } = tryReading(CONTEXT_LIST, () =>
    dump === undefined ? packContextProperties({ perfHint, priority }, { pointerBytes }) : readHexDump(dump),
  );
  diagnostics.push(...faults);
  if (dump !== undefined && (perfHint ?? priority) !== undefined) {
    const message = `${CONTEXT_LIST} is the whole list, so it cannot stand beside perfHint or priority.`;
    diagnostics.push(error("conflicting-settings", message, { variable: CONTEXT_LIST }));
  }
  return {
    pointerBytes,
    levels,
    contextList: diagnostics.length === 0 ? (bytes ?? null) : null,
    diagnostics,
  };
}
