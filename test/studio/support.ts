import { afterAll, expect, onTestFinished } from "vitest";
import { writeLink } from "../../src/studio/link.ts";
import { launchChromium, serveFolder } from "../support/browser.ts";
import { watchCoverage } from "./coverage.ts";

let browser: ReturnType<typeof launchChromium> | undefined;
afterAll(async () => (await browser?.catch(() => undefined))?.close());

/**
 * The built page on a static host, under a sub-path. The test fails on anything in the console, and on any
 * request to another place.
 * @param state Fields, or a link's text after `#`.
 */
export async function openStudio(context, state, options = {}) {
  const launching = browser ?? launchChromium(context);
  const page = await (await launching).newPage({
    viewport: { width: 1440, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  browser = launching;
  const coverage = await watchCoverage(page);
  const url = await serveFolder(coverage.folder, { base: "/some/path/" });
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on(
    "request",
    (request) => request.url().includes(new URL(url).origin) || complaints.push(request.url()),
  );
  onTestFinished(async () => {
    await coverage.save();
    await page.close();
    expect(complaints).toEqual([]);
  });
  await page.goto(
    state === undefined ? url : `${url}#${typeof state === "string" ? state : writeLink(state)}`,
  );
  return page;
}

/** Waits until the page gives the expected value. */
export const soon = (read) => expect.poll(read, { timeout: 30_000 });

export const card = (page, name) => page.getByRole("region", { name }).first();
export const scenarioOf = (page) => page.getByLabel("YAML or JSON");
export const settingsOf = (page) => page.getByLabel("Settings, as in a shell");
export const unit = (page, bit) => page.locator(`.chip [title^="CU ${bit}:"]`);
export const press = (within, name) => within.getByRole("button", { name }).first().click();
export const follow = (page, name) => page.getByRole("link", { name }).first().click();
export const copied = (page) => page.evaluate(() => navigator.clipboard.readText());
export const figures = (page) => page.locator(".figures strong").allTextContents();
export const codes = (page) => page.locator(".findings .heading code").allTextContents();

/** A table's rows, as objects by the titles of its columns. */
export const table = (page, name) =>
  page.getByRole("region", { name }).evaluate((region) => {
    const [titles, ...rows] = [...region.querySelectorAll("tr")].map((row) =>
      [...row.children].map((cell) => (cell.querySelector("bdi") ?? cell).textContent),
    );
    return rows.map((cells) => Object.fromEntries(cells.map((text, column) => [titles[column], text])));
  });

export async function downloaded(page, name, at = 0) {
  const button = page.getByRole("button", { name }).nth(at);
  const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
  return Buffer.concat(await (await download.createReadStream()).toArray()).toString();
}

export const drop = (target, name, content) =>
  target.evaluate(
    (element, [name, content]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(
        new File([typeof content === "string" ? content : Uint8Array.from(content)], name),
      );
      element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    },
    [name, typeof content === "string" ? content : [...content]],
  );
