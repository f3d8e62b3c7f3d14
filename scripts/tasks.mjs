// Every npm script goes through here, so that each works on a fresh clone and needs no POSIX shell.
import { existsSync, statSync } from "node:fs";
import { fromRoot, runNode, runTool } from "./process.mjs";

function installIfNeeded() {
  const installed = fromRoot("node_modules/.package-lock.json");
  const lock = fromRoot("package-lock.json");
  if (existsSync(installed) && statSync(installed).mtimeMs >= statSync(lock).mtimeMs) return;
  const npm = process.env.npm_execpath;
  if (npm === undefined) throw new Error("Dependencies are missing. Run this through npm, as in `npm test`.");
  console.error("Installing dependencies...");
  runNode([npm, "ci", "--ignore-scripts", "--include=dev", "--loglevel=error"], { quiet: true });
}

/** @type {Record<string, (args: string[]) => void>} */
const tasks = {
  build: () => {},
  "build:native": (args) =>
    runTool("@napi-rs/cli", [
      "build",
      "--platform",
      "--release",
      "--no-js",
      "--manifest-path",
      "native/Cargo.toml",
      "--output-dir",
      "native",
      ...args,
    ]),
  // npm moves to the root, but the user's paths are relative to where they typed the command.
  start: (args) =>
    args.length > 0
      ? runNode([fromRoot("dist/cli.cjs"), ...args], { cwd: process.env.INIT_CWD })
      : runNode(["scripts/tour.mjs"]),
  test: (args) => runTool("vitest", ["run", ...args]),
  check: () => {
    runTool("@biomejs/biome", ["ci", "--colors=off", "--error-on-warnings", "."]);
    runTool("typescript", ["-p", "tsconfig.json"]);
  },
  screenshot: () => runNode(["scripts/screenshot.mjs"]),
  bench: (args) => {
    runTool("rolldown", ["-c", "scripts/bench.config.mjs"], { quiet: true });
    runNode(["build/bench/index.js", ...args]);
  },
  fuzz: ([target = "", seconds = "60"]) => {
    if (target === "abi") {
      process.env.COREMASK_FUZZ_SECONDS = seconds;
      return runTool("vitest", ["run", "test/embed/fuzz.test.ts"]);
    }
    runTool("rolldown", ["-c", "scripts/fuzz.config.mjs"], { quiet: true });
    runNode(["build/fuzz/long-run.js", target, seconds]);
  },
};

const [name = "", ...args] = process.argv.slice(2);
const task = tasks[name];
if (task === undefined) throw new Error(`Unknown task "${name}". Tasks: ${Object.keys(tasks).join(", ")}.`);
installIfNeeded();
runNode(["scripts/build.mjs"]);
task(args);
