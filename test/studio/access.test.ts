import axe from "axe-core";
import { expect, test } from "vitest";
import { follow, openStudio } from "./support.ts";

const READY = {
  Explain: ".chip",
  Plan: ".u-over",
  Simulate: ".timeline",
  Ascend: ".timeline",
  Adreno: ".u-over",
};

test.for([
  [1440, "light"],
  [390, "dark"],
])(
  "at %i pixels in %s, axe finds no fault and no view overflows",
  { timeout: 180_000 },
  async ([width, colorScheme], context) => {
    const page = await openStudio(context, undefined, { viewport: { width, height: 900 }, colorScheme });
    await page.evaluate(axe.source);
    for (const [view, ready] of Object.entries(READY)) {
      await page.getByRole("link", { name: view, exact: true }).press("Enter");
      await page.waitForSelector(ready);
      // The policy of the page forbids axe to fetch the style sheet.
      const { violations } = await page.evaluate(() =>
        window.axe.run({ preload: false, resultTypes: ["violations"] }),
      );
      expect(violations.map(({ id, nodes }) => `${view}: ${id} at ${nodes[0].html}`)).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    }
  },
);

test("a long name does not widen a narrow page, and the keyboard can skip to the view", async (context) => {
  const kernels = [{ blocks: 8, threads: 64, blockUs: 5 }];
  const scenario = JSON.stringify({
    device: "mi210",
    tenants: [{ name: "w".repeat(64), units: 8, kernels }],
  });
  const page = await openStudio(context, { scenario }, { viewport: { width: 390, height: 900 } });
  for (const key of ["Tab", "Enter", "Tab"]) await page.keyboard.press(key);
  expect(await page.locator("select:focus").inputValue()).toBe("mi300x");
  for (const view of ["Plan", "Simulate"]) {
    await page.getByRole("link", { name: view, exact: true }).click();
    await page.waitForSelector(READY[view]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  }
});

test("the timeline follows a change from light to dark", async (context) => {
  const page = await openStudio(context);
  await follow(page, "Ascend");
  const idle = () =>
    page
      .getByRole("application")
      .first()
      .evaluate((canvas) => canvas.getContext("2d").getImageData(200, canvas.height - 8, 1, 1).data[0]);
  await expect.poll(idle).toBeGreaterThan(200);
  await page.emulateMedia({ colorScheme: "dark" });
  await expect.poll(idle, { timeout: 30_000 }).toBeLessThan(60);
});
