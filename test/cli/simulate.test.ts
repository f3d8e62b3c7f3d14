import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { compare, simulate, sweep } from "../../src/index.ts";
import { readScenarioFile } from "../../src/input/scenario-file.node.ts";
import { coremask } from "../support/cli.ts";
import { filesIn, scratchFile, scratchFolder } from "../support/files.ts";

const scenarioOf = (kernel) => ({
  device: "h100",
  tenants: [
    {
      name: "chat",
      units: 16,
      process: 1,
      kernels: [{ blocks: 16, threads: 256, blockUs: 50, everyUs: 900, arrivals: "poisson", count: 9 }],
    },
    {
      name: "batch",
      share: "rest",
      process: 2,
      kernels: [{ blocks: 500, threads: 1024, blockUs: 1000, count: 4, ...kernel }],
    },
  ],
});
const scenario = scenarioOf({});
const saved = (value = scenario) => scratchFile("scenario.json", JSON.stringify(value, null, 1));
const hasKernels = (path) => readScenarioFile(path).scenario.tenants.some(({ kernels }) => kernels);

test.each(filesIn("examples", ".yaml").filter(hasKernels))("%s simulates without an error", async (path) => {
  const { status, stdout, stderr } = await coremask(["simulate", path, "--verbose"]);
  expect([status, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(/^Tenant .* p99 .*# running.*model-limits/s);
});

test.each(["h100", "ascend-310p3", "adreno-740"])(
  "the example for any vendor simulates on %s",
  async (device) => {
    const result = await coremask(`simulate examples/any-vendor.yaml --json --device ${device}`);
    expect([result.status, result.json().tenants.map(({ launches }) => launches)]).toEqual([0, [200, 20]]);
  },
);

test.each([
  ["", () => simulate(scenario)],
  ["--no-kernels", () => simulate(scenario, { kernels: false })],
  ["--seed 7 --mps true", () => simulate({ ...scenario, seed: 7, mps: true })],
  ["--compare", () => compare(scenario)],
  ["--sweep chat", () => sweep(scenario, "chat")],
])("--json %s equals the library's result", async (options, expected) => {
  const result = await coremask(["simulate", saved(), "--json", ...options.split(" ").filter(Boolean)]);
  expect(result.json()).toEqual(expected());
});

test("--compare has a row for each run, and tells a finding that they share once", async () => {
  const { stdout } = await coremask(["simulate", saved(), "--compare"]);
  expect(stdout).toMatch(/^chat +shared +132 .*\n +prioritised +132 .*\n +partitioned +16 /m);
  expect(stdout.match(/^warning \[.*?\]/gm)).toEqual(["warning [time-sliced]"]);
});

test("--sweep has a row for each size", async () => {
  const { stdout } = await coremask(["simulate", saved(), "--sweep", "chat"]);
  expect(stdout.match(/^ *\d+ .* #+$/gm)).toHaveLength(sweep(scenario, "chat").points.length);
});

test("a missed target exits with 1, and a block that fits nowhere with 2 and its line", async () => {
  const { units: _, ...chat } = scenario.tenants[0];
  const missed = await coremask(["simulate", saved({ ...scenario, tenants: [{ ...chat, targetP99Us: 1 }] })]);
  expect([missed.status, missed.stdout]).toEqual([1, expect.stringContaining("error [target-missed]")]);
  const refused = await coremask(["simulate", saved(scenarioOf({ threads: 4096 }))]);
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringMatching(/block-too-large\] line \d+/)]);
});

describe("--trace", () => {
  test("writes the library's trace, and leaves standard output to the result", async () => {
    const path = join(scratchFolder(), "trace.json");
    const result = await coremask(["simulate", saved(), "--json", "--trace", path]);
    const pieces = [];
    expect(result.json()).toEqual(simulate(scenario, { trace: (text) => pieces.push(text) }));
    expect(readFileSync(path, "utf8")).toBe(pieces.join(""));
  });

  test("keeps any name as text", async () => {
    const name = 'a "b" \\ \n}';
    const path = join(scratchFolder(), "trace.json");
    await coremask([
      "simulate",
      saved({ ...scenario, tenants: [{ ...scenario.tenants[0], name }] }),
      "--trace",
      path,
    ]);
    expect(JSON.parse(readFileSync(path, "utf8")).traceEvents.find(({ cat }) => cat === "block").name).toBe(
      name,
    );
  });

  test.each([
    ["standard output", () => ["-"], "needs a file's name"],
    ["the scenario's own file", (path) => [path], "would replace the scenario"],
    ["a missing folder", (path) => [`${path}.d/trace.json`], "folder does not exist"],
    ["a comparison", (path) => [`${path}.trace`, "--compare"], "cannot be used with"],
  ])("refuses %s", async (_, argumentsFor, words) => {
    const path = saved();
    const { status, stderr } = await coremask(["simulate", path, "--trace", ...argumentsFor(path)]);
    expect([status, stderr]).toEqual([2, expect.stringContaining(words)]);
    expect(readdirSync(dirname(path))).toEqual(["scenario.json"]);
  });
});

describe("a long run", () => {
  const long = () => saved(scenarioOf({ count: 1_900_000 }));

  test("cancelled, exits with 130 and keeps the trace that was there", async () => {
    const path = scratchFile("trace.json", "earlier");
    const onInterrupt = (listener) => {
      listener();
      return () => {};
    };
    const { status, stdout, stderr } = await coremask(["simulate", long(), "--trace", path], { onInterrupt });
    expect([status, stdout, stderr]).toEqual([130, "", expect.stringContaining("Cancelled")]);
    expect([readdirSync(dirname(path)), readFileSync(path, "utf8")]).toEqual([["trace.json"], "earlier"]);
  });

  test("shows its progress on a terminal, and clears it", async () => {
    const written = [];
    let interrupt = () => {};
    await coremask(["simulate", long()], {
      showsProgress: true,
      onInterrupt(listener) {
        interrupt = listener;
        return () => {};
      },
      err(text) {
        written.push(text);
        interrupt();
      },
    });
    expect(written.slice(0, 2)).toEqual([expect.stringMatching(/Simulating: \d+%/), "\r\u001b[K"]);
  });
});

test("an exported percentage that gives more than the slice is reported", async () => {
  const { stderr } = await coremask("plan --device h100 --granularity fine a=2 b=2 c=rest -f sh");
  expect(stderr.replace(/\s+/g, " ")).toContain('each of "a" and "b" use 8 SMs here, not 2');
});
