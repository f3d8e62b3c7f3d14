// Apart from files.ts, because the bundled fuzzer cannot import vitest.
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Paths from the project's root, with forward slashes. */
export const filesIn = (folder: string, ending: string) =>
  readdirSync(fromRoot(folder), { recursive: true })
    .map((name) => `${folder}/${String(name).replaceAll("\\", "/")}`)
    .filter((path: string) => path.endsWith(ending));
