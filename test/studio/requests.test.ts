import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { inMicroseconds } from "../../src/base/text.ts";
import { compare, plan } from "../../src/index.ts";
import { MODELS_BESIDE_A_BATCH, THREE_MODELS } from "../../src/studio/examples.ts";
import { AXIS_HEIGHT, GUTTER, LAUNCH_ROW } from "../../src/studio/timeline/geometry.ts";
import { fromRoot } from "../support/files.ts";
import { card, codes, figures, follow, openStudio, press, soon, table } from "./support.ts";

const textOf = (page) => page.getByLabel("YAML or JSON");
const rangeOf = ({ p99RangeUs }) => p99RangeUs.map(inMicroseconds).join(" to ");
const scenarioOf = (...tenants) =>
  `device: h200\ntenants:\n${tenants.map((each) => `  - ${each}\n`).join("")}`;
const ONE_MS = "measured: [{ units: 8, us: 1000 }, { units: 132, us: 1000 }]";

/** The chart's legend, with the pointer on a percentile. */
async function chartAt(page, percentile) {
  const plot = page.locator(".u-over");
  const { width } = await plot.boundingBox();
  await plot.hover({ position: { x: (width * percentile) / 100, y: 20 } });
  await soon(() => page.locator(".u-value").first().textContent()).toBe(`p${percentile}`);
  return (await page.locator(".u-value").allTextContents()).slice(1);
}

test("the examples' times are those that were measured", () => {
  const alone = readFileSync(fromRoot("test/vectors/models/first/steps.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .flatMap(({ kind, tenants }) => (kind === "alone" ? tenants : []));
  const models = { chat: "decode-1b", search: "bert", vision: "resnet50", batch: "prefill-8b" };
  const tenants = [THREE_MODELS, MODELS_BESIDE_A_BATCH].flatMap((text) => parse(text).tenants);
  for (const { name, measured } of tenants)
    for (const { units, us } of measured) {
      const row = alone.find(({ model, sms }) => model === models[name] && sms === units);
      expect(Math.abs(us - row.us)).toBeLessThanOrEqual(0.5);
    }
});

test("a plan of real models shows each p99, its range and the most requests, and follows the rate", async (context) => {
  const page = await openStudio(context);
  await follow(page, "Three real models");
  const shown = async () =>
    (await table(page, "What each tenant gets")).map((row) => [
      Number(row.SMs),
      row["Predicted p99"],
      row["p99 range"],
      Number(row["Most requests/s"]),
    ]);
  const expected = (text) =>
    plan(parse(text)).tenants.map((tenant) => [
      tenant.units,
      inMicroseconds(tenant.predictedP99Us),
      rangeOf(tenant),
      tenant.maxRequestsPerSecond,
    ]);
  await soon(shown).toEqual(expected(THREE_MODELS));

  await page.getByLabel("Requests a second for search").fill("90");
  const faster = THREE_MODELS.replace("perSecond: 40", "perSecond: 90");
  expect(await textOf(page).inputValue()).toBe(faster);
  await soon(shown).toEqual(expected(faster));
  expect((await shown())[1][0]).toBeGreaterThan(expected(THREE_MODELS)[1][0]);
});

test("the form changes a request tenant's target and rate, and nothing else", async (context) => {
  const scenario = scenarioOf(
    `{ name: even, units: 8, requests: &r { perSecond: 10, arrivals: periodic, steps: 2 }, ${ONE_MS} }`,
    `{ name: alias, units: 8, requests: *r, ${ONE_MS} }`,
    `{ name: bare, units: 8, ${ONE_MS} }`,
    `{ name: log, units: 8, requests: { atUs: [0, 50, 900] }, ${ONE_MS} }`,
    "{ name: idle, units: 8 }",
  );
  const page = await openStudio(context, { view: "plan", scenario });
  const tenants = async () => parse(await textOf(page).inputValue()).tenants;
  const rate = (name) => page.getByLabel(`Requests a second for ${name}`);
  await page.getByLabel("What bare asks").selectOption("targetP99Us");
  expect(await textOf(page).inputValue()).toBe(scenario.replace("bare, units: 8", "bare, targetP99Us: 1000"));
  expect([await rate("log").count(), await rate("idle").count()]).toEqual([0, 0]);
  expect(await card(page, "Tenants").textContent()).toContain("3 requests, at the times of a log");

  await rate("bare").fill("2.5");
  await rate("alias").fill("30");
  await rate("even").clear();
  await rate("even").pressSequentially("20");
  expect((await tenants()).map(({ requests }) => requests)).toEqual([
    { perSecond: 20, arrivals: "periodic", steps: 2 },
    { perSecond: 30, arrivals: "periodic", steps: 2 },
    { perSecond: 2.5 },
    { atUs: [0, 50, 900] },
    undefined,
  ]);
  await rate("even").clear();
  await rate("even").blur();
  expect((await tenants())[0].requests).toEqual({ steps: 2 });
  await rate("even").fill("5");
  expect((await tenants())[0].requests).toEqual({ steps: 2, perSecond: 5 });
});

test.for(["plan", "simulate"])(
  "in %s, the fix of a missed target changes only that target",
  async (view, context) => {
    const scenario = `device:   h200   # ours
tenants:
    -   name: a
        # agreed
        targetP99Us: 500    # too low
        requests: {perSecond: 1.0e2}
        measured: [ { units: 8, us: 4000 },
                    { units: 132, us: 1000 } ]
    -   { name: b, units: 8, kernels: [{ blocks: 8, threads: 64, blockUs: 5.50 }] }
`;
    const page = await openStudio(context, { view, scenario });
    const { targetP99Us } = plan(parse(scenario)).nearest[0];
    const errors = card(page, view === "plan" ? "This cannot be planned" : "Errors");
    expect(await errors.textContent()).toMatch(
      new RegExp(`target-missed.*line 5.*targetP99Us: ${targetP99Us}`),
    );
    expect(await card(page, "Settings").count()).toBe(0);
    await press(page, "Apply fix");
    expect(await textOf(page).inputValue()).toBe(scenario.replace("500", targetP99Us));
    await soon(() => codes(page)).not.toContain("target-missed");

    const flooded = scenario.replace("1.0e2", "5000");
    await textOf(page).fill(flooded);
    await soon(() => errors.textContent()).toContain("faster than they are served");
    expect(await errors.getByRole("button").count()).toBe(0);
  },
);

test("a simulation of real models speaks of requests, with each p99's range and its basis", async (context) => {
  const page = await openStudio(context);
  await follow(page, "Beside a batch job");
  const { diagnostics: _, ...runs } = compare(parse(MODELS_BESIDE_A_BATCH));
  const chats = Object.values(runs).map(({ tenants }) => tenants[0]);
  await soon(() => page.locator(".figures dd").allTextContents()).toEqual(
    chats.map((chat) => `${inMicroseconds(chat.p99Us)} ${rangeOf(chat)}`),
  );
  expect(await card(page, "Latency").textContent()).toMatch(
    /A request waits.*Rests onMeasured step times, and a model that was calibrated/,
  );
  expect(await page.locator(".results").textContent()).not.toMatch(/launch|block/i);
  expect(await chartAt(page, 50)).toEqual(chats.map(({ p50Us }) => inMicroseconds(p50Us)));
  expect(await chartAt(page, 99)).toEqual(await figures(page));
});

test("the timeline tells of a request, on its own row and on its units", async (context) => {
  const scenario = scenarioOf(`{ name: a, units: 132, requests: { atUs: [0, 400] }, ${ONE_MS} }`);
  const page = await openStudio(context, { view: "simulate", scenario });
  const canvas = page.getByRole("application", { name: "Timeline: partitioned" });
  const { width } = await canvas.boundingBox();
  const tipAt = async (timeUs, y) => {
    await canvas.hover({ position: { x: GUTTER + ((width - GUTTER) * timeUs) / 2000, y } });
    return page.locator(".tip").textContent();
  };
  const second = "Arrived400 usWaited600 usRan1 msLatency1.6 ms";
  expect(await tipAt(1500, AXIS_HEIGHT + 9)).toContain(`a request 1${second}`);
  expect(await tipAt(1500, AXIS_HEIGHT + LAUNCH_ROW + 7)).toContain(`a request 1OnSM 0${second}`);
  expect(await tipAt(500, AXIS_HEIGHT + LAUNCH_ROW + 7)).toContain("a request 0OnSM 0Arrived0 us");
});

test("an overloaded run is an error, and once its recording is cut the chart is still of all of it", async (context) => {
  const scenario = scenarioOf(
    `{ name: a, units: 8, requests: { perSecond: 2000, arrivals: periodic, count: 40000 }, ${ONE_MS} }`,
  );
  const page = await openStudio(context, { view: "simulate", scenario });
  expect(await card(page, "Errors").textContent()).toMatch(/overloaded.*arrive 2 times as fast/);
  expect(await page.locator(".figures dd").last().textContent()).toBe("19.8 s overloaded");
  expect(await card(page, "Timeline").textContent()).toContain("Only the first 15.2 s are drawn");
  // Each request waits half a millisecond longer than the last.
  expect(await chartAt(page, 50)).toEqual(["10 s", "10 s", "10 s"]);
  expect(await chartAt(page, 25)).toEqual(["–", "–", "5 s"]);
});
