// Bytes as people paste them: plain hex, C arrays, and the output of xxd, hexdump, od, gdb and lldb.

import { type InputError, inputError } from "../../base/errors.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { skipPrompt } from "./words.ts";

const ADDRESS = /^(?:0x)?([\da-f]{4,16})(?:\s*<[^\n]{0,200}?>)?:\s+/i;
/** hexdump and od put no colon after an offset. */
const OFFSET = /^([\da-f]{6,8})(?:\s+|$)/i;
const ARRAY_START = /^[\w\s*[\]]{1,200}=\s*\{|^<Buffer\b|^b(?=["']\\x)/;
const SEPARATORS = /(?:[\s\u200b,;:{}[\]<>"'`]|\\x)+/;
const COMMENT = /(?:#|\/\/|\/\*).*/;
const BYTES_IN_PROSE =
  /(?:\b(?:0x)?[\da-f]{2}\b[\s,]+){4}|\b0x[\da-f]{8}\b.*\b0x[\da-f]{8}\b|[\da-f]{8}0{8}/i;
const DATE = /^\d{1,4}[-/.]\d\d?[-/.]\d/;
const ASSIGNMENT = /\w\s*=/;
/** Among other lines, fewer zeros than this are more likely part of a script. */
const FEWEST_ZEROS = 8;

interface Row {
  /** Counted from 1; undefined in a text of one line. */
  readonly line: number | undefined;
  readonly text: string;
}

const wordsOf = (text: string): string[] => text.replace(COMMENT, "").split(SEPARATORS).filter(Boolean);

/** True of a damaged line too, so that it is refused and not passed over as a title. */
function isData(text: string): boolean {
  if (ADDRESS.test(text) || (OFFSET.test(text) && /[|<]$/.test(text))) return true;
  if (DATE.test(text)) return false;
  const body = text.replace(ARRAY_START, "");
  const letters = wordsOf(body).join("").replace(/0x/gi, "");
  const digits = letters.replace(/[^\da-f]/gi, "").length;
  if (body.includes("=") || digits === 0) return false;
  return digits === letters.length
    ? /\d|^(?:ff)+$/i.test(letters)
    : /^\d/.test(letters) && digits >= 0.75 * letters.length;
}

function rowsOf(text: string): Row[] {
  const lines = text.split(/\r\n?|\n/);
  return lines.map((line, index) => ({ line: lines.length > 1 ? index + 1 : undefined, text: line.trim() }));
}

const fault = (message: string, { line }: Row): InputError => inputError("bad-hex-dump", message, { line });

/** @param areWords Whether a group of digits is a little-endian number, and not bytes in memory order. */
function bytesOf(row: Row, data: string, areWords: boolean): number[] {
  const words = wordsOf(data);
  const widths = new Set(words.map(({ length }) => length));
  // Among bytes with `0x`, a C array may have a bare 0.
  const isByteArray = widths.size > 1 && words.every((word) => /^(?:0x[\da-f]{1,2}|0)$/i.test(word));
  return words.flatMap((word) => {
    if (isByteArray) return [Number(word)];
    const [, prefix, digits] = /^(0x)?([\da-f]+)$/i.exec(word) ?? [];
    if (digits === undefined) throw fault(`${quote(word)} in the dump is not hex.`, row);
    if (prefix && digits.length <= 2) return [Number.parseInt(digits, 16)];
    if (digits.length % 2 !== 0) {
      throw fault(
        `${quote(word)} has an odd number of digits. A dump is in hex, with two for each byte.`,
        row,
      );
    }
    const isNumber = areWords || (prefix !== undefined && digits.length <= 16);
    if (isNumber && widths.size > 1) {
      throw fault(`The numbers beside ${quote(word)} differ in width, so their sizes are not known.`, row);
    }
    const bytes = (digits.match(/../g) ?? []).map((pair) => Number.parseInt(pair, 16));
    return isNumber ? bytes.reverse() : bytes;
  });
}

/** A first word is an offset if it is not like the words after it, or if a column of text says so. */
function hasOffsets({ text }: Row): boolean {
  const [first = "", second] = wordsOf(text);
  if (ADDRESS.test(text) || !OFFSET.test(text) || second === undefined) return false;
  return /\|$/.test(text) || first.length === 7 || (/^0+$/.test(first) && first.length !== second.length);
}

class DumpReader {
  readonly bytes: number[] = [];
  readonly #hasOffsets: boolean;
  /** od counts in octal, and the others in hex. The second line tells which. */
  #radixes = [16, 8];
  #firstAddress: string | undefined;
  #previous: readonly number[] = [];
  /** The `*` that stands for repeats of the line before, until the next address. */
  #repeat: Row | undefined;

  constructor(first: Row) {
    this.#hasOffsets = hasOffsets(first);
  }

  read(row: Row): void {
    if (row.text === "*") {
      this.#repeat = row;
      return;
    }
    const [head = "", address] = (this.#hasOffsets ? OFFSET : ADDRESS).exec(row.text) ?? [];
    if (address !== undefined) this.#moveTo(address, row);
    this.checkRepeatEnded();
    const rest = row.text.slice(head.length).replace(ARRAY_START, "");
    // The column of text follows a bar in hexdump's output, and two spaces in that of xxd and lldb.
    const column = this.#hasOffsets ? /\s[|>].*/ : / {2}(?!0x[\da-f]+(?:\s|$)).*/;
    this.#previous = bytesOf(row, address === undefined ? rest : rest.replace(column, ""), this.#hasOffsets);
    this.#append(this.#previous);
  }

  checkRepeatEnded(): void {
    if (this.#repeat)
      throw fault(
        "No offset follows this *, so the number of lines that it stands for is not known.",
        this.#repeat,
      );
  }

  #append(bytes: readonly number[]): void {
    checkLimit("bytes in a dump", this.bytes.length + bytes.length, limits.variableBytes / 2);
    for (const byte of bytes) this.bytes.push(byte);
  }

  #moveTo(address: string, row: Row): void {
    this.#firstAddress ??= address;
    const first = this.#firstAddress;
    // The low digits are enough, and a whole address may not fit in a number.
    const gapIn = (radix: number) =>
      Number.parseInt(address.slice(-12), radix) -
      Number.parseInt(first.slice(-12), radix) -
      this.bytes.length;
    const step = this.#repeat ? this.#previous.length : 0;
    const fitting = this.#radixes.filter((radix) =>
      step > 0 ? gapIn(radix) > 0 && gapIn(radix) % step === 0 : gapIn(radix) === 0,
    );
    const [radix] = fitting;
    if (radix === undefined) {
      throw fault(
        `The address ${address} does not follow from the ${this.bytes.length} bytes before it. Is a line missing?`,
        row,
      );
    }
    if (step > 0 && fitting.length > 1 && first.length === 7 && /^[0-7]+$/.test(address)) {
      throw fault(
        "The offset after * may be octal or hex. Dump again with -v, which leaves out no line.",
        row,
      );
    }
    this.#radixes = step > 0 ? [radix] : fitting;
    while (gapIn(radix) > 0) this.#append(this.#previous);
    this.#repeat = undefined;
  }
}

/** Whether a text, or one argument, holds bytes. */
export function hasHexDump(text: string): boolean {
  return rowsOf(text).some((row) => isData(row.text));
}

/** The bytes of a dump, and the text with the dump's lines left empty. */
function divide(rows: readonly Row[]): { bytes: Uint8Array; rest: string } {
  let reader: DumpReader | undefined;
  let interruption: Row | undefined;
  const rest = rows.map((row) => {
    const { text } = row;
    if (isData(text) || (reader && text === "*")) {
      if (interruption)
        throw fault(`${quote(interruption.text)} stands inside the dump, and is not hex.`, interruption);
      reader ??= new DumpReader(row);
      reader.read(row);
      return "";
    }
    if (wordsOf(text).length === 0 || skipPrompt(text, 0) > 0 || text.startsWith("> ")) return text;
    if (BYTES_IN_PROSE.test(text) && !ASSIGNMENT.test(text)) {
      throw fault(`${quote(text)} seems to be part of the dump, but holds more than hex.`, row);
    }
    if (reader) interruption ??= row;
    return text;
  });
  reader?.checkRepeatEnded();
  return { bytes: Uint8Array.from(reader?.bytes ?? []), rest: rest.join("\n") };
}

/**
 * Reads a text that is a dump, apart from titles and prompts. Numbers such as `0x00000001` are little-endian.
 * @throws InputError with the line, for anything that would lose or misplace a byte.
 */
export function readHexDump(text: string): Uint8Array {
  const { bytes, rest } = divide(rowsOf(text));
  if (bytes.length > 0 || rest.trim() === "") return bytes;
  throw inputError("bad-hex-dump", `${quote(text)} is not hex, such as 01000000.`);
}

/** Whether a file is, or holds, a dump. */
export function holdsHexDump(text: string): boolean {
  const rows = rowsOf(text).filter((row) => wordsOf(row.text).length > 0);
  const data = rows.map((row) => row.text).filter(isData);
  const zeros = data.join("").replace(/[^0]+/g, "").length;
  return data.length > 0 && (data.length === rows.length || zeros >= FEWEST_ZEROS);
}

/** Takes the dump out of a file that may also hold assignments. What is left keeps its line numbers. */
export function extractHexDump(text: string): { readonly bytes?: Uint8Array; readonly rest: string } {
  return holdsHexDump(text) ? divide(rowsOf(text)) : { rest: text };
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
