import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { limits } from "../../src/base/limits.ts";
import {
  type PastedSettings,
  readArguments,
  readEnvironment,
  readSettingsText,
} from "../../src/input/settings/read.ts";
import { findingsOf, valuesOf } from "../../src/verbs/explain/processes.ts";

const KNOWN = [
  "HSA_CU_MASK",
  "ROC_GLOBAL_CU_MASK",
  "ROCR_VISIBLE_DEVICES",
  "HIP_VISIBLE_DEVICES",
  "blockDim",
];
const VOCABULARY = { known: KNOWN };

/** The main program's values, and the readers' own findings. */
function fromText(text: string): PastedSettings {
  const { values, diagnostics, read } = readSettingsText(text, VOCABULARY);
  if (read === undefined) return { values, diagnostics };
  const outcome = (launch) => ({
    request: { settings: valuesOf(launch, {}).values },
    explanation: { gpus: [], diagnostics: [] },
    unknown: [],
  });
  const found = findingsOf(read, {}, outcome, { unit: "CU", explainer: {} });
  return { values: valuesOf(read.main, {}).values, diagnostics: [...diagnostics, ...found] };
}
const fromArguments = (...args: string[]) => readArguments(args, VOCABULARY);
const summary = ({ diagnostics }: PastedSettings) =>
  diagnostics.map(({ severity, code }) => `${severity} ${code}`);
const clean = (values: Record<string, string>) => ({ values, diagnostics: [] });

describe("arguments", () => {
  test.each([
    "0,2-4,7:0-15,32-47; 3-9:0x337F",
    "0:1 2",
    "0:1,,2",
    "",
    " 0:1 ",
    "0:1;",
    ";0:1",
    "0:1;;1:2",
    "0:0xff ff",
    "0: all",
    "0:1;junk",
    "0:0 to 7",
    '0:"1"',
    '"0:1',
    "0:1 # note",
    "0:1\\",
    "0:1\n2",
    "0:1\t2\r",
    "0, GPU-abc123",
    "0:1|2",
    "0:0–7",
    "0=1",
  ])("keeps the value %j verbatim", (value) => {
    expect(fromArguments(`HSA_CU_MASK=${value}`)).toEqual(clean({ HSA_CU_MASK: value }));
  });

  test("keeps any text in the alphabet of masks verbatim", () => {
    const value = fc.string({ unit: fc.constantFrom(..."0123456789:;,-+ \t", "0xF") });
    fc.assert(
      fc.property(value, (text) => {
        expect(fromArguments(`HSA_CU_MASK=${text}`)).toEqual(clean({ HSA_CU_MASK: text }));
      }),
      { numRuns: 2000 },
    );
  });

  test.each([
    [["HSA_CU_MASK='0:0-7;1:0-7'"]],
    [["export", "HSA_CU_MASK=0:0-7;1:0-7"]],
    [['export HSA_CU_MASK="0:0-7;1:0-7"']],
    [['HSA_CU_MASK="0:0-7;1:0-7" python serve.py']],
    [["$env:HSA_CU_MASK = '0:0-7;1:0-7'"]],
    [["Environment=HSA_CU_MASK=0:0-7;1:0-7"]],
  ])("unquotes %j", (args) => {
    expect(fromArguments(...args)).toEqual(clean({ HSA_CU_MASK: "0:0-7;1:0-7" }));
  });

  test.each([" ", "\n", "; ", " && export "])("finds a second assignment after %j", (separator) => {
    expect(fromArguments(`HSA_CU_MASK=0:0-7${separator}blockDim=8`)).toEqual(
      clean({ HSA_CU_MASK: "0:0-7", blockDim: "8" }),
    );
  });

  test("warns of other variables, whatever their names", () => {
    const result = fromArguments("OMP_NUM_THREADS=4", "__proto__=1", "constructor=2");
    expect(result.values).toEqual({});
    expect(summary(result)).toEqual(Array(3).fill("warning unrelated-setting"));
    expect(Object.entries(readArguments(["__proto__=1"], { known: ["__proto__"] }).values)).toEqual([
      ["__proto__", "1"],
    ]);
  });

  test.each(["0:0-3", "", "export", "HSA_CU_MASK", "HSA_CU_MASK 0:1", "=1"])("refuses %j", (argument) => {
    expect(() => fromArguments(argument)).toThrow(expect.objectContaining({ code: "not-an-assignment" }));
  });

  test("shows how to write a bare value", () => {
    expect(() => fromArguments("0:0-3")).toThrow("'HSA_CU_MASK=0:0-3'");
  });

  test("counts the limit in bytes", () => {
    const longest = "0".repeat(limits.variableBytes);
    expect(fromArguments(`HSA_CU_MASK=${longest}`).values.HSA_CU_MASK).toBe(longest);
    expect(() => fromArguments(`HSA_CU_MASK=é${longest.slice(1)}`)).toThrow(/bytes in HSA_CU_MASK: 131073/);
  });
});

describe("text", () => {
  const VALUE = "0:0-7;1:8";
  const forms = [
    "HSA_CU_MASK=@",
    "HSA_CU_MASK=@  # why",
    "HSA_CU_MASK='@' python serve.py",
    "export HSA_CU_MASK='@' # HSA_CU_MASK is per GPU",
    'export A=1 HSA_CU_MASK="@"; ./run',
    'export "HSA_CU_MASK=@"',
    "export HSA_CU_MASK=0:0-7\\;1:8",
    "HSA_CU_MASK='@'; export HSA_CU_MASK",
    "export HSA_CU_MASK='@'\necho $HSA_CU_MASK",
    'declare -x HSA_CU_MASK="@"',
    "env -i A=b HSA_CU_MASK='@' cmd",
    "sudo -E HSA_CU_MASK='@' cmd",
    "srun -n1 /usr/bin/env HSA_CU_MASK='@' cmd",
    "cd /srv && HSA_CU_MASK='@' ./run 2>&1 | tee log",
    "( export HSA_CU_MASK='@'; ./run )",
    "(export HSA_CU_MASK='@'; ./run) &",
    "srun --export='ALL,A=b,HSA_CU_MASK=@,B' ./run",
    "#!/bin/sh\n#SBATCH --export 'HSA_CU_MASK=@'\nsrun ./run",
    'env:\n- value: "@"\n  name: HSA_CU_MASK\n- value: b\n  name: A',
    'os.environ["HSA_CU_MASK"] = f"@"; main()',
    "setenv HSA_CU_MASK '@'",
    "set -gx HSA_CU_MASK '@'",
    'setx HSA_CU_MASK "@"',
    "set -euo pipefail\nHSA_CU_MASK=@",
    "mpirun -x HSA_CU_MASK='@' a.out",
    '$env:HSA_CU_MASK = "@"',
    "$Env:A='b'; $env:HSA_CU_MASK='@'; .\\run.exe",
    "$env:HSA_CU_MASK = “@”",
    "set HSA_CU_MASK=@",
    'SET "HSA_CU_MASK=@" && run.exe',
    "ENV HSA_CU_MASK=@",
    "ENV HSA_CU_MASK @",
    'ENV A=1 \\\n    HSA_CU_MASK="@"',
    "docker run --rm \\\n  -e HSA_CU_MASK='@' \\\n  image",
    "docker run --env='HSA_CU_MASK=@' 1234.dkr.ecr/image",
    "[Service]\nEnvironment=HSA_CU_MASK=@",
    'Environment="A=b c" "HSA_CU_MASK=@"',
    "environment:\n  - HSA_CU_MASK=@",
    'environment:\n  - "HSA_CU_MASK=@"',
    "environment:\n  HSA_CU_MASK: @",
    "HSA_CU_MASK: '@' # why",
    'env:\n- name: HSA_CU_MASK\n  value: "@"',
    '{\n  "HSA_CU_MASK": "@",\n  "A": "b"\n}',
    'os.environ["HSA_CU_MASK"] = "@"',
    "run: HSA_CU_MASK='@' make",
    "$ export HSA_CU_MASK='@'",
    "(venv) me#host:~/src$ export HSA_CU_MASK='@'",
    "root#node1:/# export HSA_CU_MASK='@'",
    "[me#host ~]$ HSA_CU_MASK='@' ./a",
    "➜  ~ export HSA_CU_MASK='@'",
    "(venv) ➜  src git:(main) ✗ HSA_CU_MASK='@' ./a",
    "➜ HSA_CU_MASK='@' ./a",
    '>>> os.environ["HSA_CU_MASK"] = "@"',
    'In [12]: os.environ["HSA_CU_MASK"] = "@"',
    "PS C:\\> $env:HSA_CU_MASK='@'",
    "C:\\Users\\me>set HSA_CU_MASK=@",
    "```sh\nexport HSA_CU_MASK='@'\n```",
    "`HSA_CU_MASK=@`",
    "Bob's HSA_CU_MASK settings\n\nHSA_CU_MASK=@\nNOTE=it's",
    "# HSA_CU_MASK=0:1\nHSA_CU_MASK=@",
    "DIR=C:\\models\\\nHSA_CU_MASK=@",
    "AMD_VISIBLE_DEVICES=all\nTPU_VISIBLE_DEVICES=0\nHSA_XNACK=1\nPATH=$PATH:/opt\nHSA_CU_MASK=@",
  ].map((form) => form.replace("@", VALUE).replace(/(me|root)#/, "$1@"));

  test.each(forms)("reads %j however it is saved", (form) => {
    const variants = [
      form,
      `\ufeff${form}\n`,
      `${form}\n`.replaceAll("\n", "\r\n"),
      `Settings\n\n${form}\n\n`,
      `${form}\n`.replaceAll("\n", "  \n"),
    ];
    for (const variant of variants) expect(fromText(variant), variant).toEqual(clean({ HSA_CU_MASK: VALUE }));
  });

  test.each([
    ["export HSA_CU_MASK=0:0-7;1:0-7", "0:0-7", "0:0-7;1:0-7"],
    ["export HSA_CU_MASK=0:0-7; 3-9:0x337F; ./run", "0:0-7", "0:0-7; 3-9:0x337F"],
    ["export HSA_CU_MASK=0:0-7, 16-23", "0:0-7,", "0:0-7, 16-23"],
    ["HSA_CU_MASK=0:0-7;1:0-7 python serve.py", "0:0-7", "0:0-7;1:0-7"],
    ["$ HSA_CU_MASK=0:0-7;1:0-7", "0:0-7", "0:0-7;1:0-7"],
    ["#!/bin/sh\nHSA_CU_MASK=0:0-7;1:0-7", "0:0-7", "0:0-7;1:0-7"],
    ["docker run -e HSA_CU_MASK=0:0-7;1:0-7 image", "0:0-7", "0:0-7;1:0-7"],
  ])("says where the shell cuts %j", (text, value, fix) => {
    expect(fromText(text)).toMatchObject({
      values: { HSA_CU_MASK: value },
      diagnostics: [{ code: "shell-cuts-value", severity: "error", variable: "HSA_CU_MASK", fix }],
    });
  });

  test.each([
    ["HSA_CU_MASK = 0:1", "0:1", "warning spaces-around-equals"],
    ["HSA_CU_MASK= 0:1", "0:1", "warning spaces-around-equals"],
    ['HSA_CU_MASK= "0:1"', "0:1", "warning spaces-around-equals"],
    ["export HSA_CU_MASK = 0:1", "0:1", "error spaces-around-equals"],
    ["export HSA_CU_MASK= 0:1", "0:1", "error spaces-around-equals"],
    ["export HSA_CU_MASK=“0:1;1:1”", "0:1;1:1", "warning typographic-quotes"],
    ['export HSA_CU_MASK="0:1\nA=b', "0:1", "error unclosed-quote"],
    ['set HSA_CU_MASK="0:1"', '"0:1"', "error quotes-in-value"],
    ["$env:HSA_CU_MASK = 0:1;1:1", "0:1;1:1", "error unquoted-value"],
    ["- value: 0xff\n  name: HSA_CU_MASK", "0xff", "warning unquoted-value"],
    ["srun --export=ALL,HSA_CU_MASK=0:0-7,16-23,A=b x", "0:0-7", "error comma-cuts-value"],
    ["srun --export=ALL,HSA_CU_MASK=0:0-7;1:0-7 x", "0:0-7", "error shell-cuts-value"],
    ['os.environ["HSA_CU_MASK"] = "0:0-31" + ";1:0-3"', undefined, "info value-unknown"],
    ['os.environ["HSA_CU_MASK"] = f"0:0-{n}"', undefined, "info value-unknown"],
    ['os.environ["HSA_CU_MASK"] = mask', undefined, "info value-unknown"],
    ['"HSA_CU_MASK": "0:%d" % n,', undefined, "info value-unknown"],
    ['HSA_CU_MASK="0:1"', "0:1", "info quotes-may-stay"],
    ["environment:\n  - HSA_CU_MASK='0:1'", "'0:1'", "error quotes-in-value"],
    ["HSA_CU_MASK: 0xff", "0xff", "warning unquoted-value"],
    ["HSA_CU_MASK=0:2\nHSA_CU_MASK=0:1", "0:1", "info setting-overridden"],
    ["HSA_CU_MASK=0:1\nunset A HSA_CU_MASK", undefined, "info setting-overridden"],
    ["set HSA_CU_MASK=0:1\nset HSA_CU_MASK=", undefined, "info setting-overridden"],
    ["HSA_CU_MASK=0:1\n$env:HSA_CU_MASK = $null", undefined, "info setting-overridden"],
    ["HSA_CU_MASK=0:1\nHSA_CU_MASK 0:2", "0:1", "warning unreadable-setting"],
    ["HSA_CU_MASK 0:1", undefined, "error unreadable-setting"],
    ["export HSA_CU_MASK 0:1", undefined, "error unreadable-setting"],
    ["python serve.py HSA_CU_MASK=0:1", undefined, "error unreadable-setting"],
    ['A="x\nHSA_CU_MASK=0:1\nB="y"', undefined, "error unreadable-setting"],
    ["docker run -e HSA_CU_MASK image", undefined, "info value-unknown"],
    ["\n", undefined, "warning empty-input"],
    ["# export HSA_CU_MASK=0:1", undefined, "info commented-setting"],
    ["A=1\nHSA_CU_MASK=0:1\n\0", undefined, "warning unreadable-setting"],
  ])("has a word about %j", (text, value, finding) => {
    const result = fromText(text);
    expect([result.values.HSA_CU_MASK, ...summary(result)]).toEqual([value, finding]);
  });

  // biome-ignore lint/suspicious/noTemplateCurlyInString: these are shell expressions.
  test.each(["$X", "${X}", "$(nproc --all)", "$((N * (2 + 1)))", "`cat mask`", "%X%", "{{ cus }}"])(
    "the expression %s is an error in an argument, and unknown in a file",
    (expression) => {
      const value = `0:0-${expression},9`;
      const span = { start: 4, end: 4 + expression.length };
      for (const argument of [`HSA_CU_MASK=${value}`, `export HSA_CU_MASK="${value}"`]) {
        expect(fromArguments(argument)).toMatchObject({
          values: { HSA_CU_MASK: value },
          diagnostics: [{ code: "unexpanded-expression", severity: "error", variable: "HSA_CU_MASK", span }],
        });
      }
      for (const text of [`export HSA_CU_MASK=${value}`, `HSA_CU_MASK="${value}"`, `HSA_CU_MASK=${value}`])
        expect([fromText(text).values, ...summary(fromText(text))], text).toEqual([{}, "info value-unknown"]);
    },
  );

  test.each([
    ["hsa_cu_mask", "HSA_CU_MASK"],
    ["HSA_CU_MAKS", "HSA_CU_MASK"],
    ["HSA-CU-MASK", "HSA_CU_MASK"],
    ["HIP_CU_MASK", "HSA_CU_MASK"],
    ["ROCM_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"],
    ["blockdim", "blockDim"],
  ])("suggests a name for %s", (typed, intended) => {
    expect(fromText(`A=1\r\n\r\nexport ${typed}=0`)).toMatchObject({
      values: {},
      diagnostics: [
        {
          code: "unknown-setting",
          severity: "error",
          line: 3,
          message: expect.stringContaining(`"${intended}"?`),
        },
      ],
    });
  });

  test("takes a NUL-separated environment verbatim, the first of a name winning", () => {
    expect(fromText('A=x\ny\0HSA_CU_MASK="0:1" \0HSA_CU_MASK=0:2\0')).toEqual(
      clean({ HSA_CU_MASK: '"0:1" ' }),
    );
    expect(summary(readEnvironment({ HSA_CUMASK: "0:1", HOME: "/" }, VOCABULARY))).toEqual([
      "error unknown-setting",
    ]);
  });

  test("refuses UTF-16 that was not decoded", () => {
    expect(() => fromText([..."HSA_CU_MASK=0:1"].join("\0"))).toThrow("UTF-16");
  });

  test("never drops a known name without a word", () => {
    const piece = fc.constantFrom(
      ..."=;&|'\"\\`$(){}: \n“",
      "export ",
      "set ",
      "ENV ",
      "$env:",
      "-e ",
      "- ",
      "A",
      "0:1",
      "A=",
    );
    const noise = fc.string({ unit: piece, maxLength: 6 });
    fc.assert(
      fc.property(noise, noise, (before, after) => {
        const { values, diagnostics } = fromText(`${before} HSA_CU_MASK=1${after}`);
        expect(Object.keys(values).length + diagnostics.length).toBeGreaterThan(0);
      }),
      { numRuns: 5000 },
    );
  });
});
