import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { buildAddon } from "../../src/driver/native/build.node.ts";
import { cudaBackend } from "../../src/node.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";

test.each([
  ["addon.so", "invalid-argument"],
  ["absent/addon.node", "unwritable-file"],
  ["addon.node", "no-cargo"],
])("building to %s with no cargo fails with %s, and leaves nothing", (name, code) => {
  const folder = scratchFolder();
  vi.stubEnv("PATH", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(() => buildAddon(join(folder, name))).toThrow(expect.objectContaining({ code }));
  expect(readdirSync(folder)).toEqual([]);
});

test.each([
  ["absent.node", "There is no native addon at"],
  ["text.node", "could not be loaded"],
  ["text.so", "ends in .node"],
])("the addon %s makes a backend unavailable, with the reason", (name, words) => {
  const folder = scratchFolder();
  for (const file of ["text.node", "text.so"]) writeFileSync(join(folder, file), "This is no library.");
  expect(cudaBackend({ addon: join(folder, name) }).availability()).toEqual({
    available: false,
    reason: expect.stringContaining(words),
  });
});

test("the crate stands alone when it is installed inside a cargo workspace", (context) => {
  context.skip(spawnSync("cargo", ["--version"]).status !== 0, "needs cargo");
  const project = scratchFolder();
  const crate = join(project, "node_modules/coremask/native");
  writeFileSync(join(project, "Cargo.toml"), "[workspace]\n");
  for (const part of ["Cargo.toml", "src", "addon", "preload"])
    cpSync(fromRoot(`native/${part}`), join(crate, part), { recursive: true });
  const { status, stderr } = spawnSync("cargo", ["metadata", "--no-deps", "--format-version=1"], {
    cwd: crate,
    encoding: "utf8",
  });
  expect([status, stderr]).toEqual([0, ""]);
});
