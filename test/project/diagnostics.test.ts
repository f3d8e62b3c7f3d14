import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { codesInRust, codesInTypeScript } from "../support/codes.ts";
import { filesIn, fromRoot } from "../support/files.ts";

const PAGE = "docs/diagnostics.md";
const read = (path) => readFileSync(fromRoot(path), "utf8");
const sourcesOf = (paths) => Object.fromEntries(paths.map((path) => [path, read(path)]));

/** An error finding may end up inside an exception, so the page may call it thrown. */
const allows = (raised, documented) =>
  raised === documented || (raised === "error" && documented === "thrown");

/** What to do, for each way in which the page and the source differ. */
function repairs(page, { raised, unreadable }) {
  const rows = [...page.matchAll(/^\| `([a-z][^`]*)` \| ([^|]*) \| \S.* \|\r?$/gm)].map(([, code, cell]) => ({
    code,
    severities: cell.split(", "),
  }));
  const ofSource = raised.flatMap(({ code, severity, place }) => {
    const row = rows.find((other) => other.code === code);
    if (row === undefined)
      return `${place}: use a known code, or add to ${PAGE}: | \`${code}\` | ${severity} | Its cause |`;
    const isListed = row.severities.some((documented) => allows(severity, documented));
    return isListed ? [] : `${place}: add "${severity}" to the severities of ${code} in ${PAGE}.`;
  });
  const ofPage = rows.flatMap((row) => {
    const uses = raised.filter(({ code }) => code === row.code);
    if (rows.find(({ code }) => code === row.code) !== row) return `${row.code} has two rows. Join them.`;
    if (uses.length === 0) return `Nothing raises ${row.code}. Remove its row from ${PAGE}.`;
    return row.severities
      .filter((documented) => !uses.some(({ severity }) => allows(severity, documented)))
      .map((documented) => `${row.code} is never "${documented}". Remove that from its row in ${PAGE}.`);
  });
  const ofRules = unreadable.map(
    (place) =>
      `${place}: give the code as a string to error(), inputError() or the like. See test/support/codes.ts.`,
  );
  return [...new Set([...ofRules, ...ofSource, ...ofPage])];
}

test("the manual lists exactly the codes that the source can raise, with their severities", () => {
  const library = codesInTypeScript(sourcesOf([...filesIn("src", ".ts"), ...filesIn("src", ".tsx")]));
  const addon = codesInRust(sourcesOf(filesIn("native/src", ".rs")));
  const found = {
    raised: [...library.raised, ...addon.raised],
    unreadable: [...library.unreadable, ...addon.unreadable],
  };
  expect(repairs(read(PAGE), found)).toEqual([]);
});

describe("the check itself", () => {
  const IMPORT = 'import { error, warning } from "./diagnostic.ts";';
  const scan = (text, other = "") => codesInTypeScript({ "a.ts": `${IMPORT} ${text}`, "b.ts": other });
  const named = ({ raised }) => raised.map(({ code, severity }) => `${severity} ${code}`).sort();

  test.each([
    ['error("a", m); inputError("b", m)', ["error a", "thrown b"]],
    ['(x ? warning : info)(y ? "a" : "b", m)', ["info a", "info b", "warning a", "warning b"]],
    ['const CODE = "a"; const make = x ? error : warning; make(CODE, m)', ["error a", "warning a"]],
    ['const f = (m, code) => warning(code, m); function g(code) { f("m", code) } g("a")', ["warning a"]],
    ['class A { #f(code) { error(code, m) } g() { this.#f("a") } }', ["error a"]],
    [
      'class A extends CoremaskError { constructor(m, code = "a") { super(code, m) } } new A(m, "b")',
      ["thrown a", "thrown b"],
    ],
    ["error(cause.code, m); list.map(({ code }) => warning(code, m))", []],
  ])("reads %s", (text, expected) => {
    const found = scan(text);
    expect([named(found), found.unreadable]).toEqual([expected, []]);
  });

  test("follows a maker into other files only if it is exported", () => {
    const maker = "function f(code) { error(code, m) }";
    expect(named(scan(`export ${maker}`, 'f("a")'))).toEqual(["error a"]);
    expect(named(scan(maker, 'f("a")'))).toEqual([]);
  });

  test.each([
    'error("no-" + noun, m)',
    "error(TABLE[kind], m)",
    'let code = "a"; error(code, m)',
    "const [code, m] = f(); error(code, m)",
    "inputError(...f())",
    'f({ code: "a", severity: "error" })',
    "f(x ? y : warning)",
    'import { info as note } from "./diagnostic.ts"',
  ])("does not pass over %s", (text) => {
    expect(repairs("", scan(text))).toEqual([expect.stringContaining("a.ts:1: give the code as a string")]);
  });

  test("reads the addon", () => {
    const found = codesInRust({
      "a.rs": 'Error::new(\n "a", m);\nError { code: "b" };\nError::new(name, m)',
    });
    expect([named(found), found.unreadable]).toEqual([["thrown a", "thrown b"], ["a.rs:4"]]);
  });

  test.each([
    ["", "add to docs/diagnostics.md: | `a` | warning |"],
    ["| `a` | warning | x |\n| `b` | info | x |", "Nothing raises b"],
    ["| `a` | warning | x |\n| `a` | warning | y |", "a has two rows"],
    ["| `a` | info | x |", 'add "warning" to the severities of a'],
    ["| `a` | warning, thrown | x |", 'a is never "thrown"'],
  ])("faults the page %j", (page, advice) => {
    expect(repairs(page, scan('warning("a", m)'))).toContainEqual(expect.stringContaining(advice));
  });
});
