import { expect, test } from "vitest";
import { parse } from "yaml";
import { inMicroseconds } from "../../src/base/text.ts";
import { ascend, formatCode, simulate } from "../../src/index.ts";
import { fieldsOfRecord } from "../../src/vendors/ascend/rules/unpack.ts";
import { card, codes, copied, follow, openStudio, press, soon, table } from "./support.ts";

const hex = (bytes) => Buffer.from(bytes).toString("hex");
const shownBytes = async (page) => (await page.locator(".record code").allTextContents()).join("");

test("a record's value field is as wide as the vendor's member", () => {
  const widths = {
    schemMode: 1,
    localMemorySize: 4,
    engineType: 4,
    blockDimOffset: 4,
    isBlockTaskPrefetch: 1,
    isDataDump: 1,
    timeout: 2,
    timeoutUs: 8,
  };
  for (const [name, width] of Object.entries(widths)) {
    const fields = fieldsOfRecord(ascend.packAttrs({ [name]: 1 }));
    expect(fields.map(({ bytes }) => bytes.length)).toEqual([4, width, 16 - width]);
  }
});

test("the Ascend form gives the library's split, bytes and support", async (context) => {
  const page = await openStudio(context);
  await follow(page, "The Ascend split");
  expect(await page.locator(".split strong").allTextContents()).toEqual(["54 blocks", "46 blocks"]);
  await page.getByLabel("blockDim", { exact: true }).fill("31");
  await page.getByLabel("timeoutUs").fill("18446744073709551615");
  const attrs = { timeoutUs: 2n ** 64n - 1n };
  const { launches } = ascend.planLaunch("ascend-310p3", { blockDim: 31, kernelType: "mix", attrs });
  const packed = launches.map((launch) => hex(ascend.packAttrs(launch.attrs)));
  expect(await page.locator(".split strong").allTextContents()).toEqual(
    launches.map(({ blockDim }) => `${blockDim} blocks`),
  );
  expect(await shownBytes(page)).toBe(packed.join(""));
  await press(page, /Copy the bytes.*side/);
  await soon(() => copied(page)).toBe(packed[1]);
  expect((await table(page, "What each product does"))[3]).toMatchObject({
    Attribute: "blockDimOffset",
    "Atlas inference": "✓ acts",
    "Atlas A2": "✕ unsupported",
  });

  await page.getByLabel("timeoutUs").fill("5 ms");
  expect(await codes(page)).toContain("invalid-value");
  await press(page, "Apply fix");
  expect(await page.getByLabel("timeoutUs").inputValue()).toBe("5000");
});

test("two streams with barriers deadlock in common mode, and not in batch mode", async (context) => {
  const page = await openStudio(context, { view: "ascend", "ascend.device": "ascend-910b2" });
  const verdicts = () => page.locator(".verdict").allTextContents();
  await soon(verdicts).toEqual([expect.stringMatching(/^Deadlock/), "Done in 1.12 ms"]);
  await page.getByLabel("Blocks", { exact: true }).fill("12");
  await soon(verdicts).toEqual(["Done in 1 ms", "Done in 1 ms"]);
  await page.getByLabel("Blocks", { exact: true }).fill("-1");
  await soon(() => card(page, "Two streams").locator(".findings").textContent()).toContain("-1");
  await page.getByLabel("Blocks", { exact: true }).fill("");
  await page.getByLabel("Product", { exact: true }).selectOption("ascend-310b1");
  await soon(() => codes(card(page, "Two streams"))).toEqual(["attribute-no-effect", "model-limits"]);
});

test("the Adreno's figures are the library's, and a neighbour at high undoes low", async (context) => {
  const page = await openStudio(context);
  const rows = () => table(page, "The app under each");
  await follow(page, "The three hints");
  expect((await rows()).map((row) => row["Mean clock"]).filter((_, at) => at % 2)).toEqual([
    "680 MHz",
    "220 MHz",
  ]);
  const plot = page.locator(".u-over").first();
  await plot.hover({ position: { x: (await plot.boundingBox()).width - 4, y: 20 } });
  await soon(() => page.locator(".u-value").nth(1).textContent()).toBe("220");

  await press(page, "Remove hint 2");
  await page.getByLabel("Length of hint 1").fill("soon");
  expect(await card(page, "Its performance hints").textContent()).toContain('not "soon"');
  await page.getByLabel("Length of hint 1").fill("100");
  await page.getByLabel("Another app").selectOption("high");
  await soon(async () => Number.parseInt((await rows())[3]["Mean clock"], 10)).toBeGreaterThan(600);
  await soon(() => page.locator("[aria-busy=true]").count()).toBe(0);
  const [listed] = await rows();

  await press(page, "Open as a scenario");
  const { gpus, tenants } = simulate(parse(await page.getByLabel("YAML or JSON").inputValue()));
  expect([listed["Relative energy"], listed.p99]).toEqual([
    gpus[0].figures.relativeEnergy.toFixed(2),
    inMicroseconds(tenants[0].p99Us),
  ]);
});

test("batch mode in the Ascend form clears the deadlock", async (context) => {
  const page = await openStudio(context, { view: "ascend", "ascend.device": "ascend-910b2" });
  await soon(() => codes(card(page, "Two streams"))).toContain("deadlock");
  await page.getByLabel("schemMode").selectOption("1");
  await soon(() => page.locator(".verdict").allTextContents()).toEqual(["Done in 1.12 ms"]);
  expect(await codes(page)).not.toContain("deadlock");
});

test("the Ascend view gives the library's C, and none for an offset that breaks the rule", async (context) => {
  const page = await openStudio(context, { view: "ascend" });
  await press(page, "Copy the C code");
  await soon(() => copied(page)).toBe(
    formatCode({ device: "ascend-310p3", settings: "blockDim=100 kernelType=mix" }),
  );
  await page.getByLabel("engineType").selectOption("1");
  await page.getByLabel("blockDimOffset").fill("54");
  expect([await codes(card(page, "Launch attributes")), await page.locator(".source").count()]).toEqual([
    ["wrong-offset"],
    0,
  ]);
  await press(page, "Apply fix");
  expect(await page.locator(".source").textContent()).toContain("(kernel, 46, stream,");
});

test("the Adreno view gives C for its first hint and its later ones", async (context) => {
  const page = await openStudio(context, { view: "adreno", "adreno.hints": "low:100,high:100" });
  await press(page, "Copy the C code");
  await soon(() => copied(page)).toContain(formatCode({ device: "adreno-740", settings: "perfHint=low" }));
  expect(await copied(page)).toContain("queue, CL_PERF_HINT_HIGH_QCOM);  // At 100 ms");
});

test("with both contexts low, the clock is at the bottom, or a warning says what keeps it up", async (context) => {
  const page = await openStudio(context, {
    view: "adreno",
    "adreno.neighbour": "low",
    "adreno.hints": "high:100,low:900",
  });
  await soon(() => card(page, "Warnings").textContent()).toMatch(
    /No context is at high from 10\d ms.*"neighbour" keeps it/,
  );
  expect(await codes(page)).not.toContain("low-slows-others");
  await page.getByLabel("Hint 1", { exact: true }).selectOption("low");
  await soon(async () => (await table(page, "The app under each"))[0]["Mean clock"]).toBe("220 MHz");
  expect(await codes(page)).not.toContain("low-keeps-top-clock");
});

test("the Adreno's warnings look at every hint", async (context) => {
  const page = await openStudio(context, { view: "adreno", "adreno.neighbour": "high" });
  await soon(() => card(page, "Warnings").textContent()).toMatch(/low saves nothing for "app".*from 700 ms/);
});

test("hovering reads the step under the pointer, not the nearest change", async (context) => {
  const page = await openStudio(context, { view: "adreno", "adreno.hints": "high:500,low:500" });
  const plot = page.locator(".u-over").first();
  await plot.hover({ position: { x: 0.45 * (await plot.boundingBox()).width, y: 20 } });
  await soon(() => page.locator(".u-value").nth(1).textContent()).toBe("680");
});
