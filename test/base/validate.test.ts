import * as v from "valibot";
import { expect, test } from "vitest";
import { InputError } from "../../src/base/errors.ts";
import { findProblems, validate } from "../../src/base/validate.ts";

const kernel = v.strictObject({
  blocks: v.pipe(v.number(), v.integer(), v.minValue(1)),
  mode: v.optional(v.picklist(["batch", "normal"]), "normal"),
  label: v.optional(v.pipe(v.string(), v.maxLength(3, "Too long."))),
});
const schema = v.strictObject({ kernels: v.optional(v.array(v.union([v.string(), kernel]))) });
const problems = (item) =>
  findProblems(schema, { kernels: [item] }, "top").map(({ code, path, message }) => [code, path, message]);

test.each([
  [{}, "missing-member", ".blocks", '"blocks" is required.'],
  [{ block: 1 }, "unknown-member", ".block", 'There is no member "block". Did you mean "blocks"?'],
  [
    { blocks: 1, "x y": 1 },
    "unknown-member",
    '["x y"]',
    'There is no member "x y". Known: blocks, mode and label.',
  ],
  [{ blocks: "1" }, "wrong-type", ".blocks", 'Expected a number, not "1". Write it without quotes.'],
  [{ blocks: 0.5 }, "invalid-value", ".blocks", "Expected a whole number, not 0.5."],
  [{ blocks: 0 }, "invalid-value", ".blocks", "Expected at least 1, not 0."],
  [
    { blocks: 1, mode: "Batch" },
    "invalid-value",
    ".mode",
    'Expected "batch" or "normal", not "Batch". Did you mean "batch"?',
  ],
  [{ blocks: 1, label: "long" }, "invalid-value", ".label", "Too long."],
  [null, "wrong-type", "", "Expected text or an object, not null."],
  [[], "wrong-type", "", "Expected an object, not a list."],
])("describes %j", (item, code, path, message) => {
  expect(problems(item)).toEqual([[code, `top.kernels[0]${path}`, message]]);
});

test("reports every unknown member", () => {
  expect(problems({ blocks: 1, mod: 1, lable: 1 }).map(([, path]) => path)).toEqual([
    "top.kernels[0].mod",
    "top.kernels[0].lable",
  ]);
});

test("stops at 50 problems", () => {
  expect(findProblems(schema, { kernels: Array(1000).fill(0) })).toHaveLength(50);
});

test("validate returns the output or throws", () => {
  expect(validate(kernel, { blocks: 2 })).toEqual({ blocks: 2, mode: "normal" });
  expect(() => validate(kernel, 2)).toThrow(InputError);
});
