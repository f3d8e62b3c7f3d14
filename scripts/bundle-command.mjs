// Bundles the command for a quick start. `node scripts/bundle-command.mjs warm` is the step that makes its code cache.
import { chmodSync, copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromRoot, runNode } from "./process.mjs";

const ENTRY = fromRoot("dist/cli.cjs");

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

export async function bundleCommand() {
  const { build } = await import("rolldown");
  await build({
    cwd: fromRoot(""),
    input: "src/cli/bin.ts",
    platform: "node",
    // Each is loaded when a file first needs it.
    external: ["yaml", "unbash", "dockerfile-ast"],
    resolve: { mainFields: ["module", "main"] },
    plugins: [coreFromFile, withoutTerminalProbe],
    output: {
      file: "dist/command.cjs",
      format: "cjs",
      codeSplitting: false,
      minify: { mangle: true, compress: true, codegen: { asciiOnly: true } },
      postBanner: "(function (exports, require, __filename) {",
      postFooter: "return exports; })",
    },
  });
  copyFileSync(fromRoot("src/cli/start.cjs"), ENTRY);
  chmodSync(ENTRY, 0o755);
  runNode(["scripts/bundle-command.mjs", "warm"], { quiet: true });
}

/** V8 caches only the functions that have run. */
async function warm() {
  const { command, saveCache } = createRequire(import.meta.url)(ENTRY);
  const stateDir = mkdtempSync(join(tmpdir(), "coremask-"));
  const io = { env: {}, columns: 100, isTerminal: false, out() {}, err() {} };
  const host = ["--device", "mi300x", "--gpus", "2"];
  for (const args of [
    ["explain", ...host, "HSA_CU_MASK=0:0-3"],
    ["plan", ...host, "a=25%", "b=rest"],
    // A ledger is checked only if it is not the one written last.
    ["acquire", ...host, "--state-dir", stateDir, "--name", "a", "--share", "25%"],
    ["acquire", ...host, "--state-dir", join(stateDir, "other"), "--name", "b", "--share", "25%"],
    ["run", ...host, "--state-dir", stateDir, "--share", "25%", "--", process.execPath, "-v"],
  ])
    await command.main(args, io);
  rmSync(stateDir, { recursive: true });
  saveCache();
}

if (process.argv[2] === "warm") await warm();
