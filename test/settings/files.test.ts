// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the files' own expressions.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { applyFixes, explain } from "../../src/index.ts";
import { kindByName } from "../../src/input/settings/kinds.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot } from "../support/files.ts";
import { masks, onMi300x, problems } from "./support.ts";

const fixture = (name) => fromRoot(`test/fixtures/settings/${name}`);
const cases = readFileSync(fixture("cases.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

// The cases and their answers are model-labelled.
test.each(cases)("$file: $right", async ({ file, args, exit, line, reached, says }) => {
  const { status, json } = await coremask(["explain", ...args, "--json", fixture(file)]);
  const found = json().diagnostics.filter(({ severity }) => severity !== "info");
  expect([status, ...found.map((finding) => finding.line)]).toEqual(line === null ? [exit] : [exit, line]);
  for (const finding of found)
    expect(finding).toMatchObject({ file: fixture(file), column: expect.any(Number) });
  expect(json().processes.map(({ gpus }) => gpus[0].reachedUnits)).toEqual(reached);
  const { stdout } = await coremask(["explain", ...args, fixture(file)]);
  expect(stdout).not.toMatch(/Limit +none/);
  if (says) expect(stdout.replace(/\s+/g, " ")).toContain(says);
});

const named = (text) => text.replaceAll("@", "HSA_CU_MASK");
const pod = (container) =>
  `apiVersion: v1\nkind: Pod\nspec:\n  containers:\n    - name: a\n      ${container}\n`;

test.each([
  ["Dockerfile", 'ARG S=0:0-7\nFROM a\nARG S\nENV A=1 \\\n  # why\n  @="${S}"', ["stage 0: 0:0-7"]],
  ["Dockerfile", "ARG S=0:0-7\nFROM a\nENV @=$S", ["stage 0: ?"]],
  ["Dockerfile", "from a as base\nenv @ 0:0-7\nfrom base", ["base: 0:0-7", "stage 1: 0:0-7"]],
  ["Dockerfile", 'FROM a\nCMD ["sh", "-c", "@=0:0-7 ./serve"]', ["stage 0: 0:0-7"]],
  [
    "a.yaml",
    "x-gpu: &gpu\n  environment: { @: 0:0-7 }\nservices:\n  a: { <<: *gpu, image: i }\n  b: { image: i }",
    ["a: 0:0-7", "b: -"],
  ],
  [
    "a.yaml",
    "services:\n  a:\n    environment:\n      - @=${M:-0:0-7}\n  b:\n    environment:\n      @:\n",
    ["a: 0:0-7", "b: ?"],
  ],
  [
    "a.yaml",
    "services:\n  a:\n    devices: [/dev/dri/renderD128]\n    environment: [@=0:0-7]\n  b:\n    devices: [/dev/dri/renderD129]\n    environment: [@=0:0-7]",
    ["a: 0:0-7", "b: 0:0-7"],
  ],
  ["a.yaml", pod("env: [{ name: @, valueFrom: { secretKeyRef: { name: s } } }]"), ["a: ?"]],
  ["a.yaml", pod("env: [{ name: M, value: 0:0-7 }, { name: @, value: $(M) }]"), ["a: 0:0-7"]],
  [
    "a.yaml",
    `${pod("envFrom: [{ configMapRef: { name: c } }]")}---\nkind: ConfigMap\nmetadata: { name: c }\ndata: { @: 0:0-7 }`,
    ["a: 0:0-7"],
  ],
  [
    "a.yaml",
    pod("command: [sh, -c]\n      args:\n        - |\n          export @=0:0-7\n          exec ./a"),
    ["a: 0:0-7"],
  ],
  [
    "ci.yml",
    "env:\n  @: 0:0-7\njobs:\n  t:\n    steps:\n      - { name: one, run: ./a }\n      - name: two\n        env:\n          @: ${{ matrix.m }}\n        run: ./b",
    ["one: 0:0-7", "two: ?"],
  ],
  [
    ".gitlab-ci.yml",
    "variables:\n  M: 0:0-7\ntest:\n  script:\n    - export @=$M\n    - ./a",
    ["test: 0:0-7"],
  ],
  ["a.json", '{ "name": "a", "env": [{ "name": "@", "value": "0:0-7" }] }', ["a: 0:0-7"]],
  ["a.service", '[Service]\nExecStart=/bin/serve\nEnvironment=A=1 \\\n  "@=0:0-7"', ["serve: 0:0-7"]],
  ["a@.service", "[Service]\nEnvironment=@=%i:0-7\nExecStart=-/bin/serve", ["serve: ?"]],
  ["a.service", "[Service]\nEnvironment=@=0:0-3\nEnvironment=\nExecStart=/bin/serve", ["serve: -"]],
  [".env", "N=7\n@=0:0-${N}", ["environment: 0:0-7"]],
  ["Dockerfile", "FROM a AS b\nARG S=0:0-7\nFROM b\nENV @=$S", ["b: -", "stage 1: 0:0-7"]],
  ["a.yaml", "kind: Secret\ndata:\n  @: MDowLTYz", []],
  ["a.service", "[Service]\nEnvironment=@=0:0-7\nExecStart=/bin/env @=0:8-15 /a", ["a: 0:8-15"]],
  ["a.yaml", "not: [about, cards", []],
  ["a.yaml", "services:\n  a:\n    build: { args: { @: 0:0-7 } }", ["a: -"]],
  [
    "a.yaml",
    "services:\n  a: { profiles: [x], environment: [@=0:0-7] }\n  b: { extends: { service: a } }\n  c: { extends: { file: o, service: a } }",
    ["a: 0:0-7", "b: 0:0-7", "c: -"],
  ],
  [
    "a.yaml",
    "services:\n  a: { environment: [@=0:0-7] }\n  b:\n    depends_on: { a: { condition: service_completed_successfully } }\n    environment: [@=0:0-7]",
    ["a: 0:0-7", "b: 0:0-7"],
  ],
  [
    "a.yaml",
    `services:${["0", "1"].map((id) => `\n  s${id}:\n    environment: [@=0:0-7]\n    deploy: { resources: { reservations: { devices: [{ device_ids: ["${id}"] }] } } }`).join("")}`,
    ["s0: 0:0-7", "s1: 0:0-7"],
  ],
  [
    "a.yaml",
    `${pod("envFrom: [{ prefix: X_, configMapRef: { name: c } }]")}---\nkind: ConfigMap\nmetadata: { name: c }\ndata: { @: 0:0-7 }`,
    ["a: -", "c: 0:0-7"],
  ],
  ["a.yaml", pod('command: [sh, -c, "export @=0:0-7; sleep 9"]'), ["a: 0:0-7"]],
])("the %s %j is sound", (file, text, expected) => {
  for (const variant of [named(text), `\ufeff${named(text)}\n`.replaceAll("\n", "\r\n")])
    expect([masks(onMi300x(variant, file)), problems(onMi300x(variant, file))]).toEqual([expected, []]);
});

test.each([
  ["Dockerfile", "FROM a\nARG S=0:0-3\nENV @=$S", "2 unrestricted-die"],
  ["Dockerfile", "FROM a\nRUN <<EOF\nexport @=0:0-3\n./a\nEOF", "3 unrestricted-die"],
  ["Dockerfile", "FROM a\nCOPY <<EOF /run.sh\nexport @=0:0-3\nEOF", "3 unrestricted-die"],
  ["Dockerfile", "FROM a\nENV @=0:0-7\nCMD sudo ./serve", "2 setting-never-arrives"],
  ["a.service", "[Service]\nEnvironment=@=0:0-7, 8-15", "2 shell-cuts-value"],
  ["Dockerfile", "FROM a\nARG @=0:0-7\nCMD serve", "2 setting-never-arrives"],
  ["Dockerfile", "FROM a\nRUN export @=0:0-7\nCMD serve", "2 setting-never-arrives"],
  ["a.yaml", "kind: ConfigMap\ndata:\n  job.env: |\n    A=1\n    @=0:0-3\n", "5 unrestricted-die"],
  ["a.yaml", 'kind: ConfigMap\ndata:\n  run.sh: "cd /\\nexport @=0:0-3\\n./a"', "3 unrestricted-die"],
  [
    "a.yaml",
    pod(
      "env:\n        - name: @\n        {{- if .Values.small }}\n          value: 0:0-3\n        {{- else }}\n          value: 0:0-63\n        {{- end }}",
    ),
    "9 unrestricted-die",
  ],
  ["a.yaml", "a:\n  extraEnv:\n    - name: @\n      value: 0:0-3\nb:\n  @: 0:0-7", "4 unrestricted-die"],
  ["a.yaml", "services:\n  a:\n    environment:\n      HSA_CU_MAKS: 0:0-7", "4 unknown-setting"],
  ["a.yaml", "services:\n  a:\n    environment: { @: 0:0-7 }\n  b: [", "4 invalid-syntax"],
  ["a.service", "[Service]\nExecStart=/usr/bin/docker run -e @=0:0-3 img", "2 unrestricted-die"],
  [
    "a.service",
    "[Service]\nEnvironment=@=0:0-7\nExecStart=/usr/bin/docker run img",
    "2 setting-never-arrives",
  ],
  ["Dockerfile", "FROM a\nENV @=0:0-3\nRUN ./test\nENV @=0:0-7", "2 unrestricted-die"],
  ["Dockerfile", "FROM a\nARG S=0:0-3\nRUN @=$S ./a", "2 unrestricted-die"],
  ["Dockerfile", `FROM a\nENV S=0:0-3 E='$S'\nRUN sh -c "@=$E ./a"`, "2 unrestricted-die"],
  ["a.service", "[Service]\nExecStart=/a\n[Install]\nEnvironment=@=0:0-7", "4 setting-never-arrives"],
  ["a.yaml", "variables:\n  @:\n    value: 0:0-3\n    description: x", "3 unrestricted-die"],
  [
    "a.yaml",
    "test:\n  parallel:\n    matrix:\n      - @:\n          - 0:0-7\n          - 0:0-3",
    "6 unrestricted-die",
  ],
  ["a.yaml", "- op: add\n  path: /env/-\n  value: { name: @, value: 0:0-3 }", "3 unrestricted-die"],
  ["a.yaml", "Environment:\n  - Name: @\n    Value: 0:0-3", "3 unrestricted-die"],
  ["a.yaml", "envVars:\n  - key: @\n    value: 0:0-3", "3 unrestricted-die"],
])("in the %s %j, it finds %s", (file, text, finding) => {
  expect(problems(onMi300x(named(text), file))).toEqual([finding]);
});

test.each([
  ["mi300x", "ROCR_VISIBLE_DEVICES=4,5 HSA_CU_MASK=1:0-7", 0],
  ["mi300x", "HSA_CU_MASK=7:0-7", 0],
  ["mi300x", "ROCR_VISIBLE_DEVICES=0,1 HIP_VISIBLE_DEVICES=2", 1],
  ["mi300x -g 2", "ROCR_VISIBLE_DEVICES=4,5", 1],
  ["h100", "CUDA_VISIBLE_DEVICES=7,2", 0],
  ["h100", "CUDA_VISIBLE_DEVICES=GPU-8f6a,GPU-1b2c", 0],
  ["h100", "CUDA_VISIBLE_DEVICES=1,1", 1],
  ["ascend-910b3", "ASCEND_RT_VISIBLE_DEVICES=8,15", 0],
])("on %s, %s is an error only if no host would do", async (device, settings, status) => {
  expect((await coremask(`explain -d ${device} ${settings}`)).status).toBe(status);
});

test.each([
  ["echo 'set_active_thread_percentage 5 ' | nvidia-cuda-mps-control\n./a", 132],
  ["echo set_default_active_thread_percentage 50 | sudo nvidia-cuda-mps-control\nsudo ./a", 66],
  ["nvidia-cuda-mps-control <<EOF\nset_active_thread_percentage $PID 25\nEOF\n./a", 32],
  [
    'P=25\nnvidia-cuda-mps-control <<< "set_default_active_thread_percentage $P"\nCUDA_MPS_ACTIVE_THREAD_PERCENTAGE=50 ./a',
    32,
  ],
  [
    "printf 'set_default_active_thread_percentage %d\\n' 50 | nvidia-cuda-mps-control\nCUDA_MPS_ACTIVE_THREAD_PERCENTAGE=25 ./a",
    32,
  ],
  [
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=25 nvidia-cuda-mps-control -d\n./a\necho quit | nvidia-cuda-mps-control",
    32,
  ],
  [
    "echo set_default_active_thread_percentage 25 | nvidia-cuda-mps-control\necho quit | nvidia-cuda-mps-control\n./a",
    132,
  ],
  ["sudo sh -c 'echo set_default_active_thread_percentage 25 | nvidia-cuda-mps-control'\n./a", 32],
])("after %j, a client has %i SMs", (body, sms) => {
  const { processes } = explain({ device: "h100", settings: `#!/bin/sh\n${body}` });
  expect(processes.map(({ gpus }) => gpus[0].reachedUnits)).toEqual([sms]);
});

test.each([
  ["mi300x", "HSA_CU_MASK=0:0-999"],
  ["mi300x", `ROC_GLOBAL_CU_MASK=0x${"f".repeat(90)}z`],
  ["h100", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=150"],
])("on %s, the whole card is no fix for %s", (device, settings) => {
  const { diagnostics } = explain({ device, settings });
  expect(diagnostics.filter(({ severity }) => severity !== "info")).not.toEqual([]);
  expect(diagnostics.filter(({ fix }) => fix)).toEqual([]);
});

test("YAML that is nested too deeply for its parser is refused", () => {
  const text = `${"- ".repeat(20_000)}a\nb: c`;
  expect(() => onMi300x(text, "a.yaml")).toThrow(expect.objectContaining({ code: "limit-exceeded" }));
});

test.each(["gb11", "mi310x", "h300"])("another card is no fix for the name %s", async (name) => {
  expect(await coremask(`explain -d ${name} A=1`)).toMatchObject({
    status: 2,
    stderr: expect.not.stringContaining("Fix"),
  });
});

test("a limit that ExecStartPre sets holds for the service", () => {
  const settings =
    "[Service]\nExecStartPre=/bin/sh -c 'echo set_default_active_thread_percentage 25 | nvidia-cuda-mps-control'\nExecStart=/a";
  expect(explain({ device: "h100", settings }).processes).toMatchObject([{ gpus: [{ reachedUnits: 32 }] }]);
});

test.each([
  ["resources: { limits: { volcano.sh/vgpu-cores: 30 } }", "throttle"],
  ["resources: { limits: { volcano.sh/vgpu-memory: 3000 } }", "memory"],
  ['env: [{ name: CUDA_DEVICE_SM_LIMIT_0, value: "30" }]', "throttle"],
])("HAMi's %s is a limit", (container, kind) => {
  expect(explain({ device: "h100", settings: pod(container) }).limits).toMatchObject([{ kind }]);
});

test.each([
  ["h100", "CUDA_VISIBLE_DEVICES=''"],
  ["h100", 'CUDA_VISIBLE_DEVICES=""'],
  ["mi300x", "HIP_VISIBLE_DEVICES=''"],
  ["mi300x", 'ROCR_VISIBLE_DEVICES=""'],
])("on %s, %s in a Compose list hides every GPU, as it is meant to", (device, item) => {
  const { diagnostics } = explain({ device, settings: `services:\n  a:\n    environment:\n      - ${item}` });
  expect(problems({ diagnostics })).toEqual([]);
  expect(diagnostics).toContainEqual(expect.objectContaining({ code: "no-visible-gpu" }));
});

test("a fix adds no quotes to a YAML value that starts with an option", () => {
  const text = named("options: --rm -e @=0:0-3 --init\n");
  expect(applyFixes(text, onMi300x(text, "a.yaml").diagnostics)).toBe(text.replace("0-3", "0-7"));
});

test.each([
  "a.sh",
  "a.lsf",
  "x/.env.gpu.example",
  "a.dockerfile",
  "Dockerfile.rocm",
  "a.container",
  "a.service.d/x.conf",
  "Dockerfile.md",
  "Dockerfile.dockerignore",
  "a.py",
])("the pre-commit hook and a folder agree on %s", (name) => {
  const [{ files }] = parse(readFileSync(fromRoot(".pre-commit-hooks.yaml"), "utf8"));
  expect(new RegExp(files).test(name)).toBe(kindByName(name, "") !== undefined);
});

test("a container that only sets a daemon's limit is one process", () => {
  const settings = `services:\n  mps:\n    command: sh -c "echo set_default_active_thread_percentage 25 | nvidia-cuda-mps-control"`;
  expect(explain({ device: "h100", settings }).processes).toMatchObject([{ gpus: [{ reachedUnits: 32 }] }]);
});
