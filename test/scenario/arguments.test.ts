import { expect, test } from "vitest";
import { tenantsFromArguments } from "../../src/input/scenario/arguments.ts";
import { problemsOf } from "./support.ts";

test.each([
  ["25%", { share: "25%" }],
  ["0.25", { share: "0.25" }],
  ["1/3", { share: "1/3" }],
  ["rest", { share: "rest" }],
  ["1", { units: 1 }],
  ["32", { units: 32 }],
  ["0-15", { mask: "0-15" }],
  ["0,2", { mask: "0,2" }],
  ["0xff00", { mask: "0xff00" }],
  ["whole", {}],
  ["50%:gpus=4:memory=40GiB", { share: "50%", gpus: 4, memory: "40GiB" }],
  ["8:gpu=0:process=p", { units: 8, gpu: 0, process: "p" }],
])("reads a=%s", (ask, members) => {
  expect(tenantsFromArguments([`a=${ask}`])).toEqual([{ name: "a", ...members }]);
});

test.each([
  ["chat", "NAME=ASK"],
  ["=25%", "NAME=ASK"],
  ["a:gpus=2", "NAME=ASK"],
  ["a=", "a share"],
  ["a=rset", '"rest"?'],
  ["a=0", "from 1"],
  ["a=12.5", "12.5%"],
  ["a=8:mem", "such as gpus=2"],
  ["a=8:memroy=1G", '"memory"?'],
  ["a=8:memory=much", "amount of memory"],
  ["a=8:gpus=two", "whole number"],
  ["a=8:gpu=0:gpu=1", "twice"],
])("refuses %s", (argument, reason) => {
  const [problem] = problemsOf(() => tenantsFromArguments(["fine=1", argument]));
  expect(problem?.message).toContain(`"${argument}"`);
  expect(problem?.message).toContain(reason);
});

test("reports each wrong argument", () => {
  expect(problemsOf(() => tenantsFromArguments(["a=9-2", "b=1", "c=200%"]))).toHaveLength(2);
});
