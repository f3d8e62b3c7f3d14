import { Command } from "commander";
import { expect, test } from "vitest";
import { addImport } from "../../src/cli/commands/import.ts";
import { Terminal } from "../../src/cli/io.ts";
import { readProfile } from "../../src/profile/read.node.ts";
import { readScenarioFile } from "../../src/profile/scenario.node.ts";
import { scratchFile } from "../support/files.ts";
import { H100, kernel, REAL_PATH } from "./support.ts";

async function runImport(...args) {
  const printed = { out: "", err: "" };
  const into = (stream) => (text) => {
    printed[stream] += text;
  };
  const io = { env: {}, columns: 100, isTerminal: false, out: into("out"), err: into("err") };
  const program = new Command().exitOverride().configureOutput({ writeErr: io.err });
  addImport(program, new Terminal(io));
  await program.parseAsync(["import", ...args], { from: "user" });
  return printed;
}

const scenarioOf = ({ out }) => readScenarioFile(scratchFile("scenario.yaml", out)).scenario;
const traceFile = (traceEvents, device = H100) =>
  scratchFile("trace.json", JSON.stringify({ deviceProperties: [device], traceEvents }));

test("the command prints a ready scenario with its method, and --json the library's result", async () => {
  const args = [REAL_PATH, "--name", "chat", "--gpu", "0", "--every", "2000", "--count", "50"];
  const profile = await readProfile(REAL_PATH, { name: "chat", everyUs: 2000, count: 50 });
  const printed = await runImport(...args);
  expect(scenarioOf(printed)).toEqual({ version: 1, device: "h100", tenants: [profile.tenant] });
  expect(printed.out).toMatch(/^# .*duration \/ waves/m);
  expect(printed.err).toContain("copies-left-out");
  expect(JSON.parse((await runImport(...args, "--json")).out)).toEqual(profile);
});

test("names stay text, in the scenario and in its comments", async () => {
  const names = ["true", "007", 'a", blocks: 9 } #', "x\ndevice: mi300x", "\x1b[2J\x9b\u202e\u{e0041}", "核"];
  const path = traceFile(
    names.flatMap((name, at) => [kernel(name, 1 + 9 * at, 1), kernel(names[at + 2], 5, 1, { grid: null })]),
  );
  const printed = await runImport(path, "--name", "no: *x");
  const [tenant] = scenarioOf(printed).tenants;
  expect([tenant.name, ...tenant.kernels.map(({ name }) => name)]).toEqual(["no: *x", ...names]);
  expect((printed.out + printed.err).replaceAll("\n", "")).not.toMatch(/\p{C}/u);
});

test("a GPU outside the catalogue leaves the device to be filled in", async () => {
  const { out, err } = await runImport(traceFile([kernel("a", 1, 1)], { ...H100, numSms: 16 }));
  expect([out, err]).toEqual([
    expect.stringContaining("device: null #"),
    expect.stringContaining("unknown-gpu"),
  ]);
});

test.each([
  ["--every", "5ms"],
  ["--count", "0"],
  ["--stream", "x"],
])("%s %s is bad usage", async (...option) => {
  await expect(runImport(REAL_PATH, ...option)).rejects.toThrow("It must be");
});
