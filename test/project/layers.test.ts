import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { filesIn, fromRoot } from "../support/files.ts";

/** Each may import from itself and from those before it. */
const LAYERS = "base core model driver vendors input engine verbs host worker kubernetes cli studio".split(
  " ",
);

const sources = [...filesIn("src", ".ts"), ...filesIn("src", ".tsx")].map((path) => {
  const text = readFileSync(fromRoot(path), "utf8");
  const imports = [...text.matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, target]) =>
    target.startsWith(".") ? posix.join(posix.dirname(path), target) : target,
  );
  return { path, text, imports };
});
const folderOf = (path) => /^src\/([^/]+)\//.exec(path)?.[1];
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

test("no file or folder imports itself by way of others", () => {
  // An import is an edge between the two entries of the deepest folder that holds both files.
  const edges = new Map();
  for (const { path, imports } of sources) {
    for (const target of imports) {
      const [from, to] = [path.split("/"), target.split("/")];
      const depth = from.findIndex((part, at) => part !== to[at]) + 1;
      const [source, sink] = [from, to].map((parts) => parts.slice(0, depth).join("/"));
      edges.set(source, new Set(edges.get(source)).add(sink));
    }
  }
  const isOnCycle = (start) => {
    const reached = new Set(edges.get(start));
    for (const entry of reached) for (const next of edges.get(entry) ?? []) reached.add(next);
    return reached.has(start);
  };
  expect([...edges.keys()].filter(isOnCycle)).toEqual([]);
});

test("allocation and prediction do not know each other", () => {
  const halfOf = (path) => /^src\/engine\/([^/]+)\//.exec(path)?.[1];
  expect(
    offenders((path, target) => halfOf(path) && halfOf(target) && halfOf(path) !== halfOf(target)),
  ).toEqual([]);
});

test("only the core's host and the vendors' core calls use WASM, and they share only the ABI's constants", () => {
  expect(offenders((_, target) => /^assembly\/(?!abi\/)/.test(target))).toEqual([]);
  const mayCall = (path) => /^src\/(?:index\.ts|core\/|vendors\/\w+\/core\b)/.test(path);
  expect(offenders((path, target) => target === "src/core/instance.ts" && !mayCall(path))).toEqual([]);
});

test("only the registries, the entries and a vendor's own view in the studio know a vendor", () => {
  const vendorOf = (path) => /^src\/vendors\/(\w+)\//.exec(path)?.[1];
  const mayKnow = (path, vendor) =>
    new RegExp(`^src/(?:\\w+\\.ts$|vendors/registry\\b|(?:vendors|studio)/${vendor}/)`).test(path);
  expect(offenders((path, target) => vendorOf(target) && !mayKnow(path, vendorOf(target)))).toEqual([]);
  const names = [...new Set(sources.flatMap(({ path }) => vendorOf(path) ?? []))];
  const naming = names.flatMap((vendor) =>
    sources.filter(({ path, text }) => text.includes(`== "${vendor}"`) && !mayKnow(path, vendor)),
  );
  expect(naming.map(({ path }) => path)).toEqual([]);
});
