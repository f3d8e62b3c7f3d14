import { expect, test } from "vitest";
import { explain } from "../../src/verbs/explain/explain.ts";
import { coremask } from "../support/cli.ts";

const onMi300x = (settings) => explain({ device: "mi300x", gpus: 2, settings });
const summary = ({ diagnostics }) => diagnostics.map(({ code, line }) => `${line} ${code}`);

const THREE =
  "HSA_CU_MASK=0:0-31 python a.py &\nHSA_CU_MASK=0:0-3 python b.py &\nHSA_CU_MASK=0:32-63 python c.py &\nwait";

test.each([
  [THREE, ["3 several-commands", "2 unrestricted-die"]],
  [
    "export HSA_CU_MASK=0:0-3\npython a.py &\nexport HSA_CU_MASK=0:32-63\n./b",
    ["4 several-commands", "1 unrestricted-die"],
  ],
  [
    "(export HSA_CU_MASK=0:0-3 ROCR_VISIBLE_DEVICES=1; ./a) &\n(\n  export HSA_CU_MASK=0:32-63\n  ./b\n) &",
    ["4 several-commands", "1 unrestricted-die"],
  ],
  [
    "docker run -e HSA_CU_MASK=0:0-37 a\ndocker run -e HSA_CU_MASK=0:32-63 b",
    ["2 several-commands", "1 wasted-cus"],
  ],
  [
    "services:\n  a:\n    environment:\n      - HSA_CU_MASK=0:0-3\n      - ROCR_VISIBLE_DEVICES=1\n  b:\n    environment:\n      HSA_CU_MASK: 0:32-63",
    ["7 several-commands", "4 unrestricted-die"],
  ],
  [
    "- name: a\n  env:\n  - name: HSA_CU_MASK\n    value: 0:0-3\n- name: b\n  env:\n  - name: HSA_CU_MASK\n    value: 0:32-63",
    ["6 several-commands", "4 unrestricted-die"],
  ],
  ["HSA_CU_MASK=0:$N ./a\nHSA_CU_MASK=0:32-63 ./b", ["1 unexpanded-expression", "2 several-commands"]],
  ["export HSA_CU_MASK=0:0-3\nHSA_CU_MASK=0:32-63 ./a", []],
  ["export HSA_CU_MASK=0:32-63\n./a\n./b\nunset HSA_CU_MASK", []],
  ["HSA_CU_MASK=0:32-63 ./a\npython plot.py", []],
])("describes the last command of %j, and checks them all", (text, findings) => {
  for (const variant of [text, `\ufeff${text}\n`.replaceAll("\n", "\r\n")]) {
    const result = onMi300x(variant);
    expect(result.settings).toEqual({ HSA_CU_MASK: "0:32-63" });
    expect(summary(result)).toEqual(findings);
    expect(result.diagnostics.filter(({ span }) => span)).toEqual([]);
  }
});

test("a prefix does not leak into the next command, and an export does", () => {
  const script = "ROCR_VISIBLE_DEVICES=1 python a.py\nHSA_CU_MASK=1:0-31 python b.py";
  expect(summary(onMi300x(script))).toEqual(["2 several-commands"]);
  expect(summary(onMi300x(`export ${script.replace(" python a.py", "")}`))).toEqual([
    "undefined gpu-out-of-range",
  ]);
});

test("a fault that commands share is listed once", () => {
  const script = "export HSA_CU_MASK=0:0-3\nHIP_VISIBLE_DEVICES=0 ./a\nHIP_VISIBLE_DEVICES=0,1 ./b";
  expect(summary(onMi300x(script))).toEqual(["3 several-commands", "1 unrestricted-die"]);
});

test("the command exits 1 for an earlier command's error, and gives its value and fix", async () => {
  const { status, stdout } = await coremask(["explain", "-d", "mi300x", THREE]);
  expect(status).toBe(1);
  expect(stdout).toMatch(/line 2, GPU 0\n.*HSA_CU_MASK="0:0-3"[\s\S]*Fix: export HSA_CU_MASK='0:0-7'/);
});

test.each([
  ["#!/bin/sh\n@", true],
  ["@\npython a.py", true],
  ["@; ./a", true],
  ["$ @\n$ ./a", true],
  ["set -a\nset +a\n@\n./a", true],
  ["@", false],
  ["@\nCMD=python /app/serve.py --port 80\nmy other settings", false],
  ["#!/bin/sh\n@\nexport HSA_CU_MASK\n./a", false],
  ["#!/bin/sh\nset -ea\n@\n./a", false],
  ["set -o allexport\n@\n./a", false],
  ["$ cat job.env\n@\n$ ./a", false],
  ["#!/bin/sh\ncat >job.env <<EOF\n@\nEOF\ndocker run --env-file job.env a", false],
  ["environment:\n  - @\ncommand: python a.py", false],
])("in %j, the assignment lacks an export: %s", (text, lacks) => {
  const { diagnostics, settings } = onMi300x(text.replace("@", "HSA_CU_MASK=0:0-31"));
  expect(settings).toEqual({ HSA_CU_MASK: "0:0-31" });
  expect(diagnostics.map(({ severity, code }) => `${severity} ${code}`)).toEqual(
    lacks ? ["warning not-exported"] : [],
  );
});
