// Finds the library that keeps a program to its lease, and writes the variables that `native/preload/src/settings.rs` reads.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { invalidArgument } from "../../base/errors.ts";
import { quote } from "../../base/text.ts";
import { localAddonPath, platformName } from "./addon.node.ts";

export const HAS_PRELOAD = process.platform === "linux";

const FILE = "libcoremask-preload.so";

export const preloadBeside = (addon: string): string => join(dirname(resolve(addon)), FILE);

/** It is where `loadAddon` takes the addon from. Undefined if it is not built. */
export function findPreload(addon: string | undefined = process.env.COREMASK_ADDON): string | undefined {
  const packages = createRequire(import.meta.url).resolve.paths("coremask") ?? [];
  const places = addon
    ? [preloadBeside(addon)]
    : [
        preloadBeside(localAddonPath()),
        ...packages.map((folder) => join(folder, `coremask-${platformName()}`, FILE)),
      ];
  return places.find((place) => existsSync(place));
}

export interface Preload {
  /** From `findPreload`. This and `account` are absolute, and as the program sees them. */
  readonly library: string;
  /** A file that starts empty, that all the lease's processes can write, and that no other lease uses. Needed for a cap. */
  readonly account?: string | undefined;
  /** The variables that the program would otherwise get. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/** What the lease has of one card. */
export interface PreloadedCard {
  readonly card: string;
  readonly memory?: number | undefined;
  readonly [field: string]: string | number | undefined;
}

export function preloadEnvironment(
  variable: string,
  cards: readonly PreloadedCard[],
  { library, account, env = {} }: Preload,
): Record<string, string> {
  if (/[\s:]/.test(library))
    throw invalidArgument(
      `LD_PRELOAD cannot name ${quote(library)}, because it splits at spaces and colons. Give "coremask build-native --output" another place, and name that in COREMASK_ADDON.`,
    );
  const isCapped = cards.some(({ memory }) => memory !== undefined);
  if (isCapped && account === undefined) throw invalidArgument("A memory cap needs an account file.");
  const fieldsOf = (card: PreloadedCard) =>
    Object.entries(card).flatMap(([name, value]) => (value === undefined ? [] : [`${name}=${value}`]));
  // The library calls the driver directly, so the user's own come first. An outer lease's copy is replaced.
  const others = (env.LD_PRELOAD ?? "").split(/[ :]/).filter((path) => path && !path.endsWith(FILE));
  return {
    LD_PRELOAD: [...others, library].join(":"),
    [variable]: cards.map((card) => fieldsOf(card).join(",")).join(";"),
    ...(isCapped && { COREMASK_ACCOUNT: String(account) }),
  };
}
