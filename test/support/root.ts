// Apart from files.ts, because the bundled fuzzer cannot import vitest.
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Paths from the project's root, with forward slashes. */
export const filesIn = (folder, ending) =>
  readdirSync(fromRoot(folder), { recursive: true })
    .map((name) => `${folder}/${String(name).replaceAll("\\", "/")}`)
    .filter((path) => path.endsWith(ending));
