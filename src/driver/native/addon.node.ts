import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { CoremaskError } from "../../base/errors.ts";
import { packageFolder } from "../../base/package.node.ts";

const INTERFACE_VERSION = 2;

/** As `native/addon/src/lib.rs` defines it. A failure is an `Error` whose message is JSON. */
export interface AddonSession {
  createQueue(controls: object): number;
  ask(queue: number | null, request: string, details: object): unknown;
  createBuffer(queue: number, bytes: number): { id: number; handle: bigint };
  loadModule(queue: number, image: Uint8Array, options: object): number;
  kernel(module: number, name: string): { id: number; facts: Record<string, unknown> | null };
  write(queue: number, buffer: number, offset: number, bytes: Uint8Array): void;
  read(queue: number, buffer: number, offset: number, length: number): number;
  take(event: number, target: Uint8Array): void;
  copy(queue: number, from: number, fromOffset: number, to: number, toOffset: number, length: number): void;
  launch(queue: number, kernel: number, packet: Uint8Array, length: number): void;
  record(queue: number): number;
  isDone(event: number): boolean;
  waitFor(event: number): void;
  elapsedUs(start: number, end: number): number;
  isIdle(queue: number): boolean;
  wait(queue: number): void;
  dispose(id: number): void;
  close(): void;
}

export interface Addon {
  readonly INTERFACE_VERSION: number;
  listDevices(runtime: string, options: object): unknown;
  cudaProcesses(options: object, uuid: string): unknown;
  readonly Session: new (runtime: string, options: object, index: number) => AddonSession;
}

export const nativeFolder = (): string => join(packageFolder(), "native");

/** As @napi-rs/cli names builds, such as `linux-x64-gnu`. */
export function platformName(): string {
  const abi = { linux: "-gnu", win32: "-msvc" }[process.platform as string] ?? "";
  return `${process.platform}-${process.arch}${abi}`;
}

export const localAddonPath = (): string => join(nativeFolder(), `coremask.${platformName()}.node`);

const loaded = new Map<string, Addon>();

function unavailable(reason: string, cause?: unknown): CoremaskError {
  return new CoremaskError("backend-unavailable", `${reason} "coremask build-native" builds it, with Rust.`, {
    cause,
  });
}

/** Takes the first of: `path`, `COREMASK_ADDON`, a local build, and the platform's package. */
export function loadAddon(path: string | undefined = process.env.COREMASK_ADDON): Addon {
  const local = localAddonPath();
  const target = path ? resolve(path) : existsSync(local) ? local : `coremask-${platformName()}`;
  // Node would read a file of any other name as JavaScript.
  if (path && !path.endsWith(".node"))
    throw unavailable(`The native addon must be a file whose name ends in .node, not ${target}.`);
  let addon = loaded.get(target);
  try {
    addon ??= createRequire(import.meta.url)(target) as Addon;
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    if (code !== "MODULE_NOT_FOUND")
      throw unavailable(`The native addon could not be loaded: ${message}.`, cause);
    throw unavailable(
      path ? `There is no native addon at ${target}.` : "The native addon is not built.",
      cause,
    );
  }
  if (addon.INTERFACE_VERSION !== INTERFACE_VERSION)
    throw unavailable("The native addon is of another version.");
  loaded.set(target, addon);
  return addon;
}
