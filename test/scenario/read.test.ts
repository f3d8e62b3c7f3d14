import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { error } from "../../src/base/diagnostic.ts";
import { limits } from "../../src/base/limits.ts";
import { joinPath } from "../../src/base/validate.ts";
import { checkScenario } from "../../src/input/scenario/check.ts";
import { readScenarioText } from "../../src/input/scenario/read.ts";
import { readScenarioFile } from "../../src/input/scenario-file.node.ts";
import { findDevice, saveDevices } from "../../src/vendors/devices.ts";
import { problemsOf } from "./support.ts";

const FROZEN = "test/fixtures/scenarios/version-1.yaml";
const HEAD = "device: mi300x\ntenants:\n";
const folder = mkdtempSync(join(tmpdir(), "coremask-scenario-"));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

test("opens a version 1 scenario", () => {
  const { devices, tenants } = checkScenario(readScenarioFile(FROZEN).scenario);
  const usual = { gpus: 1, memoryBytes: 0, process: "", controls: {}, kernels: [] };
  expect(devices.map(({ name }) => name)).toEqual(Array(4).fill("mi300x"));
  expect(JSON.parse(JSON.stringify(tenants))).toEqual([
    {
      ...usual,
      name: "chat",
      ask: { kind: "units", units: 16 },
      gpu: 0,
      kernels: [{ blocks: 16, threads: 256, blockUs: 50, atUs: 5, everyUs: 1000, count: 200, controls: {} }],
    },
    {
      ...usual,
      name: "llm",
      ask: { kind: "share", fraction: 0.25 },
      gpus: 4,
      memoryBytes: 40 * 2 ** 30,
      process: "server",
    },
    { ...usual, name: "third", ask: { kind: "share", fraction: 1 / 3 }, memoryBytes: 512e6 },
    { ...usual, name: "tenth", ask: { kind: "share", fraction: 0.1 }, memoryBytes: 1e6, process: "2" },
    { ...usual, name: "pinned", ask: { kind: "mask", mask: "0xffff0000ffff" } },
    {
      ...usual,
      name: "control",
      ask: { kind: "target", p99Us: 100 },
      deadlineUs: 100,
      kernels: [{ blocks: 1, threads: 64, blockUs: 0.5, atUs: 0, count: 1, controls: {} }],
    },
    { ...usual, name: "batch", ask: { kind: "rest" } },
    { ...usual, name: "monitor", ask: { kind: "whole" } },
  ]);
});

test("opens a version 1 scenario with a simulation's members and every vendor's controls", () => {
  const { scenario } = readScenarioFile("test/fixtures/scenarios/version-1-simulation.yaml");
  const { seed, controls, tenants } = checkScenario(scenario);
  const usual = { ask: { kind: "whole" }, gpus: 1, memoryBytes: 0, process: "", kernels: [] };
  const once = { atUs: 0, count: 1, controls: {} };
  expect([seed, controls]).toEqual([42, { granularity: "fine", mps: true }]);
  expect(tenants).toEqual([
    {
      ...usual,
      name: "chat",
      ask: { kind: "units", units: 16 },
      deadlineUs: 900,
      controls: { priority: "high" },
      kernels: [
        {
          ...once,
          name: "attention",
          blocks: 16,
          threads: 256,
          sharedBytes: 4096,
          blocksPerUnit: 2,
          blockUs: 50,
          blockJitter: 0.1,
          everyUs: 1000,
          arrivals: "poisson",
          count: 20,
        },
        { ...once, blocks: 1, threads: 32, blockUs: 5, pauseUs: 700, jitterUs: 30, count: 3 },
      ],
    },
    {
      ...usual,
      name: "phone",
      controls: { perfHint: "normal", hintChanges: [{ atUs: 3000, perfHint: "low", finish: true }] },
    },
    {
      ...usual,
      name: "npu",
      controls: { schemMode: 1, kernelType: "mix", timeout: 4 },
      kernels: [
        {
          ...once,
          blocks: 8,
          blockUs: 120,
          controls: {
            barrier: true,
            timeoutUs: "9007199254740993",
            localMemorySize: 1024,
            isBlockTaskPrefetch: 1,
            isDataDump: 1,
          },
        },
      ],
    },
  ]);
});

test("finds the same scenario however it is saved", () => {
  const text = readFileSync(FROZEN, "utf8");
  const { scenario } = readScenarioText(text);
  const variants = [
    `\ufeff${text}`,
    text.replaceAll("\n", "\r\n"),
    text.replaceAll("\n", " \n\n"),
    `---\n${text}---\n`,
    `\`\`\`yaml\n${text}\`\`\`\n`,
    text.replace(/\w+(?=: )/g, "\x1b[36m$&\x1b[0m"),
    JSON.stringify(scenario),
    JSON.stringify(scenario, null, "\t"),
  ];
  for (const variant of variants) expect(readScenarioText(variant).scenario).toEqual(scenario);
});

test("keeps the text of names and hex masks", () => {
  const mask = `0x${"f0".repeat(20)}1`;
  const { scenario } = readScenarioText(
    `${HEAD}- { name: 007, mask: ${mask} }\n- { name: true, process: 1.10 }`,
  );
  expect(scenario.tenants).toEqual([
    { name: "007", mask },
    { name: "true", process: "1.10" },
  ]);
});

test("lets every tenant share one anchor", () => {
  const others = Array.from({ length: 1023 }, (_, index) => `- { <<: *first, name: t${index} }`);
  const text = `${HEAD}- &first { name: a, units: 2 }\n${others.join("\n")}`;
  expect(readScenarioText(text).scenario.tenants.at(-1)).toEqual({ name: "t1022", units: 2 });
});

const bomb = Array.from(
  { length: 12 },
  (_, level) => `k${level + 1}: &k${level + 1} [${Array(9).fill(`*k${level}`)}]`,
);

test.each([
  ["a repeated key", `${HEAD}- name: a\n  name: b`, '"name" is given twice', 4],
  ["a repeated key in JSON", '{"gpus": 1,\n"gpus": 2}', '"gpus" is given twice', 2],
  ["a tab", `${HEAD}\t- name: a`, "a tab", 3],
  ["a no-break space", `${HEAD}\u00a0\u00a0- name: a`, "no-break space", 3],
  ["a no-break space after a key", `gpus:\u00a01\n${HEAD}`, "no-break space", 1],
  ["nesting too deep to parse", `a: ${"[".repeat(20_000)}`, "nested", 1],
  ["nesting on one line", `a: [${"b: ".repeat(20_000)}]`, "nested", 1],
  ["nesting too deep to end", `a:\n${"- ".repeat(20_000)}x\nb: 1`, "nested", 2],
  ["a stray bracket", `${HEAD}]`, "not valid YAML or JSON", 3],
  ["millions of values", `a: [${"1,".repeat(2_000_000)}]`, "limit is 2000000", undefined],
  ["a title", `\nOur cluster\n\n${HEAD}`, "title", 2],
  ["a prompt", '$ cat scenario.json\n{"device": "mi300x"}', "prompt", 1],
  ["a prompt at the end", `${HEAD}- name: a\nme@host:~$ `, "prompt", 4],
  ["no space after a colon", `${HEAD}- name: a\n  units:16\n  gpu: 0`, "space after the colon", 4],
  ["a line out of place", `${HEAD}  - name: a\n   units: 16`, "indentation", 4],
  ["a mask split at its comma", `${HEAD}- { name: a, mask: 0-7,16-23 }`, "comma ends a value", 3],
  ["a decimal comma", `${HEAD}- { name: a, share: 0,5 }`, "comma ends a value", 3],
  ["a comment in JSON", '{"gpus": 1,\n// two\n"seed": 2}', "JSON has no comments", 2],
  ["an open bracket", `${HEAD}- { name: a`, "not valid YAML or JSON", 3],
  ["a template", `${HEAD}- name: {{ name }}`, "template", 3],
  ["two documents", `${HEAD}---\n${HEAD}`, "second YAML document", 3],
  ["a list", "- name: a", "is an object", 1],
  ["an alias bomb", `k0: &k0 x\n${bomb.join("\n")}`, "Too many aliases", 8],
  ["a long alias with no anchor", `a: *${"b".repeat(9000)}`, `"*${"b".repeat(56)}..." has no`, 1],
  ["an alias inside its anchor", "a: &a [*a]", "no complete anchor", 1],
  ["deep nesting", `a: ${"[".repeat(100)}${"]".repeat(100)}`, "nested", 1],
  ["a merge of no object", "<<: 1", "not valid YAML", undefined],
  ["only a comment", "# soon\n\n", "empty", undefined],
  ["too much", "#".repeat(limits.fileBytes + 1), "limit is 16777216", undefined],
])("refuses %s", (_, text, reason, line) => {
  const [problem] = problemsOf(() => readScenarioText(text));
  expect([problem?.message, problem?.line]).toEqual([expect.stringContaining(reason), line]);
});

test("leaves errors their stack traces", () => {
  expect(() => readScenarioText(`${HEAD}]`)).toThrow("not valid YAML");
  expect(new Error().stack).toContain("read.test.ts");
});

test("places each problem of a file", () => {
  const file = saved("bad.yaml", `${HEAD}  - name: a\n    mask: 15\n  - share: 25\n    the colour: red\n`);
  expect(
    problemsOf(() => readScenarioFile(file)).map(({ line, column, code }) => `${line}:${column} ${code}`),
  ).toEqual(["4:11 wrong-type", "5:5 missing-member", "5:12 invalid-share", "6:5 unknown-member"]);
});

test.each([
  ['units: "16"', "Write it without quotes"],
  ["deadlineUs: 5 ms", "in this member's own unit"],
  ["units: 1_000", "without separators"],
  ["process: null", "not null"],
])("says what is wrong with %s", (member, hint) => {
  expect(() => readScenarioFile(saved("s.yaml", `${HEAD}- name: a\n  ${member}`))).toThrow(hint);
});

describe("JSON", () => {
  // A comment makes it YAML, and moves nothing.
  const asYaml = (text: string) => readScenarioText(`${text}\n#`);
  const kernels = Array.from({ length: 4000 }, (_, atUs) => ({ blocks: 1, threads: 64, blockUs: 5, atUs }));
  const long = JSON.stringify({ device: "h100", tenants: [{ name: "a", kernels }] }, null, 1);
  const lastLine = long.split("\n").length;

  test("gives the data and the places that the YAML parser gives", () => {
    const pathsIn = (value: unknown, path: string): string[] => [
      path,
      ...Object.entries(typeof value === "object" && value !== null ? value : {}).flatMap(([key, member]) =>
        pathsIn(member, joinPath(path, Array.isArray(value) ? Number(key) : key)),
      ),
    ];
    const name = fc.constantFrom("name", "process", "tenants", "a b", 'q":', "<<", "é", "");
    const leaf = fc.constantFrom(1, 1.5, true, null, "", "]}:,", '\\"[', "😀");
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        leaf,
        fc.array(tie("value"), { maxLength: 3 }),
        fc.dictionary(name, tie("value"), { maxKeys: 3 }),
      ),
    }));
    const tenants = fc.array(fc.dictionary(name, value, { maxKeys: 3 }), { maxLength: 3 });
    fc.assert(
      fc.property(tenants, value, fc.constantFrom(0, 2, "\t"), (tenants, other, indent) => {
        const text = `\n ${JSON.stringify({ other, tenants }, null, indent)}`;
        const [json, yaml] = [readScenarioText(text), asYaml(text)];
        expect(json.scenario).toEqual(yaml.scenario);
        for (const path of pathsIn(json.scenario, "").flatMap((path) => [
          path,
          joinPath(path, "absent"),
          `${path}[7]`,
        ])) {
          for (const finding of [error("x", "y", { path }), error("unknown-member", "y", { path })])
            expect(json.locate(finding)).toEqual(yaml.locate(finding));
        }
      }),
    );
  });

  test("keeps the text of names", () => {
    const { tenants } = readScenarioText(
      '{"tenants": [{"name": 1e3, "process" : 1.10}, {"name":true}]}',
    ).scenario;
    expect(tenants).toEqual([{ name: "1e3", process: "1.10" }, { name: "true" }]);
  });

  test("needs none of the YAML parser's memory, and still places a problem", () => {
    const text = long.replace('"atUs": 3999', '"atUs": -1');
    const { scenario, locate } = readScenarioText(text, 0);
    expect(problemsOf(() => checkScenario(scenario)).map(locate)).toMatchObject([
      { path: "tenants[0].kernels[3999].atUs", line: lastLine - 5, column: 14 },
    ]);
  });

  test.each([
    ["is cut short", long.slice(0, -2), "cut short", lastLine - 1],
    ["lacks a comma", long.replace(/,(\s*"atUs": 3999)/, "$1"), "comma expected", lastLine - 5],
    ["repeats a member", long.replace('"atUs": 3999', '"blocks": 2'), "given twice", lastLine - 5],
  ])("that is long and %s is refused without the YAML parser", (_, text, reason, line) => {
    expect(problemsOf(() => readScenarioText(text, 0))).toMatchObject([
      { message: expect.stringContaining(reason), line },
    ]);
  });

  test("that is long may still have what YAML allows", () => {
    const text = long.replace('"atUs": 3999', "atUs: 3999, # the last");
    expect(readScenarioText(text).scenario).toEqual(JSON.parse(long));
    for (const end of ["#end", "..."])
      expect(readScenarioText(`{"seed":${" ".repeat(140_000)}1}\n${end}`).scenario).toEqual({ seed: 1 });
  });

  test("that is short and has no end is said to be cut short too", () => {
    expect(problemsOf(() => readScenarioText('{"tenants": [\n{"name": "a"}\n'))).toMatchObject([
      { message: expect.stringContaining("cut short"), line: 2 },
    ]);
  });
});

test("takes a null name for none, and not for text", () => {
  expect(readScenarioText('{"tenants": [{"name": null}]}').scenario.tenants).toEqual([{ name: null }]);
});

test("places a finding that names only its tenant", () => {
  const { locate } = readScenarioText(`${HEAD}- name: a\n- name: b`);
  expect(locate(error("x", "y", { tenant: "b" }))).toMatchObject({ line: 4, column: 3 });
  expect(locate(error("x", "y"))).toEqual(error("x", "y"));
});

test("reads a device file relative to the scenario, but prefers the catalogue to a bare name", () => {
  const devices = [findDevice("mi210"), findDevice("mi210")];
  const naming = (device: string) =>
    readScenarioFile(saved("s.yaml", `tenants: [{ name: a }]\ndevice: ${device}`)).scenario.device;
  for (const name of ["host.json", "host", "mi300x"]) saved(name, saveDevices(devices));
  expect([naming("host.json"), naming("host"), naming("./mi300x"), naming("mi300x")]).toEqual([
    devices,
    devices,
    devices,
    "mi300x",
  ]);
  expect(problemsOf(() => naming("absent.json"))).toMatchObject([
    { code: "file-not-found", path: "device", line: 2, column: 9 },
  ]);
});
