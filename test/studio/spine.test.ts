// From traces to leases, and from a pasted file to each of its processes.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { inMicroseconds } from "../../src/base/text.ts";
import { plan, sweep } from "../../src/index.ts";
import { hostWith } from "../launch/support.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFile } from "../support/files.ts";
import {
  card,
  copied,
  drop,
  figures,
  openStudio,
  press,
  scenarioOf,
  settingsOf,
  soon,
  table,
  unit,
} from "./support.ts";

const traceOf = (model) => readFileSync(fromRoot(`test/vectors/models/first/${model}.132.graph.json.gz`));

test("traces, a rate and a p99 give each model's curve, and a file that apply books", async (context) => {
  const page = await openStudio(context);
  expect(await card(page, "About this page").textContent()).toContain("Share one GPU");
  await page.getByRole("link", { name: "Plan", exact: true }).click();
  await drop(card(page, "GPU 0"), "search.json.gz", traceOf("bert"));
  await drop(card(page, "Tenants"), "add.json.gz", traceOf("stream-add"));
  for (const name of ["search", "add"]) {
    await page.getByLabel(`Requests a second for ${name}`).fill("20");
    await page.getByLabel(`p99 to keep, in ms, for ${name}`).pressSequentially("30.5");
  }
  const text = await scenarioOf(page).inputValue();
  const scenario = parse(text);
  expect(scenario.tenants.map(({ targetP99Us }) => targetP99Us)).toEqual([30_500, 30_500]);

  await press(page, "Copy the apply file");
  await soon(() => copied(page)).toBe(text);
  const file = scratchFile("scenario.yaml", await copied(page));
  const { tenants } = plan(scenario);
  const applied = await coremask([
    "apply",
    file,
    "--state-dir",
    hostWith(context, "h200", 1).stateDir,
    "--json",
  ]);
  expect([applied.stderr, applied.status]).toEqual(["", 0]);
  expect(applied.json().changes.map(({ name, change }) => [name, change])).toEqual([
    ["search", "added"],
    ["add", "added"],
  ]);
  await press(page, "Copy One by one");
  await soon(() => copied(page)).toBe((await coremask(["plan", file, "--format", "run"])).stdout.trim());

  await soon(() => page.locator("[aria-busy=true]").count()).toBe(0);
  const chart = page.getByRole("figure", { name: "The p99 of search" });
  await chart.locator(".u-over").hover({ position: { x: 1, y: 20 } });
  const [
    {
      effectiveUnits,
      tenants: [{ p99Us, p99RangeUs }],
    },
  ] = sweep(scenario, "search").points;
  await soon(async () => (await chart.locator(".u-value").allTextContents()).slice(0, 5)).toEqual([
    String(effectiveUnits),
    ...[p99Us, ...p99RangeUs.toReversed(), 30_500].map(inMicroseconds),
  ]);
  expect((await table(page, "What each tenant gets")).map(({ SMs }) => Number(SMs))).toEqual(
    tenants.map(({ units }) => units),
  );
}, 120_000);

test("a trace of tens of megabytes shows its progress, and one dropped meanwhile waits its turn", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  await card(page, "Tenants").evaluate(async (element, text) => {
    const event = '{"ph":"X","cat":"python_function","name":"forward","pid":1,"tid":1,"ts":1,"dur":1},';
    const large = text.replace(/"traceEvents":\s*\[/, (start) => start + event.repeat(400_000));
    window.fractions = [];
    new MutationObserver(() =>
      window.fractions.push(document.querySelector(".takes-files > .running progress")?.value ?? 0),
    ).observe(document.body, { attributes: true, subtree: true });
    for (const [name, content] of [
      ["large.json", large],
      ["small.json", text],
    ]) {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([content], name));
      element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
  }, gunzipSync(traceOf("stream-add")).toString());
  await soon(async () => parse(await scenarioOf(page).inputValue()).tenants.map(({ name }) => name)).toEqual([
    "large",
    "small",
  ]);
  expect(await page.evaluate(() => new Set(window.fractions).size)).toBeGreaterThan(5);
});

test("Explain lists each process of a file, and draws and edits the one that is chosen", async (context) => {
  const settings = "HSA_CU_MASK=0:0-15 chat &\nHSA_CU_MASK=$(pick) embed &\nHSA_CU_MASK=0:64-127 batch\n";
  const page = await openStudio(context, { settings });
  expect(
    (await table(page, "What each process gets")).map((row) => [row.Process, row.Line, row["CUs reached"]]),
  ).toEqual([
    ["chat", "1", "16"],
    ["embed", "2", "?"],
    ["batch", "3", "64"],
  ]);
  expect((await figures(page))[0]).toBe("64");
  await press(card(page, "Processes"), "embed");
  expect(await figures(page)).toEqual([]);
  await press(card(page, "Processes"), "chat");
  await unit(page, 16).click();
  expect(await settingsOf(page).inputValue()).toBe(settings.replace("0-15", "0-16"));
  expect((await figures(page))[0]).toBe("17");
});
