import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { filesIn, fromRoot } from "../support/files.ts";

const read = (path) => readFileSync(fromRoot(path), "utf8");
const captures = (text, pattern) => Array.from(text.matchAll(pattern), ([, code]) => code);

const files = [
  ...filesIn("src", ".ts"),
  ...filesIn("src", ".tsx"),
  ...filesIn("native/src", ".rs"),
  ...filesIn("native/addon", ".rs"),
];
const source = files.map(read).join("\n");
const rows = captures(read("docs/reference/diagnostics.md"), /^\| `([a-z][^`]*)` \| [^|]* \| \S.* \|\r?$/gm);

test("each code in the manual has one row, and is in the source", () => {
  expect(rows.filter((code, at) => rows.indexOf(code) < at || !source.includes(`"${code}"`))).toEqual([]);
});

test("each code that is written out where it is raised has a row in the manual", () => {
  const raised = captures(
    source,
    /(?<![.\w])(?:error|warning|info|inputError|refusal|CoremaskError|Error::new)\(\s*"([a-z\d-]+)",/g,
  );
  expect(raised).toContain("unknown-device");
  expect(raised.filter((code) => !rows.includes(code))).toEqual([]);
});
