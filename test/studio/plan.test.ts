import { expect, test } from "vitest";
import { parse } from "yaml";
import { plan } from "../../src/index.ts";
import { findDevice } from "../../src/vendors/devices.ts";
import { card, codes, copied, drop, follow, openStudio, press, soon, table } from "./support.ts";

const textOf = (page) => page.getByLabel("YAML or JSON");
const rowsOf = (page) => table(page, "What each tenant gets");

/** Checks the page against the library's plan of the text that it now holds. */
async function expectAsLibrary(page) {
  const { tenants } = plan(parse(await textOf(page).inputValue()));
  await soon(async () => (await rowsOf(page)).map((row) => [row.Tenant, Number(row.Effective)])).toEqual(
    tenants.map(({ name, effectiveUnits }) => [name, effectiveUnits]),
  );
  for (const [index, { units }] of tenants.entries())
    await soon(() => page.locator(`.chip .tenant-${index}`).count()).toBe(units);
  return tenants;
}

test("the form, the chip, the curve and the settings follow each other", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  await expectAsLibrary(page);
  await page.getByLabel("Size of chat").press("ArrowRight");
  await press(page, "Add tenant");
  await press(page, "Remove embed");
  const tenants = await expectAsLibrary(page);
  expect(tenants.map(({ name }) => name)).toEqual(["chat", "batch", "tenant-4"]);
  const [chat] = await rowsOf(page);
  expect([Number(chat.Asked), Number(chat.Rounding)]).toEqual([
    74.9,
    Number(tenants[0].roundingUnits.toFixed(1)),
  ]);

  await page.getByLabel("Format").selectOption("env");
  await press(page, "Copy chat");
  await soon(() => copied(page)).toBe(`HSA_CU_MASK=${tenants[0].env.HSA_CU_MASK}`);

  const plot = page.locator(".u-over");
  await plot.scrollIntoViewIfNeeded();
  await plot.hover({ position: { x: ((await plot.boundingBox()).width * 63.5) / 304, y: 20 } });
  await soon(() => page.locator(".u-value").allTextContents()).toEqual([
    "63",
    "19.4%",
    "11.1%",
    "–",
    "–",
    "–",
  ]);
});

test("a latency target gets the slice that the library finds", async (context) => {
  const page = await openStudio(context);
  await follow(page, "The noisy neighbour");
  await follow(page, "Plan");
  expect((await expectAsLibrary(page))[0].units).toBe(8);
  await page.getByLabel("Amount for chat").fill("60");
  expect((await expectAsLibrary(page))[0].units).toBe(16);
});

test("an error in the text is shown at its line, and too much to ask has a fix", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  await textOf(page).fill("device: mi210\ntenants:\n  - name: a\n    shaer: 70%\n");
  expect(await card(page, "Scenario").locator(".findings").textContent()).toMatch(/line 4.*"share"/);
  expect(await page.locator("mark").textContent()).toContain("shaer");
  expect(await page.locator(".results").textContent()).toMatch(/"share".*line 4/);

  await textOf(page).fill(
    "device: mi210\ntenants: # mine\n  - { name: a, share: 70% }\n  - { name: b, share: 70% }\n",
  );
  await press(page, "Apply fix");
  expect(await expectAsLibrary(page)).toHaveLength(2);
  expect(await textOf(page).inputValue()).toContain("# mine");
  expect(await codes(page)).toContain("plan-assumptions");
});

test("the form keeps JSON as JSON and YAML as it is laid out, and replaces an ask that was merged in", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  const opening = await textOf(page).inputValue();
  for (const text of [opening, "device: mi210\ntenants:\n- {name: chat, share: 25%} # mine\n"]) {
    await textOf(page).fill(text);
    await page.getByLabel("Size of chat").press("ArrowRight");
    expect(await textOf(page).inputValue()).toBe(text.replace("25%", "26%"));
  }
  await textOf(page).fill('{ "device": "mi210", "tenants": [] }');
  await press(page, "Add tenant");
  expect(JSON.parse(await textOf(page).inputValue()).tenants).toHaveLength(1);

  await textOf(page).fill("device: mi210\ntenants:\n  - &a { name: a, share: 10% }\n  - { <<: *a, name: b }");
  await page.getByLabel("What b asks").selectOption("units");
  expect(parse(await textOf(page).inputValue()).tenants[1]).toEqual({ name: "b", units: expect.any(Number) });
});

test("a dropped scenario opens, and one that no address could hold is refused", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  const scenario = "device: adreno-740\ntenants: [{ name: a, share: 25% }]\n";
  await drop(textOf(page), "mine.yaml", `\ufeff${scenario}`);
  await soon(() => textOf(page).inputValue()).toBe(scenario);
  await drop(textOf(page), "big.yaml", "#".repeat(600_000));
  await soon(() => card(page, "Scenario").textContent()).toContain('(In "big.yaml".)');
  expect(await textOf(page).inputValue()).toBe(scenario);
});

test("a device that cannot be divided is drawn as open to all, with its calls and no variables", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  await page.getByLabel("Device").selectOption("adreno-740");
  await soon(() => page.locator(".chip .unrestricted").count()).toBe(6);
  expect(await card(page, "Settings").textContent()).toContain("CL_PERF_HINT");
});

test("the curve is that of the GPU that is shown, with the tenants on it", async (context) => {
  const scenario = JSON.stringify({
    device: ["mi210", "radeon-vii"].map(findDevice),
    tenants: [
      { name: "a", units: 96, gpu: 0 },
      { name: "b", units: 40, gpu: 1 },
    ],
  });
  const page = await openStudio(context, { view: "plan", scenario, "plan.gpu": "1" });
  const legend = page.getByRole("figure", { name: "Radeon VII" }).locator(".u-label");
  await soon(async () => (await legend.allTextContents()).filter(({ length }) => length === 1)).toEqual([
    "b",
  ]);
});

test("markup in a tenant's name stays text, in the plan and in the run", async (context) => {
  const name = `<img src=x onerror="console.log(1)">`;
  const page = await openStudio(context, { view: "plan" });
  await page.getByLabel("Name of tenant 1").fill(name);
  expect((await expectAsLibrary(page))[0].name).toBe(name);
  await soon(() => page.locator(".u-legend").textContent()).toContain(name);
  expect(await page.locator("main img").count()).toBe(0);
  await follow(page, "Simulate");
  expect((await table(page, "Each tenant under"))[0].Tenant).toBe(name);
  expect(await page.locator("main img").count()).toBe(0);
});
