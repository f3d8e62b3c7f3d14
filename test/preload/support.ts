// Starts the programs of test/fixtures/leased as a lease would.
import { spawnSync } from "node:child_process";
import { renameSync } from "node:fs";
import { dirname, join } from "node:path";
import type { TestContext } from "vitest";
import { findPreload, type Preload } from "../../src/driver/native/preload.node.ts";
import { compileC } from "../support/c.ts";
import { scratchFile } from "../support/files.ts";

export const CAP = 512 * 2 ** 20;

export type Variables = Record<string, string | undefined>;

export function newLease(context: TestContext, env: Variables = {}): Preload {
  const library = findPreload();
  context.skip(library === undefined, "needs the preloaded library");
  return { library: String(library), account: scratchFile("account", ""), env };
}

export function run(env: Variables, program: string, ...args: (string | number)[]) {
  const { status, stdout, stderr } = spawnSync(program, args.map(String), {
    env: { PATH: process.env.PATH, ...env },
    encoding: "utf8",
  });
  return { status, stdout, stderr };
}

export const passes = { status: 0, stderr: "" };

function compileLibrary(context: TestContext, source: string, name: string, flags: string[]): string {
  const built: string = compileC(context, source, [
    "-shared",
    "-fPIC",
    `-Wl,-Bsymbolic,-soname,${name}`,
    ...flags,
  ]);
  renameSync(built, join(dirname(built), name));
  return join(dirname(built), name);
}

/** The doubles of the driver and NVML, under their real names. */
export function nvidiaDoubles(context: TestContext, ...definitions: string[]) {
  const flags = ["-pthread", "-DWHOLE_PROGRAMS", '-DLOG_PATH="/dev/null"', ...definitions];
  const driver = compileLibrary(context, "test/fixtures/cuda/driver.c", "libcuda.so.1", flags);
  const linked = ["-Wl,--no-as-needed", driver, `-Wl,-rpath,${dirname(driver)}`];
  const nvml = compileLibrary(context, "test/fixtures/cuda/nvml.c", "libnvidia-ml.so.1", linked);
  return { nvml, linked, env: { LD_LIBRARY_PATH: `${dirname(driver)}:${dirname(nvml)}` } };
}
