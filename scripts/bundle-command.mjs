// Bundles the command for a quick start. `node scripts/bundle-command.mjs BUNDLE` is the step that makes a code cache.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromRoot, runNode } from "./process.mjs";

const ENTRY = fromRoot("dist/cli.cjs");
/** Those with a code cache. */
const BUNDLES = ["command", "run", "explain"];

/** @type {import("rolldown").Plugin} */
const coreFromFile = {
  name: "core-from-file",
  load: {
    filter: { id: /core[\\/]binary\.ts$/ },
    handler: () =>
      `const whole = () => require("node:fs").readFileSync(require("node:path").join(__filename, "../coremask.wasm"));
      export { whole as calculatorBytes, whole as simulatorBytes };`,
  },
};

const TERMINAL_PROBE = "(p.stdout || {}).isTTY";

/**
 * The command decides on colour itself. The library's own guess would make Node's stream, which takes milliseconds.
 * @type {import("rolldown").Plugin}
 */
const withoutTerminalProbe = {
  name: "without-terminal-probe",
  transform: {
    filter: { id: /picocolors\.js$/ },
    handler(code) {
      if (!code.includes(TERMINAL_PROBE)) throw new Error("picocolors has changed how it finds a terminal.");
      return code.replace(TERMINAL_PROBE, "false");
    },
  },
};

/**
 * What each bundle leaves out.
 * @type {Record<string, RegExp>}
 */
const LEFT_OUT = {
  command: /src[\\/]kubernetes[\\/]/,
  run: /cli[\\/](commands|python)[\\/](?!run\.ts)/,
  explain: /cli[\\/](commands|python)[\\/](?!explain\.ts)/,
  kubernetes: /cli[\\/](commands|python)[\\/](?!kubernetes\.ts)/,
};

/** @param {string} name */
async function bundle(name) {
  const { build } = await import("rolldown");
  return build({
    cwd: fromRoot(""),
    input: "src/cli/bin.ts",
    platform: "node",
    // Each is loaded when a file first needs it.
    external: name === "kubernetes" ? [] : ["yaml", "unbash", "dockerfile-ast"],
    resolve: { mainFields: ["module", "main"] },
    plugins: [
      coreFromFile,
      withoutTerminalProbe,
      { name: "without-other-verbs", load: { filter: { id: LEFT_OUT[name] }, handler: () => "export {};" } },
    ],
    // As they load, unused parts of jsonc-parser fill tables, and d3-dsv looks up the time zone.
    treeshake: {
      moduleSideEffects: [{ test: /jsonc-parser/, sideEffects: false }],
      manualPureFunctions: ["Date"],
    },
    // Otherwise V8 compiles every module at once, and the cache holds those that never run.
    optimization: { pifeForModuleWrappers: false },
    output: {
      file: `dist/${name}.cjs`,
      format: "cjs",
      codeSplitting: false,
      minify: { mangle: true, compress: true, codegen: { asciiOnly: true } },
      postBanner: "(function (exports, require, __filename) {",
      postFooter: "return exports; })",
    },
  });
}

/** @returns {Promise<string[]>} The files of all that is bundled. */
export async function bundleCommand() {
  const files = [];
  for (const name of Object.keys(LEFT_OUT)) files.push(...(await bundle(name)).output[0].moduleIds);
  copyFileSync(fromRoot("src/cli/start.cjs"), ENTRY);
  chmodSync(ENTRY, 0o755);
  for (const name of BUNDLES) runNode(["scripts/bundle-command.mjs", name], { quiet: true });
  return files;
}

/** V8 caches only the functions that have run. */
async function warm() {
  const { command, saveCache } = createRequire(import.meta.url)(ENTRY);
  const stateDir = mkdtempSync(join(tmpdir(), "coremask-"));
  const io = { env: {}, columns: 100, isTerminal: false, out() {}, err() {} };
  const host = ["--device", "mi300x", "--gpus", "2"];
  const lease = [...host, "--state-dir", stateDir, "--share", "25%"];
  // A ledger is checked only if another process wrote it.
  execFileSync(process.execPath, [ENTRY, "acquire", ...lease, "--name", "a"], { stdio: "pipe" });
  /** @type {Record<string, string[][]>} */
  const usual = {
    command: [
      ["plan", ...host, "a=25%", "b=rest"],
      ["acquire", ...lease, "--name", "b"],
    ],
    run: [["run", ...lease, "--", process.execPath, "-v"]],
    explain: [["explain", ...host, "HSA_CU_MASK=0:0-3"]],
  };
  for (const args of usual[process.argv[2] ?? ""] ?? []) await command.main(args, io);
  rmSync(stateDir, { recursive: true });
  saveCache();
}

if (BUNDLES.includes(process.argv[2] ?? "")) await warm();
