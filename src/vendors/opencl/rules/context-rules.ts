// When a driver that follows the specification refuses to make a context.
import { ClEntryFault, ClKey, ClListFault } from "../../../../assembly/abi/opencl.ts";
import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { listed, quote } from "../../../base/text.ts";
import type { JudgedList } from "../core.ts";
import { type OpenClDevice, supportsHint } from "../device.ts";
import { type HintName, hintOf } from "../hints.ts";
import { problemsOf } from "./list-findings.ts";
import { STATUS } from "./status.ts";

interface Refusal {
  readonly status: number;
  readonly reason: string;
}

/** A sentence that names the first device without the hint, if there is one. */
export function missingHint(devices: readonly OpenClDevice[], hint: HintName): string | undefined {
  const device = devices.find((candidate) => supportsHint(candidate, hint) === false);
  return device && `${quote(device.name)} does not support ${hintOf(hint).extension}.`;
}

export function contextRefusal(devices: readonly OpenClDevice[], list: JudgedList): Refusal | undefined {
  const faulty = list.entries.find(({ fault }) => fault !== ClEntryFault.None);
  // What a real driver does past the end of a list is undefined. A refusal is the kindest outcome.
  if (faulty !== undefined || list.fault === ClListFault.Unterminated) {
    const isPlatform = faulty?.fault === ClEntryFault.BadValue && Number(faulty.key) === ClKey.Platform;
    const status = isPlatform ? STATUS.CL_INVALID_PLATFORM : STATUS.CL_INVALID_PROPERTY;
    const messages = problemsOf(list).map(({ message }) => message);
    return { status, reason: messages.join(" ") };
  }
  for (const hint of ["perfHint", "priority"] as const) {
    const isGiven = list.entries.some(({ key }) => Number(key) === hintOf(hint).key);
    const reason = isGiven ? missingHint(devices, hint) : undefined;
    if (reason !== undefined) return { status: STATUS.CL_INVALID_PROPERTY, reason };
  }
  return undefined;
}

// Findings that both `explain` and `plan` give.

export function ownContextOnly(): Diagnostic {
  return info(
    "own-context-only",
    "A hint reaches only a context that the caller owns, not one that a library keeps to itself. No environment variable sets it.",
  );
}

/** One warning for each model that may lack any of these hints. */
export function unknownSupport(devices: readonly OpenClDevice[], hints: readonly HintName[]): Diagnostic[] {
  const messages = devices.flatMap((device) => {
    const unknown = hints.filter((hint) => supportsHint(device, hint) === undefined);
    const extensions = listed(unknown.map((hint) => hintOf(hint).extension));
    return unknown.length === 0
      ? []
      : `Whether ${quote(device.name)} has ${extensions} is unknown. Check its extension list first: without support, some drivers refuse a hint and some ignore it.`;
  });
  return [...new Set(messages)].map((message) => warning("hint-support-unknown", message));
}
