import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { fromRoot } from "../support/files.ts";

const read = (path) => readFileSync(fromRoot(path), "utf8");
const manifest = JSON.parse(read("package.json"));
const node = (args, input) =>
  spawnSync(process.execPath, args, { cwd: fromRoot(""), encoding: "utf8", input, env: { NO_COLOR: "1" } });

test("the portable entry imports nothing from outside the package", () => {
  const files = new Set(["dist/index.js"]);
  for (const file of files) {
    for (const [, target] of read(file).matchAll(/^(?:import|export) .*?"([^"]+)";$/gm)) {
      expect(target).toMatch(/^\./);
      files.add(posix.join(posix.dirname(file), target));
    }
  }
  expect(files.size).toBeGreaterThan(1);
});

test("the built command reads a scenario from standard input", () => {
  const run = node([manifest.bin.coremask, "plan", "-", "--json"], read("examples/shared-card.yaml"));
  expect(JSON.parse(run.stdout).tenants.map(({ effectiveUnits }) => effectiveUnits)).toEqual([72, 32, 168]);
});

test("the tour of `npm start` runs", () => {
  const { status, stdout } = node(["scripts/tour.mjs"]);
  expect([status, stdout]).toEqual([0, expect.stringContaining("156")]);
});
