import { statSync } from "node:fs";
import { checkText } from "../base/arguments.ts";
import { InputError, inputError } from "../base/errors.ts";
import { fileError, fileLabel, namingFile, readTextFile, systemCode } from "../base/read-file.node.ts";
import { listed, quote } from "../base/text.ts";
import { deepFreeze } from "../base/values.ts";
import type { ImportedDevices } from "../driver/devices/importer.ts";
import type { Environment } from "../driver/launcher.ts";
import type { Discovery } from "../driver/vendor-host.ts";
import { importDevices, lookUpDevice, unknownDevice } from "./devices.ts";
import { vendorHosts } from "./registry.node.ts";

export interface NamedDiscovery extends Discovery {
  readonly name: string;
  readonly vendor: string;
}

/** What each way of finding devices without a runtime gives. One that starts a program comes after one that does not. */
export function* discoveries(env: Environment = {}, only?: string): Generator<NamedDiscovery> {
  const hosts = vendorHosts.toSorted((a, b) => Number(!a.source?.folder) - Number(!b.source?.folder));
  for (const { id: vendor, source } of hosts) {
    if (source === undefined || vendor !== (only ?? vendor)) continue;
    try {
      yield { name: source.name, vendor, ...source.discover(env) };
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      yield { name: source.name, vendor, devices: [], diagnostics: cause.diagnostics };
    }
  }
}

/** The first vendor's that has cards, or else an integrated GPU, or else the reasons why there is nothing. */
export function bestDiscovery(found: Iterable<NamedDiscovery>): Discovery & { readonly vendor?: string } {
  const passed: NamedDiscovery[] = [];
  for (const discovery of found) {
    if (discovery.isRough || (discovery.devices.length > 0 && !discovery.isIntegrated)) return discovery;
    passed.push(discovery);
  }
  const diagnostics = passed.flatMap((discovery) => discovery.diagnostics);
  return passed.find(({ devices }) => devices.length > 0) ?? { devices: [], diagnostics };
}

/** This host's devices, of one vendor. Never throws because of a driver: the diagnostics say why there are none. */
export function discoverDevices(): ImportedDevices {
  const { devices, diagnostics } = bestDiscovery(discoveries());
  return deepFreeze({ devices, diagnostics });
}

/** Reads a catalogue name, a file, a folder or, for `-`, standard input. `./mi300x` is a file. */
export function readDevices(nameOrPath: string): ImportedDevices {
  checkText("A device's name or path", nameOrPath);
  if (nameOrPath === "-") return readFile(nameOrPath);
  const isPath = /[./\\]/.test(nameOrPath);
  const device = isPath ? undefined : lookUpDevice(nameOrPath);
  if (device !== undefined) return deepFreeze({ devices: [device], diagnostics: [] });

  let isFolder: boolean;
  try {
    isFolder = statSync(nameOrPath).isDirectory();
  } catch (cause) {
    if (isPath || systemCode(cause) !== "ENOENT") throw fileError(nameOrPath, cause);
    const problem = `There is no device ${quote(nameOrPath)} in the catalogue, and no file of that name.`;
    throw unknownDevice(nameOrPath, problem);
  }
  return isFolder ? readFolder(nameOrPath) : readFile(nameOrPath);
}

function readFile(path: string): ImportedDevices {
  const text = readTextFile(path);
  return namingFile(path, () => importDevices(text));
}

function readFolder(path: string): ImportedDevices {
  const readers = vendorHosts.flatMap(({ source }) => source?.folder ?? []);
  for (const { read } of readers) {
    const imported = read(path);
    if (imported !== undefined) return deepFreeze(imported);
  }
  const formats = listed(
    readers.map(({ format }) => format),
    "or",
  );
  throw inputError("unknown-format", `The folder ${fileLabel(path)} holds no ${formats}.`);
}
