// Records of what programs outside the project rely on. A line that goes or changes breaks them; a new one does not.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { REAL_PATH } from "../profile/support.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";
import { apiSections } from "./declarations.ts";

const fenced = (language, parts) => `\`\`\`${language}\n${parts.join("\n\n").trimEnd()}\n\`\`\``;

/** A page's introduction is written by hand, and all from its first section on is made here. */
async function expectSections(page, sections) {
  const [introduction] = readFileSync(fromRoot(page), "utf8").split(/^## /m);
  const body = sections.map(([title, text]) => `## ${title}\n\n${text}\n`).join("\n");
  await expect(introduction + body).toMatchFileSnapshot(fromRoot(page));
}

test("the API is as recorded, and each function and class says what it does", async () => {
  const { sections, unexported } = apiSections();
  expect(sections.flatMap(({ values }) => values).filter((text) => !text.includes("/**"))).toEqual([]);
  await expectSections(
    "docs/reference/api.md",
    sections.map(({ title, values }) => [title, fenced("ts", values)]),
  );
  await expectSections("docs/reference/api-types.md", [
    ...sections.map(({ title, types }) => [title, fenced("ts", types)]),
    ["Used by those, but not exported", fenced("ts", unexported)],
  ]);
});

test("the command's help is as recorded", async () => {
  const { stdout } = await coremask("--help");
  const verbs = Array.from(stdout.matchAll(/^ {2}([a-z-]+) \[options\]/gm), ([, verb]) => verb);
  const sections = [["coremask", fenced("text", [stdout])]];
  for (const verb of verbs)
    sections.push([verb, fenced("text", [(await coremask([verb, "--help"])).stdout])]);
  await expectSections("docs/reference/command.md", sections);
});

function* fieldsOf(value, path = "") {
  if (Array.isArray(value)) for (const item of value) yield* fieldsOf(item, `${path}[]`);
  else if (typeof value !== "object" || value === null)
    yield `${path}: ${value === null ? null : typeof value}`;
  else for (const [key, member] of Object.entries(value)) yield* fieldsOf(member, `${path}.${key}`);
}

test("the fields of each verb's JSON are as recorded", async () => {
  const ledger = `--state-dir ${scratchFolder()}`;
  const examples = ["shared-card", "noisy-neighbour", "ascend-barriers", "adreno-hints"].map(
    (name) => `examples/${name}.yaml`,
  );
  const commands = {
    explain: [
      "--device mi300x HSA_CU_MASK=0:0-3",
      "--device h100 CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=25",
      "--device ascend-310p3 blockDim=100 schemMode=1",
      "--device adreno-740 perfHint=low",
      "--device h100 test/fixtures/settings/hami-cores.yaml",
    ],
    calc: ["--device mi300x 0-31"],
    plan: [...examples, "--device mi300x a=200 b=200"],
    simulate: [...examples, `${examples[1]} --compare`, `${examples[0]} --sweep chat`],
    import: [REAL_PATH],
    run: [`--device mi300x --share 25% --dry-run ${ledger}`],
    acquire: [`--device mi300x --name chat --share 25% ${ledger}`],
    apply: [`--device mi300x embed=32 ${ledger}`, `--device mi300x embed=64 ${ledger}`],
    ps: [`--device mi300x ${ledger}`],
    release: [`chat ${ledger}`],
    verify: ["--device h100 --backend simulated chat=16"],
    devices: ["--catalogue"],
  };
  const lines = [];
  for (const [verb, variants] of Object.entries(commands)) {
    const fields = [];
    for (const args of variants) {
      const { status, json } = await coremask(`${verb} ${args} --json`);
      expect(status, `${verb} ${args}`).not.toBe(2);
      fields.push(...fieldsOf(json()));
    }
    // Which findings a run has is no part of its shape. The API's record has their members.
    const shape = fields.map((field) => field.replace(/diagnostics\[\].*/, "diagnostics[]"));
    lines.push(...[...new Set(shape)].sort().map((field) => `${verb} ${field}\n`));
  }
  await expect(lines.join("")).toMatchFileSnapshot("json-fields.txt");
});
