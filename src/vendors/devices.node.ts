import { statSync } from "node:fs";
import { checkText } from "../base/arguments.ts";
import { InputError, inputError } from "../base/errors.ts";
import { fileError, fileLabel, namingFile, readTextFile, systemCode } from "../base/read-file.node.ts";
import { listed, quote } from "../base/text.ts";
import { deepFreeze } from "../base/values.ts";
import type { ImportedDevices } from "../driver/devices/importer.ts";
import { importDevices, lookUpDevice, unknownDevice } from "./devices.ts";
import { vendorHosts } from "./registry.node.ts";

const hostSources = vendorHosts.flatMap(({ source }) => source ?? []);

/** What each way of finding this host's devices gives. Where one gives none, its diagnostics say why. */
export function discoverBackends(): (ImportedDevices & { readonly name: string })[] {
  return hostSources.map(({ name, discover }) => {
    try {
      return { name, ...discover() };
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      return { name, devices: [], diagnostics: cause.diagnostics };
    }
  });
}

/** This host's devices. Never throws because of a driver: the diagnostics say why one gave nothing. */
export function discoverDevices(): ImportedDevices {
  const found = discoverBackends();
  return deepFreeze({
    devices: found.flatMap(({ devices }) => devices),
    diagnostics: found.flatMap(({ diagnostics }) => diagnostics),
  });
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
  for (const source of hostSources) {
    const imported = source.readFolder(path);
    if (imported !== undefined) return deepFreeze(imported);
  }
  const formats = listed(
    hostSources.map(({ folderFormat }) => folderFormat),
    "or",
  );
  throw inputError("unknown-format", `The folder ${fileLabel(path)} holds no ${formats}.`);
}
