import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { extractHexDump, readHexDump, toHex } from "../../src/driver/settings/hex-dump.ts";
import { filesIn, fromRoot } from "../support/files.ts";

const read = (text) => toHex(readHexDump(text));
// The second value shows as "dcba|=  " in a column of text.
const BYTES = `0100000001${"00".repeat(15)}08000000646362617c3d2020${"00".repeat(8)}`;

test.each(filesIn("test/fixtures/ascend/dumps", ".txt"))(
  "%s gives the bytes, however it was pasted",
  (path) => {
    const text = readFileSync(fromRoot(path), "utf8");
    const pasted = `\ufeffLaunch 3, taken on 5 May\n\`\`\`\n$ dump 00 00 00 00 00\n${text.replace(/^/gm, "  ")}\n\`\`\`\n`;
    for (const form of [text, text.toUpperCase(), pasted.replaceAll("\n", "\r\n")]) {
      expect(toHex(extractHexDump(form).bytes)).toBe(BYTES);
    }
  },
);

test.each([
  ["uint8_t a[] = { 0x1, 0x0, 0xff }; // 3 bytes", "0100ff"],
  ["0x00000001 0x00000a0b", "010000000b0a0000"],
  ["00000000 01000000", "0000000001000000"],
  ["<Buffer 01 00 ff>", "0100ff"],
  ["b'\\x01\\x00'", "0100"],
  ["01:00:ff", "0100ff"],
  ["0x7ffee3b0: 01 00 61 62  ..ab", "01006162"],
  ["00000000  01 02  |..|\n*\n00000006  03  |.|\n00000007", "01020102010203"],
])("reads %j", (text, expected) => expect(read(text)).toBe(expected));

test.each([
  ["01 00 00 00\n01 0g 00 00", /^line 2: "0g"/],
  ["010000000", /odd number/],
  ["0x0001 0x00000001", /differ in width/],
  ["00000000: 0100  ..\n00000004: 0100  ..", /^line 2: The address 00000004/],
  ["00000000  01 02  |..|\n*", /No offset follows/],
  ["0000000 01 02\n*\n0000010", /octal or hex/],
  ["00000000  01 02  |..|\n*\nfffffff0", /Too many bytes/],
  ["01 00\nand so on\n02 00", /^line 2: .*inside the dump/],
  ["first record 01 00 00 00 00\n02 00", /^line 1: .*more than hex/],
  ["batch", /not hex/],
])("refuses %j", (text, message) => expect(() => read(text)).toThrow(message));

test("a script with a line of digits is no dump", () => {
  const text = "2026-01-05 12:30\nrun \\\n  0,1,2,3\n";
  expect(extractHexDump(text)).toEqual({ rest: text });
});

test("a file of nothing but numbers is a dump, however short or wrong", () => {
  expect(toHex(extractHexDump("01 ff\n").bytes)).toBe("01ff");
  expect(() => extractHexDump("1, 0, 0, 0")).toThrow(/in hex/);
  expect(toHex(extractHexDump("2026-01-05 12:30\n01000000 01000000").bytes)).toBe("0100000001000000");
});
