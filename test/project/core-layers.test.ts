import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { filesIn, fromRoot } from "../support/files.ts";

const files = filesIn("assembly", ".ts");
const imports = files.flatMap((path) =>
  [...readFileSync(fromRoot(path), "utf8").matchAll(/(?:from|import) "(\.[^"]+)"/g)].map(([, target]) => [
    path,
    `${posix.join(posix.dirname(path), target)}.ts`,
  ]),
);

/** The edges that lie on a cycle, or on a path between two. */
function cyclic(edges) {
  const [sources, targets] = [0, 1].map((end) => new Set(edges.map((edge) => edge[end])));
  const kept = edges.filter(([from, to]) => targets.has(from) && sources.has(to));
  return kept.length < edges.length ? cyclic(kept) : [...new Set(kept.map((edge) => edge.join(" -> ")))];
}

/** The two files or folders at which the paths part, so that folders at any depth are checked. */
function siblings(edge) {
  const [from, to] = edge.map((path) => path.split("/"));
  const depth = from.findIndex((name, at) => name !== to[at]) + 1;
  return [from, to].map((names) => names.slice(0, depth).join("/"));
}

test("every import in the core is followed to its file", () => {
  expect(imports.length).toBeGreaterThan(files.length);
  expect(imports.filter(([, target]) => !files.includes(target))).toEqual([]);
});

test("no files of the core import each other in a cycle", () => {
  expect(cyclic(imports)).toEqual([]);
});

test("no folders of the core import each other in a cycle", () => {
  expect(cyclic(imports.map(siblings))).toEqual([]);
});

test("a cycle between folders is found where their files form none", () => {
  const edges = [
    ["top/a/one.ts", "top/b/two.ts"],
    ["top/b/three.ts", "top/a/four.ts"],
  ];
  expect(cyclic(edges)).toEqual([]);
  expect(cyclic(edges.map(siblings))).toEqual(["top/a -> top/b", "top/b -> top/a"]);
});
