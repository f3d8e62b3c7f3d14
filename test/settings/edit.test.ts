// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the files' own expressions.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { changeSettings, explain } from "../../src/index.ts";
import { coremask } from "../support/cli.ts";
import { scratchFile } from "../support/files.ts";

function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(folder, name, ".."), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: 0o751 });
  }
  return folder;
}

const fill = (form, value) => form.replaceAll("NAME", "HSA_CU_MASK").replace("@", () => value);
const fixAll = (path) => coremask(["explain", "-d", "mi300x", "-g", "2", "--fix", path]);

/** A mask with one slip in it, and the one that was meant. */
const slips = fc
  .tuple(fc.integer({ min: 0, max: 30 }), fc.integer({ min: 0, max: 30 }), fc.nat(4))
  .map(([a, b, kind]) => {
    const [first, second] = [a, b].map((at) => `${8 * at}-${8 * at + 7}`);
    const both = `0:${first};1:${second}`;
    return [
      ["0:0-3", "0:0-7"],
      [first, `0-1:${first}`],
      [both.replace(";", ","), a === b ? `0-1:${first}` : both],
      [`0:0-3;1:${b === 0 ? "8-15" : second}`, `0:0-7;1:${b === 0 ? "8-15" : second}`],
      [`0:${first.replace("-", "..")}`, `0:${first}`],
    ][kind];
  });

/** Writes each form with a slip in it, fixes them all, and gives each file with the value that was meant. */
async function fixed(forms, fileOf, count) {
  const seed = fc.readConfigureGlobal().seed ?? 1;
  const samples = fc.sample(slips, { numRuns: count * forms.length, seed });
  const texts = samples.map(([typed], index) => fill(forms[index % forms.length], typed));
  const folder = folderWith(Object.fromEntries(texts.map((text, index) => [fileOf(index), text])));
  expect((await fixAll(folder)).stdout).toContain("0 errors and 0 warnings");
  return samples.map(([, meant], index) => {
    const path = join(folder, fileOf(index));
    const [before, after] = fill(forms[index % forms.length], "\0").split("\0");
    const text = readFileSync(path, "utf8");
    // A YAML item may have needed quotes around all of it.
    if (!/\[HSA_CU_MASK=$/.test(before))
      expect([text.startsWith(before), text.endsWith(after)], text).toEqual([true, true]);
    return { path, text, meant };
  });
}

const SHOW = "printenv NAME";
const inBash = (text) => execFileSync("bash", ["-ec", text], { encoding: "utf8" }).trimEnd();

test.runIf(process.platform !== "win32")("after --fix, bash reads the value that was meant", async () => {
  const forms = [
    `export NAME=@ # was NAME=0:0-3\n${SHOW}`,
    `export A=1 NAME="@"; ${SHOW}`,
    `export 'NAME=@'\n${SHOW}`,
    `NAME=@ ${SHOW}`,
    `env -i "NAME=@" \\\n ${SHOW}`,
    `M='@'\nif true; then export NAME=$M; fi\n${SHOW}`,
    `for m in "@"; do NAME=$m ${SHOW}; done`,
    `export NAME="\${SLICE:-@}"\n${SHOW}`,
    `bash -c 'export NAME=@; ${SHOW}'`,
    `bash -c "NAME='@' ${SHOW}"`,
    `bash <<EOF\nexport NAME=@\n${SHOW}\nEOF`,
  ];
  for (const { text, meant } of await fixed(forms, (index) => `${index}.sh`, 6))
    expect(inBash(text), text).toBe(meant);
});

const SERVICES = [
  "environment:\n      NAME: @ # why",
  "environment:\r\n      NAME: '@'\r",
  'environment: { A: b, NAME: "@" }',
  "environment:\n      NAME: >-\n        @\n      A: b",
  "environment:\n      - NAME=@",
  'environment: ["NAME=@", A=b]',
].map((form) => `services:\n  a:\n    image: i\n    ${form}\n`);

test("after --fix, a parser of either version of YAML reads the value that was meant", async () => {
  for (const { text, meant } of await fixed(SERVICES, (index) => `${index}.yaml`, 10)) {
    for (const version of ["1.1", "1.2"]) {
      const { environment } = parse(text, { version }).services.a;
      expect(environment.HSA_CU_MASK ?? environment[0].replace("HSA_CU_MASK=", ""), text).toBe(meant);
    }
  }
});

test.runIf(process.platform !== "win32")(
  "after --fix, a script in a YAML string sets the value that was meant",
  async () => {
    const forms = [
      `run: |\n  export NAME=@\n  ${SHOW}\n`,
      `run: "NAME=\\"@\\" ${SHOW}"`,
      `run: 'NAME=@ ${SHOW}'`,
      `run: NAME=@ ${SHOW}`,
    ];
    for (const { text, meant } of await fixed(forms, (index) => `${index}.yaml`, 5))
      expect(inBash(parse(text).run), text).toBe(meant);
  },
);

const compose = join(
  process.env.COREMASK_DEPLOY ?? join(homedir(), ".cache/coremask/deploy"),
  "bin/docker-compose",
);

test("after --fix, docker compose config reads the value that was meant", async ({ skip }) => {
  skip(!existsSync(compose), "Compose is not installed: run .ci/install-deploy.sh");
  const files = await fixed(
    [...SERVICES, "services:\n  a:\n    image: i\n    environment:\n      NAME: ${UNSET_SLICE:-@}\n"],
    (index) => `${index}.yaml`,
    4,
  );
  // One run reads them all, each as a service of its own.
  const options = files.flatMap(({ path, text }, index) => {
    writeFileSync(path, text.replace("  a:", `  s${index}:`));
    return ["-f", path];
  });
  const { services } = JSON.parse(
    execFileSync(compose, ["-p", "p", ...options, "config", "--format", "json"], { encoding: "utf8" }),
  );
  expect(files.map((_, index) => services[`s${index}`].environment.HSA_CU_MASK)).toEqual(
    files.map(({ meant }) => meant),
  );
});

test.each([
  ["UTF-8 with a mark", (text) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
])("--fix keeps %s, the line ends and the mode", async (_, encode) => {
  const text = "# é\r\nHSA_CU_MASK=0:0-3\r\nA=1";
  const path = join(folderWith({ "job.env": encode(text) }), "job.env");
  const { mode } = statSync(path);
  expect(await fixAll(path)).toMatchObject({ status: 0, stdout: expect.stringContaining("job.env:2.") });
  expect([readFileSync(path), statSync(path).mode]).toEqual([encode(text.replace("0-3", "0-7")), mode]);
});

test.each([
  "N=3\nexport HSA_CU_MASK=0:0-$N",
  "export HSA_CU_MASK=0:0-999",
  "srun --export=ALL,HSA_CU_MASK=0:0-7,16-23 ./a",
])("--fix leaves %j alone", async (text) => {
  const path = join(folderWith({ "a.sh": text }), "a.sh");
  expect([(await fixAll(path)).status, readFileSync(path, "utf8")]).toEqual([1, text]);
});

test("a folder's scripts and manifests are checked, whatever else it holds", async () => {
  const folder = folderWith({
    "a/run": "#!/bin/sh\nexport HSA_CU_MASK=0:0-7\nsudo ./a",
    "b,c.yaml": "HSA_CU_MASK: 0:0-7",
    "notes.md": "HSA_CU_MASK=0:0-3",
    "node_modules/x.sh": "export HSA_CU_MASK=0:0-3",
    "empty.env": "",
  });
  const check = (...args) => coremask(["explain", "-d", "mi300x", ...args, folder]);
  expect(await check()).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Checked 3 files: 0 errors and 1 warning."),
  });
  expect((await check("--strict")).status).toBe(1);
  expect((await check("--json")).json().processes.map(({ name }) => name)).toEqual(["a", "environment"]);
  writeFileSync(join(folder, "b,c.yaml"), "HSA_CU_MASK: 0:0-3");
  writeFileSync(join(folder, "binary.sh"), "\0\x01");
  const { status, stdout } = await check("--format", "github");
  expect(status).toBe(1);
  expect(stdout).toMatch(
    /^::error file=.*b%2Cc\.yaml,line=1,col=14,title=coremask unrestricted-die::The mask .* Fix: write 0:0-7 there$/m,
  );
  expect(stdout).toMatch(/^::warning file=.*binary\.sh,title=coremask not-text::/m);
});

const change = (settings, value, process) =>
  changeSettings(
    { device: "mi210", gpus: 2, settings: fill(settings, "@") },
    { HSA_CU_MASK: value },
    process,
  );

test.each([
  ["#!/bin/sh\nexport NAME=0:0-3\nsrun app\n", undefined, "#!/bin/sh\nsrun app\n"],
  ["# mine\nNAME=0:0\nNAME='0:1'\nA=1", undefined, "# mine\nA=1"],
  ["A=1 NAME=0:0 ./app", undefined, "A=1 ./app"],
  ["docker run -e NAME=0:0 image", undefined, "docker run image"],
  ['env:\n  - name: NAME\n    value: "0:0"\n  - name: A\n', undefined, "env:\n  - name: A\n"],
  ["FROM a\nENV NAME=0:0\nCMD b", undefined, "FROM a\nCMD b"],
  ["FROM a\nENV A=1 \\\n    NAME=0:0\nCMD b", undefined, "FROM a\nENV A=1\nCMD b"],
  ["FROM a\nENV A=1 \\\n    NAME=0:0 \\\n  B=2\nCMD b", undefined, "FROM a\nENV A=1 \\\n  B=2\nCMD b"],
  ["#!/bin/sh\nif a; then\n  export NAME=0:0\nfi\n./b", undefined, "#!/bin/sh\nif a; then\n  :\nfi\n./b"],
  ["#!/bin/sh\nif a; then export NAME=0:0; fi\n./b", undefined, "#!/bin/sh\nif a; then :; fi\n./b"],
  ["#!/bin/sh\nexport NAME=0:0 && ./b", undefined, "#!/bin/sh\n: && ./b"],
  ["#!/bin/sh\nexport NAME=0:0 # note\n./b", undefined, "#!/bin/sh\n# note\n./b"],
  [
    'x-env: &env\n  NAME: "0:0"\nservices:\n  a:\n    environment:\n      <<: *env\n',
    undefined,
    "x-env: &env\n  {}\nservices:\n  a:\n    environment:\n      <<: *env\n",
  ],
  ['env:\n- name: NAME\n  value: "0:0"\nimage: a\n', undefined, "env:\n  []\nimage: a\n"],
  ["#!/bin/sh\n#SBATCH -N1\nsrun app", "0:7", "#!/bin/sh\n#SBATCH -N1\nexport NAME=0:7\nsrun app"],
  ["- name: NAME\n  value: '0:0'\n", "0:7", "- name: NAME\n  value: '0:7'\n"],
  ["NAME: 0:0-7\n", "1:15", 'NAME: "1:15"\n'],
  ["environment: [NAME=0:0-7]", "0:1,3", 'environment: ["NAME=0:1,3"]'],
  ["A=1\n", "0:7", "A=1\nNAME=0:7"],
  ["", "0:7", "NAME=0:7"],
  ["NAME=0:7", "0:7;1:7", "NAME=0:7;1:7"],
  ["export NAME=$X\n./a", "0:7;1:7", "export NAME='0:7;1:7'\n./a"],
  ["N=3\nexport NAME=0:0-$N", "0:7", "N=3\nexport NAME=0:7"],
  ["sudo docker run --rm img", "0:7", "sudo docker run --env NAME=0:7 --rm img"],
  ["FROM a\nCMD b", "0:7", "FROM a\nENV NAME=0:7\nCMD b"],
  ["services:\n  a:\n    image: i", "0:7", 'services:\n  a:\n    environment: { NAME: "0:7" }\n    image: i'],
  ["[Service]\nExecStart=/bin/a", "0:7", '[Service]\nEnvironment="NAME=0:7"\nExecStart=/bin/a'],
  ["$env:NAME = 7", "0:7", "$env:NAME = '0:7'"],
])("in %j, a mask of %s leaves the rest, and stands where it acts", (text, value, edited) => {
  expect(change(text, value)).toBe(fill(edited, "@"));
});

test("a change is for one process, and is refused where the text cannot hold it", () => {
  expect(change("NAME=0:0 ./a\n./b\nNAME=0:1 ./c", "0:7", 1)).toBe(
    fill("NAME=0:0 ./a\nNAME=0:7 ./b\nNAME=0:1 ./c", ""),
  );
  expect(() => change("srun --export=NAME=0:0 ./a", "0:1,3")).toThrow(
    expect.objectContaining({ code: "unwritable-setting" }),
  );
});

test("any text can be written in any kind of file, and is read back", () => {
  const forms = [
    "#!/bin/sh\nexport NAME=@",
    '#!/bin/sh\nsh -c "NAME=@ ./a"',
    "FROM a\nENV NAME=@ A=b",
    "[Service]\nEnvironment=NAME=@",
    "env: { NAME: @ }",
    "NAME: '@'",
  ];
  const values = fc.string({ unit: fc.constantFrom(..."01:;,- '\"\\#&|[]*!"), minLength: 1 });
  fc.assert(
    fc.property(fc.constantFrom(...forms), values, (form, value) => {
      expect(
        explain({ device: "mi210", settings: change(fill(form, "0:1"), value) }).settings.HSA_CU_MASK,
      ).toBe(value);
    }),
    { numRuns: 300 },
  );
});

test.each([
  'env:\n  - name: HSA_CU_MASK\n    # why\n    value: "0:0"\n',
  "FROM a\nENV \\\n  HSA_CU_MASK=0:0\nCMD b",
])("a setting is not removed from %j, where more would go with it", (settings) => {
  expect(() => changeSettings({ device: "mi300x", settings }, { HSA_CU_MASK: undefined })).toThrow(/by hand/);
});

test("another vendor's settings fail no check of a mixed repository", async () => {
  const file = scratchFile("nvidia.sh", "export CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=50\n./a\n");
  const check = (...args) => coremask(["explain", "-d", "mi300x", ...args]);
  expect((await check(file)).stdout).toContain("warning [unsupported-setting]");
  expect((await check("--strict", file)).status).toBe(0);
  expect((await check("--strict", join(file, ".."))).stdout).toContain("0 errors and 0 warnings");
});
