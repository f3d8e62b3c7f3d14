// Finds the library that keeps a program to its lease.
import { existsSync, lstatSync, mkdirSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { hashOf } from "../../base/numbers.ts";
import { attempt, ownUid, STICKY } from "../../base/system.node.ts";
import { isPreloadable, PRELOAD_FILE } from "../preload.ts";
import { localAddonPath, platformName } from "./addon.node.ts";

export const HAS_PRELOAD = process.platform === "linux";

export const preloadBeside = (addon: string): string => join(dirname(resolve(addon)), PRELOAD_FILE);

/** It is where `loadAddon` takes the addon from. Undefined if it is not built. */
export function findPreload(addon: string | undefined = process.env.COREMASK_ADDON): string | undefined {
  const packages = createRequire(import.meta.url).resolve.paths("coremask") ?? [];
  const places = addon
    ? [preloadBeside(addon)]
    : [
        preloadBeside(localAddonPath()),
        ...packages.map((folder) => join(folder, `coremask-${platformName()}`, PRELOAD_FILE)),
      ];
  return places.find(existsSync);
}

/** The library itself, or a link to it if `LD_PRELOAD` cannot name its path. Only this user can replace the link. */
export function preloadablePath(library: string, commonFolder: string): string {
  if (isPreloadable(library)) return library;
  const folder = join(commonFolder, `coremask-${ownUid()}-${(hashOf(library) >>> 0).toString(16)}`);
  attempt(() => mkdirSync(folder, { mode: 0o755 }));
  const stats = attempt(() => lstatSync(folder));
  if (!stats?.isDirectory() || stats.uid !== ownUid()) return library;
  // systemd-tmpfiles spares a sticky file, so the folder's name never comes free while a container still uses it.
  attempt(() => writeFileSync(join(folder, "keep"), "", { flag: "wx", mode: STICKY | 0o644 }));
  const link = join(folder, PRELOAD_FILE);
  attempt(() => symlinkSync(library, link));
  return attempt(() => readlinkSync(link)) === library ? link : library;
}
