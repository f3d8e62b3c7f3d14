import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { fromRoot } from "../support/files.ts";

const read = (path) => readFileSync(fromRoot(path), "utf8");
const rules = read("test/project/vendor-rules.md")
  .split("\n")
  .filter((line) => line.startsWith("|") && !/^\| (?:Rule|---) /.test(line))
  .map((line) => line.slice(2, -2).split(" | "));

/** The first argument of each `test(…)` and `test.each(…)(…)`. */
const titlesIn = (path) =>
  Array.from(read(path).matchAll(/(?:\btest|\))\(\s*(["'`])((?:\\.|(?!\1).)*)\1,/g), ([, , title]) => title);

test("each vendor rule names tests that exist", () => {
  expect(rules.length).toBeGreaterThan(60);
  const missing = rules.flatMap(([rule, , tests]) => {
    const named = [...tests.matchAll(/`(test\/[^`]+)`: "([^"]+)"/g)];
    if (named.length === 0) return [rule];
    return named
      .filter(([, path, words]) => !titlesIn(path).some((title) => title.includes(words)))
      .map(([whole]) => whole);
  });
  expect(missing).toEqual([]);
});

test("each function that a vendor rule names is exported", () => {
  const device = library.simulatedBackend({ device: "h100" }).open();
  const owners = {
    ...library,
    queue: device.createQueue(),
    info: device.info,
    ContextModel: library.opencl.ContextModel.prototype,
  };
  const named = rules.flatMap(([, api]) => [...api.matchAll(/`(\w+)\.(\w+)`/g)]);
  expect(named.length).toBeGreaterThan(40);
  expect(
    named.filter(([, owner, name]) => owners[owner]?.[name] === undefined).map(([whole]) => whole),
  ).toEqual([]);
});
