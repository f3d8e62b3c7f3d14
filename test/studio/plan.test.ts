import { expect, test } from "vitest";
import { parse } from "yaml";
import { plan } from "../../src/index.ts";
import { card, codes, copied, follow, openStudio, press, soon, table } from "./support.ts";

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
  await plot.hover({ position: { x: ((await plot.boundingBox()).width * 63) / 304, y: 20 } });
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

  await textOf(page).fill(
    "device: mi210\ntenants: # mine\n  - { name: a, share: 70% }\n  - { name: b, share: 70% }\n",
  );
  await press(page, "Apply fix");
  expect(await expectAsLibrary(page)).toHaveLength(2);
  expect(await textOf(page).inputValue()).toContain("# mine");
  expect(await codes(page)).toContain("plan-assumptions");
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
