import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { readProcessEnvironment } from "../../src/input/settings/process.node.ts";

const FORBIDDEN_PID = 77;

// File modes do not stop root, so the refusal is staged.
vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  const readFileSync = (path: string, encoding: "utf8") => {
    if (path.endsWith(join("/", "77", "environ")))
      throw Object.assign(new Error("denied"), { code: "EACCES" });
    return fs.readFileSync(path, encoding);
  };
  return { ...fs, readFileSync };
});

const root = mkdtempSync(join(tmpdir(), "coremask-proc-"));
afterAll(() => rmSync(root, { recursive: true }));

function fakeProcess(pid: number, environ: string, state = "S (sleeping)"): number {
  mkdirSync(join(root, String(pid)));
  writeFileSync(join(root, String(pid), "environ"), environ);
  writeFileSync(join(root, String(pid), "status"), `Name:\tserve\nState:\t${state}\n`);
  return pid;
}

test("keeps values whole, and the first of a name", () => {
  const environment = readProcessEnvironment(fakeProcess(1, "A=b=c\n\0junk\0A=2\0__proto__=x\0E=\0"), root);
  expect(Object.entries(environment)).toEqual([
    ["A", "b=c\n"],
    ["__proto__", "x"],
    ["E", ""],
  ]);
});

test("names the reason when there is nothing to read", () => {
  expect(() => readProcessEnvironment(9, root)).toThrow("no process 9");
  expect(() => readProcessEnvironment(fakeProcess(2, ""), root)).toThrow("kernel thread");
  expect(() => readProcessEnvironment(fakeProcess(3, "", "Z (zombie)"), root)).toThrow("zombie");
  expect(() => readProcessEnvironment(fakeProcess(FORBIDDEN_PID, "A=1"), root)).toThrow("may not read");
  expect(() => readProcessEnvironment(1, join(root, "absent"))).toThrow("needs Linux");
  expect(() => readProcessEnvironment(1.5, root)).toThrow("whole number");
});

test.skipIf(process.platform !== "linux")("reads a real process", async () => {
  const script = "console.log(); process.stdin.resume()";
  const child = spawn(process.execPath, ["-e", script], { env: { HSA_CU_MASK: "0:1; 1:2" } });
  try {
    await once(child.stdout, "data");
    expect(readProcessEnvironment(child.pid ?? 0).HSA_CU_MASK).toBe("0:1; 1:2");
  } finally {
    child.kill();
  }
});
