import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { checkObject, checkText } from "../base/arguments.ts";
import { type Diagnostic, error } from "../base/diagnostic.ts";
import { InputError } from "../base/errors.ts";
import { namingFile, readTextFile } from "../base/read-file.node.ts";
import { readDevices } from "../vendors/devices.node.ts";
import { lookUpDevice } from "../vendors/devices.ts";
import type { ImportedDevices } from "../vendors/importer.ts";
import { checkScenario } from "./check.ts";
import { readScenarioWithin, type ScenarioSource } from "./read.ts";
import type { Scenario } from "./scenario.ts";

export interface ScenarioFile extends ScenarioSource {
  /** What there was to say about the device file that the scenario names, if it names one. */
  readonly diagnostics: readonly Diagnostic[];
}

/** Any heap holds this much, so a usual run need not load `node:v8` to ask. */
const SMALL_TEXT = 32 * 1024;
/** The heap's limit includes its young generation, where nothing stays. */
const RESERVED_BYTES = 64 * 1024 * 1024;

const freeHeapBytes = (): number =>
  Math.max(0, process.getBuiltinModule("node:v8").getHeapStatistics().total_available_size - RESERVED_BYTES);

function readNamedFile(device: unknown, folder: string): ImportedDevices | undefined {
  if (typeof device !== "string" || device === "") return undefined;
  const path = resolve(folder, device);
  const isFile = /[./\\]/.test(device) || (lookUpDevice(device) === undefined && existsSync(path));
  if (!isFile) return undefined;
  try {
    return readDevices(path);
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    // The cause's lines and paths are those of the other file, so they stay inside the message.
    throw new InputError([error(cause.code, cause.message, { path: "device" })], { cause });
  }
}

/**
 * Reads and checks a scenario file, or standard input for `-`. If it names a device file, the result
 * holds that file's devices in place of the path.
 * @param overrides Members that replace the file's before it is checked.
 * @throws InputError with a line and column for each problem.
 */
export function readScenarioFile(path: string, overrides: Partial<Scenario> = {}): ScenarioFile {
  checkText("A path", path);
  checkObject("The overrides", overrides);
  const text = readTextFile(path);
  return namingFile(path, () => {
    const { scenario: inFile, locate } = readScenarioWithin(
      text,
      text.length > SMALL_TEXT ? freeHeapBytes() : Number.POSITIVE_INFINITY,
    );
    const written = { ...inFile, ...overrides };
    try {
      const imported = readNamedFile(written.device, dirname(path));
      const scenario = imported ? { ...written, device: imported.devices } : written;
      checkScenario(scenario);
      return { scenario, locate, diagnostics: imported?.diagnostics ?? [] };
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      const located = cause.diagnostics.map(locate).sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
      throw new InputError(located as [Diagnostic, ...Diagnostic[]], { cause });
    }
  });
}
