import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { filesIn, fromRoot } from "../support/files.ts";

/** Each may import from itself and from those before it. */
const LAYERS = [
  "base",
  "settings",
  "core",
  "mask",
  "device",
  "vendors",
  "scenario",
  "explain",
  "calc",
  "plan",
  "profile",
  "backend",
  "verify",
  "launch",
  "worker",
  "cli",
  "studio",
];

const sources = [...filesIn("src", ".ts"), ...filesIn("src", ".tsx")].map((path) => {
  const text = readFileSync(fromRoot(path), "utf8");
  const imports = [...text.matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, target]) =>
    target.startsWith(".") ? posix.join(posix.dirname(path), target) : target,
  );
  return { path, text, imports };
});
// Planning by target simulates, and simulating plans first, so the two folders are one layer.
const folderOf = (path) => /^src\/([^/]+)\//.exec(path)?.[1].replace("simulate", "plan");
const offenders = (isWrong) =>
  sources.flatMap(({ path, imports }) =>
    imports.filter((target) => isWrong(path, target)).map((target) => `${path} -> ${target}`),
  );

test("every folder is a layer, and imports point one way", () => {
  expect(
    sources.map(({ path }) => folderOf(path)).filter((folder) => folder && !LAYERS.includes(folder)),
  ).toEqual([]);
  expect(
    offenders(
      (path, target) => folderOf(path) && LAYERS.indexOf(folderOf(target)) > LAYERS.indexOf(folderOf(path)),
    ),
  ).toEqual([]);
});

test("only the command and files named .node.ts use Node", () => {
  const isNodeOnly = (path) => /^node:|node\.ts$|^src\/cli\//.test(path);
  expect(offenders((path, target) => isNodeOnly(target) && !isNodeOnly(path))).toEqual([]);
});

test("only the core's host touches WASM, and it shares only the ABI's constants", () => {
  expect(offenders((_, target) => /^assembly\/(?!abi\/)/.test(target))).toEqual([]);
  expect(
    offenders(
      (path, target) =>
        target === "src/core/instance.ts" && path !== "src/index.ts" && folderOf(path) !== "core",
    ),
  ).toEqual([]);
});

test("the planner and the command know no vendor by name", () => {
  const isNeutral = (path) => ["scenario", "explain", "plan", "cli"].includes(folderOf(path));
  expect(offenders((path, target) => isNeutral(path) && /^src\/vendors\/[^/]+\//.test(target))).toEqual([]);
});
