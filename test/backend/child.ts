// Runs checks in a process of their own, for libraries that must be preloaded or that read variables as they start.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "rolldown";
import type { CheckResult } from "./conformance.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Bundles a TypeScript file, named from the project's root. The result is inside the project, to find the addon. */
export async function bundle(path: string): Promise<URL> {
  const file = join(ROOT, "node_modules", ".cache", "coremask", `${path.replace(/\W/g, "-")}.mjs`);
  const draft = `${file}.${randomUUID()}`;
  await build({
    input: resolve(ROOT, path),
    platform: "node",
    resolve: { mainFields: ["module", "main"] },
    logLevel: "silent",
    output: { file: draft, format: "esm", codeSplitting: false },
  });
  // Another test may be loading the same bundle.
  renameSync(draft, file);
  return pathToFileURL(file);
}

export interface ChildOptions {
  /** A file, named from the project's root, whose default export takes `argument` and gives a list of checks. */
  readonly module: string;
  /** Plain JSON. */
  readonly argument?: unknown;
  /** Added to this process's variables. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly timeoutMs?: number;
}

// The results are saved before each check, so that a crash is laid to the check that caused it.
const RUNNER = `
import { readFileSync, writeFileSync } from "node:fs";
const { default: checksFor } = await import(process.argv[2]);
const { argument } = JSON.parse(readFileSync(new URL("argument.json", import.meta.url), "utf8"));
const results = [];
const save = (...last) => writeFileSync(new URL("results.json", import.meta.url), JSON.stringify([...results, ...last]));
for (const { name, run } of await checksFor(argument)) {
  save({ name, failure: "The process ended during this check." });
  results.push({ name, failure: await (async () => run())().then(() => null, (error) => String(error?.stack ?? error)) });
}
save();
`;

/** A result for each check that began, and a last one for the way that the process ended. */
export async function runChecksInChild(options: ChildOptions): Promise<CheckResult[]> {
  const { module, argument, env, timeoutMs = 50_000 } = options;
  const url = await bundle(module);
  const folder = mkdtempSync(join(tmpdir(), "coremask-checks-"));
  const beside = (name: string) => join(folder, name);
  try {
    writeFileSync(beside("runner.mjs"), RUNNER);
    writeFileSync(beside("argument.json"), JSON.stringify({ argument }));
    writeFileSync(beside("results.json"), "[]");
    const child = spawn(process.execPath, [beside("runner.mjs"), url.href], {
      cwd: ROOT,
      env: { ...process.env, ...env },
      stdio: ["ignore", "ignore", "pipe"],
      timeout: timeoutMs,
      killSignal: "SIGKILL",
    });
    let errors = "";
    child.stderr.on("data", (text) => {
      errors = `${errors}${text}`.slice(-4000);
    });
    const [status, signal] = await once(child, "close");
    const failure = status === 0 ? null : `It ended with ${signal ?? `status ${status}`}.\n${errors}`;
    return [...JSON.parse(readFileSync(beside("results.json"), "utf8")), { name: "exits cleanly", failure }];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
