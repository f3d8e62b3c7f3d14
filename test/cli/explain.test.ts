import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { explain } from "../../src/verbs/explain/explain.ts";
import { coremask } from "../support/cli.ts";

test.each([
  ["grep", "\x1b[01;31m\x1b[KHSA\x1b[m\x1b[K_CU_MASK=0:0-7\n"],
  ["a prompt", "\x1b]0;me@host\x07\x1b[01;32mme@host\x1b[00m:~$ export HSA_CU_MASK=0:0-7\x1b[0m\r\n"],
])("the colours of %s are removed, and said to be", (_, settings) => {
  expect(explain({ device: "mi210", settings })).toMatchObject({
    gpus: [{ mask: "0xff" }],
    diagnostics: [{ code: "colours-removed" }],
  });
});

test("a report has the figures, a picture, the finding and a fix to paste", async () => {
  const { status, stdout } = await coremask("explain --device radeon-vii HSA_CU_MASK=0:0-9");
  expect(status).toBe(0);
  expect(stdout).toMatchInlineSnapshot(`
    "GPU 0: AMD Radeon VII
      Mask       CUs 0-9
      Reached    10 of 60 CUs
      Effective  8 CUs, against 60 with no mask
      Speed      about 13.3% of unmasked

      engine 0  ##o............
      engine 1  ##o............
      engine 2  ##.............
      engine 3  ##.............
      # effective   o wasted   . off

    Assumptions
      Host    1 GPU, ROCm 6.x on Linux
      Scope   HSA_CU_MASK reaches HIP, OpenCL, HSA and profiled queues; graphics is never masked
      Kernel  large, compute-bound and alone on the GPU

    warning [wasted-cus] GPU 0
      These 10 CUs do the work of 8, which wastes 2 CUs. Work is dealt evenly to the shader engines in
      use, so the one with the fewest CUs sets the pace.
        HSA_CU_MASK=0:0-9
                      ^^^
      Fix: export HSA_CU_MASK='0:0-7'
    "
  `);
});

test("an error gives status 1, and colour adds nothing but colour", async () => {
  const line = "explain --device mi300x HSA_CU_MASK=0:0-3";
  const [plain, coloured] = [await coremask(line), await coremask(line, { isTerminal: true })];
  expect(plain.status).toBe(1);
  expect(plain.stdout.match(/(?<=engine \d.*)!/g)).toHaveLength(152);
  expect(coloured.stdout).not.toBe(plain.stdout);
  expect(stripVTControlCharacters(coloured.stdout)).toBe(plain.stdout);
});

test.each([50, 80, 140])("the report fits in %i columns, even around a long value", async (columns) => {
  const value = `0:${Array.from({ length: 90 }, (_, cu) => cu).join(",")},$BAD,91,92,93,94,95,96,97,98,99;1:0-3`;
  const { stdout } = await coremask(
    ["explain", "-d", "mi300x", "-g", "2", "ROC_GLOBAL_CU_MASK=0xff", `HSA_CU_MASK=${value}`],
    { columns },
  );
  const lines = stdout.split("\n");
  expect(lines.filter((line) => line.length > columns)).toEqual([]);
  const pointer = lines.findIndex((line) => line.includes("^"));
  expect(lines[pointer - 1].slice(lines[pointer].indexOf("^"), lines[pointer].length)).toBe("$BAD");
});

test("identical GPUs share a section", async () => {
  const { stdout } = await coremask("explain -d mi210 -g 8 HSA_CU_MASK=0-2,5:0-7");
  expect(stdout.match(/^GPU.*:/gm)).toEqual(["GPUs 0-2,5:", "GPUs 3-4,6-7:"]);
});

test("--json prints what the library returns", async () => {
  const settings = { HSA_CU_MASK: "0:0-14;1:0-23", ROCR_VISIBLE_DEVICES: "2,0" };
  const printed = await coremask([
    ..."explain --device rx7900xtx --gpus 3 --rocm 5.7 --stream-mask 0x3f --json".split(" "),
    ...Object.entries(settings).map(([name, value]) => `export ${name}="${value}"`),
  ]);
  expect(printed.json()).toStrictEqual(
    explain({ device: "rx7900xtx", gpus: 3, settings, options: { rocm: "5.7", streamMask: "0x3f" } }),
  );
  expect(printed.json().gpus).toMatchObject([
    { physicalIndex: 2, mask: "0xfff", hsaMask: null },
    { physicalIndex: 0, mask: "0xfff", hsaMask: "0xffffff" },
  ]);
});

test("without settings it reads the environment, and with them it does not", async () => {
  const env = { HSA_CU_MASK: "0:0-7", PATH: "/bin" };
  expect((await coremask("explain -d mi210 --json", { env })).json().settings).toEqual({
    HSA_CU_MASK: "0:0-7",
  });
  expect(
    (await coremask("explain -d mi210 --json HIP_VISIBLE_DEVICES=0", { env })).json().gpus[0].mask,
  ).toBeNull();
  expect((await coremask("explain -d mi210 --json")).json().diagnostics).toMatchObject([
    { code: "nothing-set" },
  ]);
});

test("arguments override an env file", async () => {
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [file, text] = [join(folder, "job.env"), "ROCR_VISIBLE_DEVICES=0\nexport HSA_CU_MASK=0:$CUS\n"];
  writeFileSync(file, text);
  const line = ["explain", "-d", "mi210", "--json", file];
  const fromFile = (await coremask(line)).json();
  expect(fromFile.diagnostics).toMatchObject([{ code: "value-unknown", line: 2 }]);
  expect(fromFile).toStrictEqual(explain({ device: "mi210", settings: text, file }));
  expect((await coremask([...line, "HSA_CU_MASK=0:0-7"])).json()).toMatchObject({
    settings: { ROCR_VISIBLE_DEVICES: "0", HSA_CU_MASK: "0:0-7" },
    diagnostics: [],
  });
});

test.runIf(process.platform === "linux")("--pid reads a running process", async () => {
  const child = spawn(process.execPath, ["-e", "console.log(); process.stdin.resume()"], {
    env: { HSA_CU_MASK: "0:0-3" },
  });
  onTestFinished(() => child.kill());
  await once(child.stdout, "data");
  expect((await coremask(`explain -d mi300x --json --pid ${child.pid}`)).json().gpus[0].reachedUnits).toBe(
    156,
  );
});

test("a value cannot drive the terminal", async () => {
  const { stdout } = await coremask(["explain", "-d", "mi210", "HSA_CU_MASK=0:\u001b[2J"]);
  expect(stdout).toContain("\\u001b[2J");
  expect(stdout).not.toContain("\u001b");
});

test.each([
  ["explain -d mi210 0:0-3", /HSA_CU_MASK=0:0-3/],
  ["explain -d mi210 --rocm six", /not a ROCm version/],
  ["explain -d mi210 --pid 1 -", /files or --pid/],
  ["explain -d mi210 no/such.env", /no file/],
])("%s is bad usage", async (line, message) => {
  expect(await coremask(line)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test.each([
  ["ascend-910b2 timeout=2min", "timeout=120"],
  ["ascend-910b2 timeoutUs=5ms", "timeoutUs=5000"],
  ["ascend-910b2 timeout=500ms", undefined],
  ["ascend-910b2 kernelType=vectr", "kernelType=vector"],
  ["ascend-910b2 schemMode=bacth", "schemMode=batch"],
  ["ascend-310p3 engineType=aix", undefined],
  ["ascend-910b2 blockDim=8 barrier=on", "schemMode=1"],
  ["ascend-910b2 -g 4 ASCEND_RT_VISIBLE_DEVICES=0-1", "export ASCEND_RT_VISIBLE_DEVICES='0,1'"],
  ["adreno-740 perfHint=lwo", "perfHint=low"],
  ["adreno-740 perfHint=medium", "perfHint=normal"],
  ["adreno-740 priority=CL_PERF_HINT_LOW_QCOM", "priority=low"],
  ["adreno-740 pointerBytes=32", "pointerBytes=4"],
])("the fix for %s is exported only if it is a variable", async (line, fix) => {
  expect(/Fix: (.*)/.exec((await coremask(`explain -d ${line}`)).stdout)?.[1]).toBe(fix);
});
