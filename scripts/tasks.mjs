// Every npm script goes through here, so that each works on a fresh clone and needs no POSIX shell.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, renameSync, statSync } from "node:fs";
import { parseArgs } from "node:util";
import { fromRoot, runNode, runTool } from "./process.mjs";

function installIfNeeded() {
  const installed = fromRoot("node_modules/.package-lock.json");
  const lock = fromRoot("package-lock.json");
  if (existsSync(installed) && statSync(installed).mtimeMs >= statSync(lock).mtimeMs) return;
  const npm = process.env.npm_execpath;
  if (npm === undefined) throw new Error("Dependencies are missing. Run this through npm, as in `npm test`.");
  console.error("Installing dependencies...");
  const flags = ["--global=false", "--ignore-scripts", "--include=dev", "--loglevel=error"];
  runNode([npm, "ci", ...flags], { quiet: true });
}

/** @param {string[]} args Those of `napi build`, whose `--target` holds here too. */
function buildPreload(args) {
  const { target } = parseArgs({ args, options: { target: { type: "string" } }, strict: false }).values;
  if (typeof target === "string" && !target.endsWith("-linux-gnu")) return;
  const build = [
    "build",
    "--release",
    "--locked",
    "--package=coremask-preload",
    "--message-format=json-render-diagnostics",
  ];
  const messages = execFileSync("cargo", [...build, ...(target ? [`--target=${target}`] : [])], {
    cwd: fromRoot("native"),
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
  });
  // The last message says that the build has ended.
  const [built] = JSON.parse(String(messages.trim().split("\n").at(-2))).filenames;
  const place = fromRoot("native/libcoremask-preload.so");
  // Writing over a library that a process has loaded would crash that process.
  copyFileSync(built, `${place}.part`);
  renameSync(`${place}.part`, place);
}

/** @type {Record<string, (args: string[]) => void | Promise<void>>} */
const tasks = {
  build: () => {},
  prepare: () => {},
  "build:native": (args) => {
    const addon = ["--manifest-path", "native/addon/Cargo.toml", "--output-dir", "native"];
    runTool("@napi-rs/cli", ["build", "--platform", "--release", "--no-js", ...addon, ...args]);
    if (process.platform === "linux") buildPreload(args);
  },
  "build:python": async () => (await import("./wheel.mjs")).buildWheel(),
  // python/hatch_build.py runs this.
  "stage:python": async () => (await import("./wheel.mjs")).stageWheel(),
  // npm moves to the root, but the user's paths are relative to where they typed the command.
  start: (args) =>
    args.length > 0
      ? runNode([fromRoot("dist/cli.cjs"), ...args], { cwd: process.env.INIT_CWD })
      : runNode(["scripts/tour.mjs"]),
  test: (args) => runTool("vitest", ["run", ...args]),
  "test:cluster": async (args) => {
    for (const part of ["kubernetes", "slurm"])
      execFileSync(fromRoot(`.ci/install-${part}.sh`), { stdio: "inherit" });
    // Claims are capped and confined by the preloaded library.
    await tasks["build:native"]?.([]);
    runTool("vitest", ["run", "--config", "vitest.cluster.config.ts", ...args]);
  },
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
    const folder = { abi: "embed", preload: "preload" }[target];
    if (folder !== undefined) {
      process.env.COREMASK_FUZZ_SECONDS = seconds;
      return runTool("vitest", ["run", `test/${folder}/fuzz.test.ts`]);
    }
    runTool("rolldown", ["-c", "scripts/fuzz.config.mjs"], { quiet: true });
    runNode(["build/fuzz/long-run.js", target, seconds]);
  },
};

const [name = "", ...args] = process.argv.slice(2);
const task = tasks[name];
if (task === undefined) throw new Error(`Unknown task "${name}". Tasks: ${Object.keys(tasks).join(", ")}.`);
// npm has installed before `prepare`, except in a global install from git, which is how pre-commit gets its hook.
if (name !== "prepare" || !existsSync(fromRoot("node_modules"))) installIfNeeded();
runNode(["scripts/build.mjs"]);
await task(args);
