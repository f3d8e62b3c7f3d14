// The studio runs only in a browser, so under `--coverage` its lines are counted by Chromium.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { fromRoot } from "../support/root.ts";

const PAGE = "build/studio-coverage";
const COUNTS = fromRoot(`${PAGE}/counts`);

/** The folder to serve, and what to call before the page closes. */
export async function watchCoverage(page) {
  if (!process.env.COREMASK_PAGE_COVERAGE) return { folder: fromRoot("dist/studio"), save() {} };
  await page.coverage.startJSCoverage({ resetOnNavigation: false });
  async function save() {
    const scripts = await page.coverage.stopJSCoverage();
    for (const { functions } of scripts.filter(({ url }) => url.endsWith("/studio.js")))
      writeFileSync(`${COUNTS}/${randomUUID()}.json`, JSON.stringify(functions));
  }
  return { folder: fromRoot(PAGE), save };
}

/** A reporter. It builds a page that maps back to its source, and puts the page's counts in place of Node's. */
export default class StudioCoverage {
  async onInit({ config }) {
    if (!config.coverage.enabled) return;
    process.env.COREMASK_PAGE_COVERAGE = "1";
    rmSync(fromRoot(PAGE), { recursive: true, force: true });
    const { bundleStudio } = await import("../../scripts/bundle-studio.mjs");
    await bundleStudio(PAGE, { sourcemap: "hidden" });
    mkdirSync(COUNTS);
  }

  async onCoverage(coverage) {
    const runs = readdirSync(COUNTS).map((name) => JSON.parse(readFileSync(`${COUNTS}/${name}`, "utf8")));
    if (runs.length === 0) return;
    const { default: convert } = await import("ast-v8-to-istanbul");
    const { parseAst } = await import("vitest/node");
    const script = fromRoot(`${PAGE}/studio.js`);
    const code = readFileSync(script, "utf8");
    const sourceMap = JSON.parse(readFileSync(`${script}.map`, "utf8"));
    const isStudio = (path) => path.startsWith(fromRoot("src/studio/"));
    coverage.filter((path) => !isStudio(path));
    for (const functions of runs) {
      const url = pathToFileURL(script).href;
      const files = await convert({ code, sourceMap, ast: parseAst(code), coverage: { url, functions } });
      coverage.merge(Object.fromEntries(Object.entries(files).filter(([path]) => isStudio(path))));
    }
  }
}
