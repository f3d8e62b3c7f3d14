import { expect, test } from "vitest";
import { widthOf, wrap } from "../../src/cli/render/wrap.ts";

test.each([
  ["chat", 4],
  ["模型", 4],
  ["e\u0301", 1],
  ["👩‍💻", 2],
  ["\x1b[1mchat\x1b[22m", 4],
])("%j takes %i cells", (text, cells) => expect(widthOf(text)).toBe(cells));

test("wraps by cells, and keeps a long word whole", () => {
  expect(wrap("模型 模型 模型", 9)).toEqual(["模型 模型", "模型"]);
  expect(wrap("set HSA_CU_MASK=0:0-3 for it", 9)).toEqual(["set", "HSA_CU_MASK=0:0-3", "for it"]);
  expect(wrap("", 9)).toEqual([""]);
});
