import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { error, info, warning } from "../../src/base/diagnostic.ts";
import { Terminal } from "../../src/cli/io.ts";
import { BACKGROUND, renderDiagnostics } from "../../src/cli/render/diagnostics.ts";
import { REAL_PATH } from "../profile/support.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";

const io = { env: {}, columns: 80, isTerminal: false, out() {}, err() {} };
const render = (findings, settings = {}) =>
  renderDiagnostics(new Terminal(io), findings, settings).join("\n");
const headings = (text) => text.match(/^(?:error|warning|info) \[.*?\]/gm) ?? [];

test("errors come first, then warnings, then notes", () => {
  const findings = [info("a", "A."), warning("b", "B."), error("c", "C."), warning("a", "A.")];
  expect(headings(render(findings))).toEqual(["error [c]", "warning [b]", "warning [a]", "info [a]"]);
});

test.each([
  [[{ gpu: 0 }, { gpu: 0 }], " GPU 0"],
  [[{ gpu: 0 }, { gpu: 2 }], " GPUs 0 and 2"],
  [
    [
      { tenant: "a", gpu: 1 },
      { tenant: "b", gpu: 1 },
    ],
    ' tenants "a" and "b", GPU 1',
  ],
  [
    [
      { tenant: "a", gpu: 0 },
      { tenant: "b", gpu: 1 },
    ],
    ' tenant "a", GPU 0; tenant "b", GPU 1',
  ],
  [[{ line: 3 }, { line: 7 }], " line 3; line 7"],
  [[{}, {}], ""],
])("a finding at %j is said once", (places, words) => {
  const findings = places.map((place) => warning("w", "Same.", { ...place, fix: "this" }));
  expect(render(findings)).toBe(`warning [w]${words}\n  Same.\n  Fix: this`);
});

test("many places are all named, within the terminal's width", () => {
  const names = Array.from({ length: 30 }, (_, index) => `tenant-${index}`);
  const text = render(names.map((tenant) => warning("w", "Same.", { tenant })));
  expect(text.match(/tenant-\d+/g)).toEqual(names);
  expect(text.split("\n").filter((line) => line.length > 80)).toEqual([]);
});

test("findings that differ keep their figures and fixes, and share their last sentences", () => {
  const wasted = (tenant, count, fix) =>
    warning("w", `It wastes ${count}. Why. What to do.`, { tenant, fix });
  expect(render([wasted("a", 1, "0-7"), error("e", "Bad."), wasted("b", 11, "8-15")]).split("\n")).toEqual([
    "error [e]",
    "  Bad.",
    "",
    "warning [w]",
    '  - tenant "a": It wastes 1.',
    "    Fix: 0-7",
    '  - tenant "b": It wastes 11.',
    "    Fix: 8-15",
    "  Why. What to do.",
  ]);
});

test("one excerpt points at every span of a repeated finding", () => {
  const at = (start) => error("e", "Bad.", { variable: "V", span: { start, end: start + 1 } });
  expect(render([at(0), at(4)], { V: "x,1,x" })).toBe("error [e]\n  Bad.\n    V=x,1,x\n      ^   ^");
});

test("a plan for an NVIDIA card shows only that it needs MPS", async () => {
  const shown = async (tenants) => headings((await coremask(`plan -d h100 ${tenants}`)).stdout);
  expect(await shown("a=25% b=rest")).toEqual(["info [needs-mps]"]);
  expect(await shown("a=25%:process=a b=rest:process=b")).toEqual(["warning [needs-mps]"]);
});

test.each([
  ["plan -d h100 a=25% b=rest", "one-split"],
  ["simulate examples/adreno-hints.yaml", "model-limits"],
  ["explain -d mi300x HSA_CU_MASK=0:0-7;", "trailing-separator"],
  ["calc -d mi300x HSA_CU_MASK=0:0-7;", "trailing-separator"],
  [`import ${REAL_PATH}`, "stream-imported"],
  ["run -n -d h100 --share 50% --ceiling --state-dir STATE", "ceiling-only"],
  ["acquire --name a -n -d h100 --share 50% --ceiling --state-dir STATE", "ceiling-only"],
])("%s counts the notes that --verbose adds, and JSON has %s anyway", async (words, code) => {
  const line = words.replace("STATE", scratchFolder());
  const textOf = ({ stdout, stderr }) => stdout + stderr;
  const plain = textOf(await coremask(line));
  const verbose = textOf(await coremask(`${line} --verbose`));
  const added = headings(verbose).filter((heading) => !headings(plain).includes(heading));
  expect(added).toContain(`info [${code}]`);
  expect(plain).toMatch(new RegExp(`Add --verbose for ${added.length} background notes?\\.\\n$`));
  expect(verbose).not.toContain("--verbose");
  expect((await coremask(`${line} --json`)).json().diagnostics.map(({ code }) => code)).toContain(code);
});

test("a plan for a shell is silent about background unless asked", async () => {
  expect((await coremask("plan -d mi300x a=25% -f sh")).stderr).toBe("");
  expect((await coremask("plan -d mi300x a=25% -f sh -v")).stderr).toContain("plan-assumptions");
});

test("a simulation says that it is a prediction, once", async () => {
  for (const option of ["", " -v"]) {
    const { stdout } = await coremask(`simulate examples/adreno-hints.yaml${option}`);
    expect(stdout.match(/These times are predictions/g)).toHaveLength(1);
  }
});

test("a verdict and a dry run's settings come before the findings", async () => {
  const { stdout } = await coremask("verify -d h100 a=16 --backend simulated --verbose");
  expect(stdout).toMatch(/not proven.*no-hardware-proof/s);
  let both = "";
  const write = (text) => {
    both += text;
  };
  await coremask(`run -n -d h100 --share 25% --state-dir ${scratchFolder()}`, { out: write, err: write });
  expect(both).toMatch(/^export .*rounded-down/s);
});

test("every code that counts as background is that of a documented note", () => {
  const page = readFileSync(fromRoot("docs/reference/diagnostics.md"), "utf8");
  const isNote = (code) => new RegExp(`^\\| \`${code}\` \\|[^|]*info`, "m").test(page);
  expect([...BACKGROUND].filter((code) => !isNote(code))).toEqual([]);
});
