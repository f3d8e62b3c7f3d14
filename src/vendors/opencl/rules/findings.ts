// Findings that both `explain` and `plan` give.
import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { listed, quote } from "../../../base/text.ts";
import { type OpenClDevice, supportsHint } from "../device.ts";
import { type HintName, hintOf } from "../hints.ts";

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
