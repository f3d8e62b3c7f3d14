import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readSettingsText } from "../../src/input/settings/read.ts";
import { commentLine, formatSettings } from "../../src/input/settings/write.ts";
import { valuesOf } from "../../src/verbs/explain/processes.ts";

const awkward = fc.string({ unit: fc.constantFrom(..."a0 \n\t'\"\\`$();&|#!*=‘’“é", "$(echo x)", "\nA=") });

test("writes each style", () => {
  const env = { A: "0:0-7;1:8", B: "it's ‘b’" };
  expect(formatSettings(env, "sh")).toEqual(["export A='0:0-7;1:8'", "export B='it'\\''s ‘b’'"]);
  expect(formatSettings(env, "powershell")).toEqual(["$env:A = '0:0-7;1:8'", "$env:B = 'it''s ‘‘b’’'"]);
  expect(formatSettings(env, "env")).toEqual(["A=0:0-7;1:8", "B=it's ‘b’"]);
});

test.skipIf(process.platform === "win32")("sh receives each value exactly, and runs no comment", () => {
  const values = fc.sample(awkward, 300);
  const script = values.flatMap((value) => [
    commentLine(`${value}\necho escaped\\`),
    ...formatSettings({ A: value }, "sh"),
    `printf '%s\\0' "$A"`,
  ]);
  expect(execFileSync("sh", { input: script.join("\n"), encoding: "utf8" }).split("\0")).toEqual([
    ...values,
    "",
  ]);
});

test.each([
  ["sh", awkward],
  ["powershell", awkward],
  ["env", fc.string({ unit: fc.constantFrom(..."0123456789:;,-", "0xf") })],
] as const)("reads back what it wrote for %s", (style, value) => {
  fc.assert(
    fc.property(value, value, awkward, (A, B, comment) => {
      const text = [commentLine(comment), ...formatSettings({ A, B }, style)].join("\n");
      expect(valuesOf(readSettingsText(text, { known: ["A", "B"] }).read?.main, {}).values).toEqual({ A, B });
    }),
    { numRuns: 1000 },
  );
});

test("refuses what a style cannot hold", () => {
  expect(() => formatSettings({ A: "1\nB=2" }, "env")).toThrow("line break");
  expect(() => formatSettings({ A: "1\0" }, "sh")).toThrow("NUL");
  expect(() => formatSettings({ "A;b": "1" }, "sh")).toThrow("name");
});

test("keeps a comment on one line", () => {
  expect(commentLine("a\r\nb\u2028c\u0085")).toBe("# a\\r\\nb\\u{2028}c\\u{85}");
});
