// The built package, in processes whose heap is too small to hold what the inputs ask for.
import { execFileSync, spawnSync } from "node:child_process";
import { truncateSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { fromRoot, scratchFile } from "../support/files.ts";
import { CALLS } from "./library.js";

const CAP = "--max-old-space-size=192";

describe("the library", () => {
  let report = {};
  beforeAll(() => {
    report = JSON.parse(execFileSync(process.execPath, [CAP, fromRoot("test/limits/library.js"), "run"]));
  }, 60_000);

  test.each(Object.entries(CALLS))("refuses %s", (name, [, reason]) => {
    expect(report.refusals[name]).toMatch(/^InputError/);
    expect(report.refusals[name]).toMatch(reason);
  });

  test("then still works, and took little memory outside the heap", () => {
    expect(report.next).toBe(72);
    expect(report.peakMib).toBeLessThan(400);
  });
});

const HEAD = "device: mi300x\ntenants:\n";
const kernel = (members) => `${HEAD}- { name: a, kernels: [{ threads: 64, ${members} }] }`;
const MIB = 2 ** 20;
const bomb = Array.from({ length: 30 }, (_, at) => `k${at + 1}: &k${at + 1} [*k${at}, *k${at}]`).join("\n");
const tenants = Array.from({ length: 1025 }, (_, at) => `t${at}=1`).join(" ");

/** A number is the size of a file of zeros. */
function fileOf(content) {
  const path = scratchFile("input", typeof content === "number" ? "" : content());
  if (typeof content === "number") truncateSync(path, content);
  return path;
}

test.each([
  ["a wide mask", "calc 0-99999999999", undefined, /4096|4095/],
  ["a long variable", "explain -d mi300x", () => `HSA_CU_MASK=${"0:1;".repeat(40_000)}`, /128 KiB|131072/],
  ["many GPUs", "explain -d mi300x -g 1000000000 HSA_CU_MASK=0:1", undefined, "limit is 256"],
  ["many tenants", `plan -d mi300x ${tenants}`, undefined, "limit is 1024"],
  ["a large scenario", "plan", 2 ** 31, "limit of 16 MiB"],
  ["a large device file", "devices --from", 16 * MIB + 1, "limit of 16 MiB"],
  ["a large trace", "import", 2 ** 31 + 1, "limit of 2 GiB"],
  ["many blocks", "simulate", () => kernel("blockUs: 1, blocks: 1000000001"), "limit is 1000000000"],
  ["an alias bomb", "plan", () => `k0: &k0 x\n${bomb}`, "Too many aliases"],
  ["deep brackets", "plan", () => "[".repeat(MIB), "more than 64 deep"],
  ["deep dashes", "plan", () => "- ".repeat(4 * MIB), "more than 64 deep"],
  ["a deep device file", "devices --from", () => '{"a":'.repeat(MIB), "more than 64 deep"],
  ["a flood of syntax errors", "plan", () => `a: 1\n${"]".repeat(8 * MIB)}`, "not valid YAML"],
  ["more lists than the heap holds", "plan", () => `a: [${"[],".repeat(900_000)}]`, "--max-old-space-size"],
  ["more values than the heap holds", "plan", () => `a: [${"1,".repeat(MIB)}]`, "--max-old-space-size"],
  ["more errors than the heap holds", "plan", () => `a: "${"\\q".repeat(4 * MIB)}"`, "not valid YAML"],
  ["many documents", "plan", () => "a: 1\n---\n".repeat(300_000), "A second YAML document"],
  ["a dense device file", "devices --from", () => `[${"{},".repeat(4 * MIB)}{}]`, "limit is 250000"],
  ["a dense settings file", "explain -d mi300x", () => "a ".repeat(4 * MIB), "limit is 500000"],
  ["NaN", "simulate", () => kernel("blocks: 1, blockUs: .nan"), "not NaN"],
  ["a negative number", "simulate", () => kernel("blocks: -1, blockUs: 1"), "not -1"],
  ["a huge number", "simulate", () => kernel("blocks: 1, blockUs: 1e999"), "not Infinity"],
])("the command refuses %s", (_, line, content, reason) => {
  const args = [...line.split(" "), ...(content === undefined ? [] : [fileOf(content)]), "--json"];
  const { status, stdout } = spawnSync(process.execPath, [CAP, fromRoot("dist/cli.cjs"), ...args], {
    timeout: 50_000,
  });
  expect([status, JSON.parse(stdout).diagnostics[0].message]).toEqual([2, expect.stringMatching(reason)]);
});

test("a long scenario in JSON that fits the heap is read", () => {
  const kernels = Array.from({ length: 8000 }, (_, atUs) => ({
    name: `k${atUs}`,
    blocks: 64,
    threads: 128,
    blockUs: 5.5,
    atUs,
  }));
  const file = fileOf(() => JSON.stringify({ device: "mi300x", tenants: [{ name: "a", kernels }] }, null, 2));
  const { status, stderr } = spawnSync(process.execPath, [CAP, fromRoot("dist/cli.cjs"), "plan", file], {
    encoding: "utf8",
  });
  expect([status, stderr]).toEqual([0, ""]);
});
