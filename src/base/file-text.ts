import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { inputError } from "./errors.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's colour and title escapes.
const ESCAPES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;

export const withoutColours = (text: string): string => text.replace(ESCAPES, "");

/** Keeps every offset, with a NUL for each character of an escape. */
export const blankColours = (text: string): string =>
  text.replace(ESCAPES, ({ length }) => "\0".repeat(length));

/** Reads UTF-8, unless a byte-order mark says UTF-16, as it does in what PowerShell's `>` writes. */
export const decoderFor = (start: Uint8Array, options?: { fatal: boolean }): TextDecoder =>
  new TextDecoder(getBOMEncoding(start) ?? "utf-8", options);

/** The text of a file, without its byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  const text = decoderFor(bytes).decode(bytes);
  if (text.includes("\0"))
    throw inputError(
      "not-text",
      "This is binary data, not text. Unpack a zip or gzip archive first, and save UTF-16 with a byte-order mark.",
    );
  const damage = text.indexOf("\ufffd");
  try {
    // A sound file may hold the replacement character too.
    return damage < 0 ? text : decoderFor(bytes, { fatal: true }).decode(bytes);
  } catch {
    const name = decoderFor(bytes).encoding.slice(0, 6).toUpperCase();
    const line = text.slice(0, damage).split("\n").length;
    throw inputError("invalid-encoding", `This is not valid ${name}. Save the file as UTF-8.`, { line });
  }
}
