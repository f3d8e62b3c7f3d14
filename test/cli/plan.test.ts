import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { findDevice, plan } from "../../src/index.ts";
import { readScenarioFile } from "../../src/node.ts";
import { coremask } from "../support/cli.ts";
import { filesIn, fromRoot, scratchFile } from "../support/files.ts";

test.each(filesIn("examples", ".yaml"))(
  "%s plans, and --json equals the library's result",
  async (example) => {
    const run = await coremask(["plan", fromRoot(example), "--json"]);
    expect([run.status, run.stderr]).toEqual([0, ""]);
    const { scenario, diagnostics } = readScenarioFile(fromRoot(example));
    const planned = plan(scenario);
    expect(run.json()).toEqual({ ...planned, diagnostics: [...diagnostics, ...planned.diagnostics] });
  },
);

test("the table and picture read without colour", async () => {
  const { stdout } = await coremask("plan --device radeon-vii a=25% b=10 c=rest");
  expect(stdout).toMatch(/A +a +25% = 15 +16 +16 +26.7% +\+1\n/);
  expect(
    stdout
      .match(/engine \d +\S+/g)
      .join("")
      .replace(/[^B]/g, ""),
  ).toHaveLength(10);
});

test("sh lines set the variables, whatever a tenant is called", async () => {
  const name = "x'\necho broken #";
  const file = scratchFile(
    "s.json",
    JSON.stringify({ device: "mi300x", gpus: 2, tenants: [{ name, units: 8, gpus: 2 }] }),
  );
  const { stdout } = await coremask(["plan", file, "--format", "sh"]);
  const printed = execFileSync("sh", ["-c", `${stdout}echo "$ROCR_VISIBLE_DEVICES $HSA_CU_MASK"`], {
    encoding: "utf8",
  });
  expect(printed).toBe("0,1 0-1:0-7\n");
});

test.each([
  ["powershell", "# b\n$env:HSA_CU_MASK = '0:12-23'\n"],
  ["env", "# b\nHSA_CU_MASK=0:12-23\n"],
  [
    "streams",
    "# b, GPU 0\nhipExtStreamCreateWithCUMask, 2 words: {0x00000fc0, 0x00000000}\n" +
      "hsa_amd_queue_cu_set_mask, 96 bits: {0x00fff000, 0x00000000, 0x00000000}\n",
  ],
])("--format %s", async (format, expected) => {
  expect((await coremask(`plan -d rx7900xtx a=12 b=12 --tenant b --format ${format}`)).stdout).toBe(expected);
});

test("--device and --gpus override a file's", async () => {
  const run = await coremask([
    "plan",
    fromRoot("examples/shared-card.yaml"),
    "-d",
    "mi210",
    "-g",
    "2",
    "--json",
  ]);
  expect(run.json().gpus.map(({ device }) => device)).toEqual(["mi210", "mi210"]);
});

test("an impossible request exits 1, and makes a shell that evaluates it fail", async () => {
  const run = await coremask("plan --device mi300x a=60% b=60% --format sh");
  expect([run.status, run.stdout]).toEqual([1, "false\n"]);
  expect(run.stderr).toContain("a=144 b=144");
  expect((await coremask("plan -d mi300x a=0-3 -f sh")).stdout).toBe("false\n");
  expect((await coremask("plan missing.yaml -f powershell")).stdout).toMatch(/^throw/);
});

test("a setting that the plan would replace is pointed out", async () => {
  const run = await coremask("plan -d mi300x -g 2 a=60% -f sh", { env: { ROCR_VISIBLE_DEVICES: "4,5" } });
  expect(run.stderr).toContain('ROCR_VISIBLE_DEVICES is "4,5" here');
});

test("a finding about a file's tenant names its line", async () => {
  const file = scratchFile("s.yaml", 'device: mi300x\ntenants:\n  - name: a\n    mask: "0-3"\n');
  const run = await coremask(["plan", file]);
  expect(run.status).toBe(1);
  expect(run.stdout).toMatch(/unrestricted-die.*line 4/);
});

test.each([
  ["plan --device mi300x a=25% b=25% --format env", "--tenant"],
  ["plan --device mi300x chat=25% --tenant chta", 'Did you mean "chat"?'],
  ["plan --device mi300x a=25% 25%", '"25%" is no tenant'],
  ["plna --device mi300x a=25%", "Did you mean plan?"],
  ["plan --devcie mi300x a=25%", "Did you mean --device?"],
  ["plan –device mi300x a=25%", "typographic dash"],
  ["plan --device mi300x a=25% --format kubernets", 'Did you mean "kubernetes"?'],
  ["plan --device gfx942 a=25%", "Name the"],
  ["plan --device mi3000x a=25%", 'Did you mean "mi300x"?'],
  ["plan --device mi300x --gpus 0 a=25%", "--gpus"],
  ["plan missing.yaml", "missing.yaml"],
])("%s is bad usage", async (line, reason) => {
  const run = await coremask(line);
  expect([run.status, run.stdout]).toEqual([2, line.endsWith("env") ? "coremask failed\n" : ""]);
  expect(run.stderr).toContain(reason);
});

test("with --json, bad usage is one JSON document too", async () => {
  expect((await coremask("plan missing.yaml -f json")).json().diagnostics).toHaveLength(1);
  expect((await coremask("plan -d mi210 a=1 -f env --json")).json().diagnostics[0].code).toBe("bad-usage");
  expect((await coremask("plan --json --device nope a=1")).json().diagnostics[0].code).toBe("unknown-device");
  expect((await coremask("plan --json --nope a=1")).json().diagnostics[0].code).toBe("bad-usage");
});

test("NVIDIA's picture names the remainder, even if it looks like a group", async () => {
  expect((await coremask("plan -d h100 a=rest")).stdout).toMatch(/groups 0-14 +remainder\n/);
  const device = { ...findDevice("h100"), units: 128 };
  const file = scratchFile("s.json", JSON.stringify({ device, tenants: [{ name: "a", share: "rest" }] }));
  expect((await coremask(["plan", file])).stdout).toMatch(/groups 0-14 +remainder\n/);
});

test("a share of a device that cannot be divided is not shown as units", async () => {
  expect((await coremask("plan -d adreno-740 a=25%")).stdout).toMatch(/^a +25% +6 /m);
});

test.each([
  ["ascend-910b2 a=25% -f sh", true],
  ["ascend-910b2 a=whole:isDataDump=1 -f env", true],
  ["adreno-740 a=25% -f powershell", true],
  ["h100 a=16:priority=high b=rest -f sh -t a", true],
  ["h100 a=16:priority=high b=rest -f sh -t b", false],
  ["ascend-910b2 a=25% -f streams", false],
  ["ascend-910b2 a=whole -f sh", false],
  ["adreno-740 a=whole -f sh", false],
  ["mi300x a=25% -f sh", false],
])("plan -d %s points to --format streams: %s", async (line, points) => {
  const { status, stderr } = await coremask(`plan -d ${line}`);
  expect([status, /not-in-variables.*--format\s+streams/s.test(stderr)]).toEqual([0, points]);
});

test("an MPS percentage for a shell comes with the note that it needs the daemon", async () => {
  expect((await coremask("plan -d h100 a=16 -f sh")).stderr).toContain("needs-mps");
  expect((await coremask("plan -d h100 a=16 -f streams")).stderr).toBe("");
});
