import { inputError } from "./errors.ts";

type Encoding = "utf-8" | "utf-16le" | "utf-16be";

const ARCHIVES: readonly (readonly [name: string, start: readonly number[]])[] = [
  ["gzip", [0x1f, 0x8b]],
  ["zip", [0x50, 0x4b, 0x03, 0x04]],
  ["xz", [0xfd, 0x37, 0x7a, 0x58]],
  ["zstd", [0x28, 0xb5, 0x2f, 0xfd]],
];

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's colour and title escapes.
const ESCAPES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;

export const withoutColours = (text: string): string => text.replace(ESCAPES, "");

export function encodingOf([first, second, third, fourth]: Uint8Array): Encoding {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  // Without a byte-order mark, UTF-16 shows as a zero beside each ASCII character.
  if (first && second === 0 && third && fourth === 0) return "utf-16le";
  if (first === 0 && second && third === 0 && fourth) return "utf-16be";
  return "utf-8";
}

export function refuseArchive(bytes: Uint8Array): void {
  const archive = ARCHIVES.find(([, start]) => start.every((byte, index) => bytes[index] === byte));
  if (archive) throw inputError("not-text", `This is a ${archive[0]} archive, not text. Unpack it first.`);
}

/** The text of a file in UTF-8, or in UTF-16 as PowerShell's `>` writes it, without a byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  refuseArchive(bytes);
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.includes("\0")) throw inputError("not-text", "This is binary data, not text.");
  if (text.includes("\ufffd") && !isValid(bytes, encoding)) {
    const line = text.slice(0, text.indexOf("\ufffd")).split("\n").length;
    const name = encoding.slice(0, 6).toUpperCase();
    throw inputError("invalid-encoding", `This is not valid ${name}. Save the file as UTF-8.`, { line });
  }
  return text;
}

function isValid(bytes: Uint8Array, encoding: Encoding): boolean {
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return true;
  } catch {
    return false;
  }
}
