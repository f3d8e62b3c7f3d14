// Builds the page: a few files that any static host can serve, under any path.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { withoutBuffer } from "./portable.mjs";
import { fromRoot } from "./process.mjs";

/** @param {import("rolldown").OutputOptions} output */
export async function bundleStudio(dir = "dist/studio", output = { minify: true }) {
  const { build } = await import("rolldown");
  await build({
    cwd: fromRoot(""),
    input: { studio: "src/studio/main.tsx", "worker-thread": "src/worker/worker-thread.ts" },
    platform: "browser",
    plugins: [withoutBuffer],
    output: { dir, chunkFileNames: "[name]-[hash].js", ...output },
  });
  const own = readdirSync(fromRoot("src/studio/styles")).sort();
  const sheets = ["node_modules/uplot/dist/uPlot.min.css", ...own.map((name) => `src/studio/styles/${name}`)];
  writeFileSync(
    fromRoot(`${dir}/studio.css`),
    sheets.map((path) => readFileSync(fromRoot(path), "utf8")).join("\n"),
  );
  for (const name of ["index.html", "icon.svg"])
    copyFileSync(fromRoot(`src/studio/${name}`), fromRoot(`${dir}/${name}`));
  copyFileSync(fromRoot("dist/THIRD-PARTY-LICENSES.txt"), fromRoot(`${dir}/THIRD-PARTY-LICENSES.txt`));
}
