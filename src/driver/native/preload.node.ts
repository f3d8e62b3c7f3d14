// Finds the library that keeps a program to its lease.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { isPreloadable, PRELOAD_FILE } from "../preload.ts";
import { localAddonPath, platformName } from "./addon.node.ts";

export const HAS_PRELOAD = process.platform === "linux";

export const preloadBeside = (addon: string): string => join(dirname(resolve(addon)), PRELOAD_FILE);

/** It is where `loadAddon` takes the addon from. Undefined if it is not built, or `LD_PRELOAD` could not name it. */
export function findPreload(addon: string | undefined = process.env.COREMASK_ADDON): string | undefined {
  const packages = createRequire(import.meta.url).resolve.paths("coremask") ?? [];
  const places = addon
    ? [preloadBeside(addon)]
    : [
        preloadBeside(localAddonPath()),
        ...packages.map((folder) => join(folder, `coremask-${platformName()}`, PRELOAD_FILE)),
      ];
  return places.find((place) => existsSync(place) && isPreloadable(place));
}
