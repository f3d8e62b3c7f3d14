import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { expect, test } from "vitest";
import { addImport } from "../../src/cli/commands/import.ts";
import { Terminal } from "../../src/cli/io.ts";
import { simulate } from "../../src/index.ts";
import { readProfile } from "../../src/input/profile/read.node.ts";
import { readScenarioFile } from "../../src/input/scenario-file.node.ts";
import { fromRoot, scratchFile } from "../support/files.ts";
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

const recorded = (name) => fromRoot(`test/vectors/models/first/${name}.json.gz`);

test("the command prints a ready scenario with its method, and --json the library's result", async () => {
  const args = [REAL_PATH, "--name", "chat", "--gpu", "0", "--every", "2ms", "--count", "50"];
  const profile = await readProfile(REAL_PATH, { name: "chat", everyUs: 2000, count: 50 });
  const printed = await runImport(...args);
  expect(profile.tenant.requests).toEqual({ perSecond: 500, arrivals: "periodic", count: 50 });
  expect(scenarioOf(printed)).toEqual({ version: 1, device: "h100", tenants: [profile.tenant] });
  expect(printed.out).toMatch(/^# .*Going by synchronisations/m);
  expect(printed.err).toContain("steps-folded");
  expect(JSON.parse((await runImport(...args, "--json")).out)).toEqual(profile);
});

test("several traces make one scenario, in which those of one name make one tenant", async () => {
  const printed = await runImport(
    `chat=${recorded("embedding.132.graph")}:rate=40:target=30ms`,
    `${recorded("embedding.32.graph")}:units=32`,
    recorded("stream-add.132.graph"),
    recorded("stream-add.132.graph"),
    "--rate",
    "5",
  );
  expect(scenarioOf(printed)).toMatchObject({
    device: "h200",
    tenants: [
      { name: "chat", targetP99Us: 30_000, requests: { perSecond: 40 }, traced: { units: [132, 32] } },
      { name: "stream-add.132.graph", requests: { perSecond: 5 }, traced: { units: [132] } },
      { name: "stream-add.132.graph-2" },
    ],
  });
  expect((await runImport(REAL_PATH, recorded("embedding.132.graph"))).err).toContain("other-card");
});

test.each([
  [[`${REAL_PATH}:unit=32`], "units, rate and target"],
  [[`${REAL_PATH}:units=500`], "from 1 to 132"],
  [[`a=${REAL_PATH}`, `a=${REAL_PATH}`], "both on 132 units"],
  [[REAL_PATH, REAL_PATH, "--name", "a"], "--name is for one model"],
  [[REAL_PATH, `${recorded("bert.32.graph")}:units=32`], "from one card"],
  [[recorded("resnet50.132.graph"), `${recorded("bert.32.graph")}:units=32`], "not of the same step"],
])("%j is refused", async (args, message) => {
  await expect(runImport(...args)).rejects.toThrow(message);
});

test("a scenario file's profile is the imported tenant, under the file's own members", async () => {
  const traces = [
    { path: recorded("embedding.132.eager") },
    { path: recorded("embedding.32.eager"), units: 32 },
  ];
  const own = { name: "chat", units: 16, requests: { perSecond: 5 }, graph: true };
  const file = scratchFile("scenario.json", JSON.stringify({ tenants: [{ ...own, profile: traces }] }));
  const { tenant } = await readProfile(traces, { graph: true });
  expect(readScenarioFile(file).scenario).toEqual({ device: "h200", tenants: [{ ...tenant, ...own }] });
});

test("a profile's path is relative to its file, and its faults are placed there", () => {
  const folder = dirname(traceFile([kernel("a", 1, 7)]));
  const read = (lines) => {
    writeFileSync(join(folder, "scenario.yaml"), `device: h100\ntenants:\n  - name: a\n    ${lines}\n`);
    return readScenarioFile(join(folder, "scenario.yaml")).scenario;
  };
  expect(read("profile: trace.json").tenants[0].kernels).toMatchObject([{ tracedUs: [7] }]);
  expect(() => read("profile: lost.json")).toThrow(/line 4.*There is no file .*lost\.json/is);
  expect(() => read("profile: [{ path: trace.json, unit: 8 }]")).toThrow('Did you mean "units"');
  expect(() => read("profile: trace.json\n    kernels: []")).toThrow("profile and kernels");
});

test("names stay text, in the scenario and in its comments", async () => {
  const names = ["true", "007", 'a", blocks: 9 } #', "x\ndevice: mi300x", "\x1b[2J\x9b\u202e\u{e0041}", "核"];
  const path = traceFile(names.flatMap((name, at) => [kernel(name, 1 + 9 * at, 1)]));
  const printed = await runImport(path, "--name", "no: *x");
  const [tenant] = scenarioOf(printed).tenants;
  expect([tenant.name, ...tenant.kernels.map(({ name }) => name)]).toEqual(["no: *x", ...names]);
  expect((printed.out + printed.err).replaceAll("\n", "")).not.toMatch(/\p{C}/u);
});

test("a GPU outside the catalogue is described, so that the scenario runs", async () => {
  const printed = await runImport(traceFile([kernel("a", 1, 50)], { ...H100, numSms: 16 }));
  expect(printed.err).toContain("unknown-gpu");
  expect(simulate(scenarioOf(printed)).tenants[0]).toMatchObject({ units: 16, p50Us: expect.closeTo(53, 0) });
});

test.each([
  ["--every", "soon"],
  ["--rate", "0"],
  ["--count", "0"],
  ["--stream", "x"],
])("%s %s is bad usage", async (...option) => {
  await expect(runImport(REAL_PATH, ...option)).rejects.toThrow("It must be");
});
