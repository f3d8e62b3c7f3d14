// A scenario file, with the device file and the traces that it names.
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { checkObject, checkText } from "../base/arguments.ts";
import { type Diagnostic, error } from "../base/diagnostic.ts";
import { InputError, inputError, revised } from "../base/errors.ts";
import { namingFile, readTextFile } from "../base/read-file.node.ts";
import { isRecord, validate } from "../base/validate.ts";
import type { ImportedDevices } from "../driver/devices/importer.ts";
import type { Scenario, Tenant } from "../model/scenario.ts";
import { readDevices } from "../vendors/devices.node.ts";
import { lookUpDevice } from "../vendors/devices.ts";
import type { ImportedProfile } from "./profile/import.ts";
import { readProfileSync, traceFilesOf } from "./profile/read.node.ts";
import { checkScenario } from "./scenario/check.ts";
import { readScenarioText, type ScenarioSource } from "./scenario/read.ts";
import { profileSchema } from "./scenario/schema.ts";

export interface ScenarioFile extends ScenarioSource {
  /** What there was to say about the device file and the traces that the scenario names. */
  readonly diagnostics: readonly Diagnostic[];
}

/** Any heap holds this much, so a usual run need not load `node:v8` to ask. */
const SMALL_TEXT = 32 * 1024;
/** The heap's limit includes its young generation, where nothing stays. */
const RESERVED_BYTES = 64 * 1024 * 1024;

const freeHeapBytes = (): number =>
  Math.max(0, process.getBuiltinModule("node:v8").getHeapStatistics().total_available_size - RESERVED_BYTES);

/** The lines and paths of a problem in another file are that file's, so they stay inside the message. */
function readingFor<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    throw new InputError([error(cause.code, cause.message, { path })], { cause });
  }
}

function readNamedDevices(device: unknown, folder: string): ImportedDevices | undefined {
  if (typeof device !== "string" || device === "") return undefined;
  const path = resolve(folder, device);
  const isFile = /[./\\]/.test(device) || (lookUpDevice(device) === undefined && existsSync(path));
  return isFile ? readingFor("device", () => readDevices(path)) : undefined;
}

/** @param card The file's own, which a trace that names none is taken to be from. */
function readNamedProfile(
  tenant: Tenant,
  index: number,
  folder: string,
  card: unknown,
): ImportedProfile | undefined {
  if (!isRecord(tenant) || tenant.profile === undefined) return undefined;
  const path = `tenants[${index}].profile`;
  const files = traceFilesOf(validate(profileSchema(), tenant.profile, path));
  const rival = (["kernels", "traced"] as const).find((member) => tenant[member] !== undefined);
  if (rival !== undefined)
    throw inputError("conflicting-members", `This tenant has profile and ${rival}. Keep one of them.`, {
      path,
    });
  const resolved = files.map((file) => ({ ...file, path: resolve(folder, file.path) }));
  const graph = tenant.graph === true;
  return readingFor(path, () => {
    try {
      return readProfileSync(resolved, { graph });
    } catch (cause) {
      const isUnnamed = cause instanceof InputError && cause.code === "device-needed";
      if (!isUnnamed || typeof card !== "string" || lookUpDevice(card) === undefined) throw cause;
      return readProfileSync(resolved, { graph, device: card });
    }
  });
}

function withNamedFiles(
  written: Scenario,
  folder: string,
  card: unknown,
): Pick<ScenarioFile, "scenario" | "diagnostics"> {
  const imported = readNamedDevices(written.device, folder);
  const listed: readonly Tenant[] = Array.isArray(written.tenants) ? written.tenants : [];
  const profiles = listed.map((tenant, index) => readNamedProfile(tenant, index, folder, card));
  const traced = profiles.find((profile) => profile !== undefined)?.device;
  const device = imported?.devices ?? written.device ?? traced;
  const tenants = listed.map((tenant, index) => {
    if (profiles[index] === undefined) return tenant;
    const [{ name: _name, ...step }, { profile: _profile, ...own }] = [profiles[index].tenant, tenant];
    return { ...step, requests: {}, ...own };
  });
  const findings = profiles.flatMap((profile, index) =>
    (profile?.diagnostics ?? [])
      .filter(({ code }) => code !== "stream-imported")
      .map((finding) => ({ ...finding, path: `tenants[${index}].profile` })),
  );
  return {
    scenario: { ...written, ...(device !== undefined && { device }), ...(traced && { tenants }) },
    diagnostics: [...(imported?.diagnostics ?? []), ...findings],
  };
}

/**
 * Reads and checks a scenario file, or standard input for `-`. The result holds the devices of a device file in place of
 * its path, and the step of each `profile` in place of that.
 * @param overrides Members that replace the file's before it is checked.
 * @throws InputError with a line and column for each problem.
 */
export function readScenarioFile(path: string, overrides: Partial<Scenario> = {}): ScenarioFile {
  checkText("A path", path);
  checkObject("The overrides", overrides);
  const text = readTextFile(path);
  return namingFile(path, () => {
    const { scenario: inFile, locate } = readScenarioText(
      text,
      text.length > SMALL_TEXT ? freeHeapBytes() : Number.POSITIVE_INFINITY,
    );
    try {
      const file = withNamedFiles({ ...inFile, ...overrides }, dirname(path), inFile.device);
      checkScenario(file.scenario);
      return { ...file, locate };
    } catch (cause) {
      throw revised(cause, (problems) => problems.map(locate).sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
    }
  });
}
