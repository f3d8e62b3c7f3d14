// Go and Python, as .ci/install-embed.sh installs them. Their programs get no PATH, and so no JavaScript.
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fromRoot, scratchFolder } from "../support/files.ts";

const GO = process.env.COREMASK_GO ?? "go";
const PYTHON = join(
  process.env.COREMASK_EMBED ?? join(homedir(), ".cache/coremask/embed"),
  "venv/bin/python",
);

/** A folder with all that a host needs of the package. */
export function shippedFiles() {
  const folder = scratchFolder();
  for (const name of ["coremask.wasm", "catalogue.json"])
    copyFileSync(fromRoot(`dist/${name}`), join(folder, name));
  return folder;
}

/** Throws what the tool printed, if it fails. */
export function goTool(context, folder, ...args) {
  const options = { cwd: fromRoot(folder), encoding: "utf8", env: { ...process.env, CGO_ENABLED: "0" } };
  const offline = { ...options, env: { ...options.env, GOPROXY: "off" } };
  const hasWazero = spawnSync(GO, ["list", "github.com/tetratelabs/wazero"], offline).status === 0;
  context.skip(!hasWazero, "needs Go and wazero, which .ci/install-embed.sh installs");
  return execFileSync(GO, args, options);
}

const runner =
  (program, first, env) =>
  (args, options = {}) =>
    spawnSync(program, [...first, ...args], { encoding: "utf8", env, maxBuffer: 2 ** 30, ...options });

export function goProgram(context, folder) {
  const program = join(scratchFolder(), "program");
  goTool(context, folder, "build", "-buildvcs=false", "-o", program, ".");
  return runner(program, [], {});
}

export function pythonProgram(context, ...first) {
  context.skip(!existsSync(PYTHON), "needs wasmtime, which .ci/install-embed.sh installs");
  return runner(PYTHON, ["-B", ...first], { PYTHONPATH: fromRoot("examples/python") });
}
