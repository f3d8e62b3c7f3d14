import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { inMicroseconds } from "../../src/base/text.ts";
import { importProfile, plan } from "../../src/index.ts";
import { fromRoot } from "../support/files.ts";
import { card, codes, copied, drop, openStudio, press, soon, table } from "./support.ts";

const textOf = (page) => page.getByLabel("YAML or JSON");
const scenarioIn = async (page) => parse(await textOf(page).inputValue());
const namesIn = async (page) => (await scenarioIn(page)).tenants.map(({ name }) => name);
const pathOf = (model) => fromRoot(`test/vectors/models/first/${model}.132.graph.json.gz`);
const traceOf = (model) => readFileSync(pathOf(model));

test("two traces become tenants that can be planned, and a link holds them", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  await drop(card(page, "Scenario").getByRole("heading"), "vision.pt.trace.json.gz", traceOf("resnet50"));
  await soon(() => namesIn(page)).toEqual(["vision"]);
  await soon(() => card(page, "Scenario").locator(".findings").textContent()).toContain("284 kernels");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, "Open file")]);
  await chooser.setFiles(pathOf("decode-8b"));
  await soon(() => namesIn(page)).toEqual(["vision", "decode-8b.132.graph"]);

  for (const name of ["vision", "decode"]) {
    await page.getByLabel(`Requests a second for ${name}`).fill("20");
    await page.getByLabel(`p99 to keep, in ms, for ${name}`).fill("100");
  }
  const imported = await Promise.all(
    ["resnet50", "decode-8b"].map((model) => importProfile([traceOf(model)])),
  );
  const expected = {
    version: 1,
    device: "h200",
    tenants: imported.map(({ tenant }, index) => ({
      ...tenant,
      name: ["vision", "decode-8b.132.graph"][index],
      targetP99Us: 100_000,
      requests: { perSecond: 20 },
    })),
  };
  expect(await scenarioIn(page)).toEqual(expected);
  expect((await textOf(page).inputValue()).split("\n").length).toBeLessThan(800);

  await press(page, "Copy link");
  await soon(() => copied(page)).toContain("perSecond");
  const other = await openStudio(context, new URL(await copied(page)).hash.slice(1));
  await soon(async () =>
    (await table(other, "What each tenant gets")).map((row) => row["Predicted p99"]),
  ).toEqual(plan(expected).tenants.map(({ predictedP99Us }) => inMicroseconds(predictedP99Us)));
}, 120_000);

test("a trace joins the user's own scenario under a free name, and a JSON scenario is no trace", async (context) => {
  const scenario = "device: h100 # ours\ntenants:\n  - { name: add, units: 8 }\n";
  const page = await openStudio(context, { view: "simulate", scenario });
  await drop(textOf(page), "add.json", gunzipSync(traceOf("stream-add")));
  await soon(() => namesIn(page)).toEqual(["add", "add-2"]);
  expect((await textOf(page).inputValue()).startsWith(scenario)).toBe(true);
  await soon(() => card(page, "Latency").textContent()).toContain("Rests onOne trace");

  const json = '{ "device": "mi210", "tenants": [{ "name": "a" }] }';
  page.once("dialog", (dialog) => dialog.accept());
  await drop(textOf(page), "mine.json", json);
  await soon(() => textOf(page).inputValue()).toBe(json);
  expect(await codes(page)).not.toContain("steps-folded");
});

test("a table that names no card is taken to be from the scenario's", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  const csv = [
    "Kind,Agent_Id,Queue_Id,Kernel_Name,Start_Timestamp,End_Timestamp,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z",
    "KERNEL_DISPATCH,1,1,gemm,1000,51000,256,1,1,25600,1,1",
  ];
  await drop(textOf(page), "kernels.csv", csv.join("\n"));
  await soon(() => scenarioIn(page)).toMatchObject({
    device: "mi300x",
    tenants: [{ name: "kernels", kernels: [{ name: "gemm", blocks: 100, tracedUs: [50] }] }],
  });
  await soon(() => card(page, "Scenario").textContent()).toContain(`from the scenario's, "mi300x"`);
});

test("a trace that cannot be added says why, and leaves the text as it was", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  const own = "device: h200\ntenants: [{ name: a }]\n";
  for (const [text, trace, message] of [
    [own, traceOf("bert").subarray(0, 4000), "cut short or damaged"],
    ["tenants: [", traceOf("bert"), "the scenario cannot be read"],
    ["tenants: 3", traceOf("bert"), 'a list of "tenants"'],
    [`${own}# ${"long ".repeat(104_000)}`, traceOf("bert"), "this page holds 512 KiB"],
  ]) {
    await textOf(page).fill(text);
    await drop(textOf(page), "bert.json.gz", trace);
    await soon(() => card(page, "Scenario").locator(".findings").allTextContents()).toContainEqual(
      expect.stringContaining(message),
    );
    expect(await textOf(page).inputValue()).toBe(text);
  }
  await textOf(page).fill(`${own}# ${"long ".repeat(110_000)}`);
  expect(await card(page, "Scenario").locator(".findings code").allTextContents()).toEqual([
    "scenario-too-large",
  ]);
});
