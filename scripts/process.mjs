import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** @param {string} path */
export const fromRoot = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/**
 * Runs Node, by default in the project's root, and exits with its status if it fails.
 * @param {string[]} args
 * @param {{ quiet?: boolean, cwd?: string | undefined }} [options] `quiet` keeps standard output clean by sending it to standard error.
 */
export function runNode(args, { quiet = false, cwd = fromRoot("") } = {}) {
  const { status } = spawnSync(process.execPath, args, {
    cwd,
    stdio: ["inherit", quiet ? 2 : "inherit", "inherit"],
  });
  if (status !== 0) process.exit(status ?? 1);
}

/**
 * Runs a package's first command without its shell shim.
 * @param {string} name
 * @param {string[]} args
 * @param {{ quiet?: boolean }} [options]
 */
export function runTool(name, args, options) {
  /** @type {{ bin: Record<string, string> }} */
  const { bin } = JSON.parse(readFileSync(fromRoot(`node_modules/${name}/package.json`), "utf8"));
  runNode([`node_modules/${name}/${Object.values(bin)[0]}`, ...args], options);
}
