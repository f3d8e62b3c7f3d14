// The built studio in Chromium, for the screenshot and the benchmark. Run from the project's root.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const path = process.env.CHROMIUM ?? paths.find(existsSync);
  if (path === undefined) throw new Error("This needs Chromium on the path, or in the variable CHROMIUM.");
  return path;
}

/**
 * @template Result
 * @param {import("playwright-core").BrowserContextOptions} options
 * @param {(page: import("playwright-core").Page) => Promise<Result>} use
 */
export async function withStudio(options, use) {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu"] });
  const server = spawn(process.execPath, ["dist/cli.cjs", "studio", "--port", "0", "--json"]);
  try {
    const [printed] = await once(server.stdout, "data");
    const page = await browser.newPage(options);
    await page.goto(JSON.parse(printed).url);
    return await use(page);
  } finally {
    server.kill();
    await browser.close();
  }
}
