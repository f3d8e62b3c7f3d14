import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { decodeText } from "../../src/base/file-text.ts";
import { readTextFile } from "../../src/base/read-file.node.ts";

const TEXT = "naïve 😀 \ufffd\n";
const utf16 = (text) => Buffer.from(text, "utf16le");

test.each([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a mark", Buffer.from(`\ufeff${TEXT}`)],
  ["UTF-16LE with a mark", utf16(`\ufeff${TEXT}`)],
  ["UTF-16BE with a mark", utf16(`\ufeff${TEXT}`).swap16()],
])("decodes %s", (_, bytes) => expect(decodeText(bytes)).toBe(TEXT));

test.each([
  [Buffer.from("a\nnaïve", "latin1"), /^line 2: .*not valid UTF-8/],
  [utf16("\ufeffcut").subarray(0, -1), /not valid UTF-16/],
  [Buffer.from([0x7f, 0x45, 0x4c, 0x46, 0, 0]), /binary/],
  [utf16(TEXT), /UTF-16 with a byte-order mark/],
  [utf16(TEXT).swap16(), /UTF-16 with a byte-order mark/],
  [gzipSync(TEXT), /gzip archive/],
])("refuses case %#", (bytes, message) => expect(() => decodeText(bytes)).toThrow(message));

const folder = mkdtempSync(join(tmpdir(), "coremask-read-"));
afterAll(() => rmSync(folder, { recursive: true }));

test("reads up to the limit and no further", () => {
  const path = join(folder, "long");
  const text = "é0123456789".repeat(20_000);
  writeFileSync(path, text);
  expect(readTextFile(path, 240_000)).toBe(text);
  expect(() => readTextFile(path, 239_999)).toThrow(/long".*limit of 239999 bytes/);
});

test("names the file and the cause", () => {
  writeFileSync(join(folder, "binary"), Buffer.alloc(8));
  expect(() => readTextFile(join(folder, "absent"))).toThrow(/no file ".*absent"/);
  expect(() => readTextFile(folder)).toThrow(/is a folder/);
  expect(() => readTextFile(join(folder, "binary"))).toThrow(/binary data.*binary"/);
});

if (process.platform === "linux") {
  test("reads files whose size is unknown or endless", () => {
    expect(readTextFile("/proc/self/status")).toContain("Pid:");
    expect(() => readTextFile("/dev/zero")).toThrow(/limit of 16 MiB/);
  });
}
