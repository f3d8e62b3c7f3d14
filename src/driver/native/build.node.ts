import { spawnSync } from "node:child_process";
import { accessSync, constants, copyFileSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { CoremaskError, invalidArgument } from "../../base/errors.ts";
import { quote } from "../../base/text.ts";
import { localAddonPath, nativeFolder } from "./addon.node.ts";
import { HAS_PRELOAD, preloadBeside } from "./preload.node.ts";

const LIBRARY_NAMES: Readonly<Record<string, string>> = {
  win32: "coremask_native.dll",
  darwin: "libcoremask_native.dylib",
};

function placing(output: string, write: () => void): void {
  try {
    write();
  } catch (cause) {
    const message = `${quote(output)} cannot be written. Give --output another place, and name that in COREMASK_ADDON.`;
    throw new CoremaskError("unwritable-file", message, { cause });
  }
}

/**
 * Builds with cargo alone, since an installed package has no development tools. Returns the paths of the addon and,
 * on Linux, of the preloaded library beside it.
 */
export function buildAddon(output: string = localAddonPath()): string[] {
  if (!output.endsWith(".node")) {
    const message = `Node loads an addon only from a file whose name ends in .node, so not from ${quote(output)}.`;
    throw invalidArgument(message);
  }
  // The build takes a while, so its place is checked first.
  placing(output, () => accessSync(`${dirname(output)}/`, constants.W_OK));
  const partial = `${output}.part`;
  const target = mkdtempSync(join(tmpdir(), "coremask-build-"));
  try {
    const { status, error } = spawnSync("cargo", ["build", "--release", "--locked", "--target-dir", target], {
      cwd: nativeFolder(),
      stdio: ["ignore", 2, 2],
    });
    if (error !== undefined)
      throw new CoremaskError("no-cargo", "cargo could not be started. Install Rust 1.88 or later.", {
        cause: error,
      });
    if (status !== 0)
      throw new CoremaskError("build-failed", "cargo could not build the addon. Its messages are above.");
    const files = {
      [LIBRARY_NAMES[process.platform] ?? "libcoremask_native.so"]: output,
      ...(HAS_PRELOAD && { "libcoremask_preload.so": preloadBeside(output) }),
    };
    for (const [built, place] of Object.entries(files))
      placing(place, () => {
        // Writing over a library that a process has loaded would crash that process.
        copyFileSync(join(target, "release", built), partial);
        renameSync(partial, place);
      });
    return Object.values(files).map((place) => resolve(place));
  } finally {
    rmSync(target, { recursive: true, force: true });
    rmSync(partial, { force: true });
  }
}
