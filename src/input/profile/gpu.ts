// The GPU that a trace was recorded on.

import { type Diagnostic, info, warning } from "../../base/diagnostic.ts";
import { InputError, inputError } from "../../base/errors.ts";
import { listed, printable, quote } from "../../base/text.ts";
import type { UnitRoom } from "../../core/occupancy.ts";
import type { TracedCard, Tracing } from "../../driver/tracing.ts";
import type { Device } from "../../model/device.ts";
import { catalogue, checkDevice, lookUpDevice } from "../../vendors/devices.ts";
import { vendorOf, vendors } from "../../vendors/registry.ts";
import { type JsonObject, nameOf, wholeNumber } from "./recording.ts";

export interface Gpu {
  readonly device: Device;
  readonly tracing: Tracing;
  readonly room: UnitRoom;
  readonly effectiveUnits: number;
  readonly isInCatalogue: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

/** Where a trace does not say. */
const ASSUMED_MEMORY_BYTES = 2 ** 34;

export function gpuOf(device: Device, isInCatalogue = true, diagnostics: readonly Diagnostic[] = []): Gpu {
  const vendor = vendorOf(device);
  const { tracing } = vendor;
  if (tracing === undefined) {
    const traced = listed(vendors.filter((each) => each.tracing).map(({ title }) => title));
    const message = `Traces can be imported from ${traced} GPUs, but not from ${quote(device.name)}.`;
    throw inputError("unsupported-device", message);
  }
  const room = vendor.simulator({}).stepTraits(device).room as UnitRoom;
  const effectiveUnits = vendor.planner({}).capacity(device);
  return { device, tracing, room, effectiveUnits, isInCatalogue, diagnostics };
}

interface Reported extends TracedCard {
  readonly vendor: string;
  readonly tracing: Tracing;
}

function reportedBy(properties: JsonObject): Reported | undefined {
  const figure = (name: string) => wholeNumber(properties[name]) || undefined;
  const [title, processors, waveSize] = [nameOf(properties), figure("numSms"), figure("warpSize") ?? 32];
  if (processors === undefined) return undefined;
  const architecture = `${figure("computeMajor") ?? 0}.${figure("computeMinor") ?? 0}`;
  const memoryBytes = figure("totalGlobalMem") ?? ASSUMED_MEMORY_BYTES;
  for (const { id, tracing } of vendors) {
    const card = tracing?.recognise(
      { title, units: processors, architecture, memoryBytes, waveSize },
      properties,
    );
    if (tracing && card) return { ...card, vendor: id, tracing };
  }
  return undefined;
}

/** The catalogue's devices of the same vendor and architecture, the nearest in memory first. */
function relativesOf({ vendor, tracing, architecture, memoryBytes }: Reported): Device[] {
  const distance = (device: Device) => Math.abs((device.memoryBytes ?? 0) - memoryBytes);
  return catalogue()
    .map(({ device }) => device)
    .filter((device) => device.vendor === vendor && tracing.architectureOf(device) === architecture)
    .sort((a, b) => distance(a) - distance(b));
}

/** Descriptions that the card may have, the likeliest first. */
function descriptionsOf(reported: Reported): object[] {
  const { title, vendor, tracing, units, memoryBytes } = reported;
  const name =
    title
      .toLowerCase()
      .replace(/[^a-z0-9.]+/g, "-")
      .replace(/^-|-$/g, "")
      .slice(0, 60) || "traced-gpu";
  const common = {
    vendor,
    name: lookUpDevice(name) ? `traced-${name}` : name,
    ...(title.trim() && { title: printable(title).slice(0, 100) }),
    units,
    memoryBytes,
  };
  return tracing.guessMembers(reported, relativesOf(reported)).map((members) => ({ ...common, ...members }));
}

function describe(reported: Reported): Device | undefined {
  for (const description of descriptionsOf(reported)) {
    try {
      return checkDevice(description);
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
    }
  }
  return undefined;
}

/** Where a trace cannot say which GPU ran, the largest is taken. */
function propertiesOf(devices: readonly JsonObject[], index: number): JsonObject {
  const isUnnamed = devices.some((properties) => reportedBy(properties)?.tracing.namesItsGpu === false);
  const size = (properties: JsonObject) => reportedBy(properties)?.units ?? 0;
  if (isUnnamed) return devices.reduce((largest, other) => (size(other) > size(largest) ? other : largest));
  return devices.find(({ id }, position) => (id ?? position) === index) ?? {};
}

/** @param index The GPU's number in the trace. */
export function identifyGpu(devices: readonly JsonObject[], index: number): Gpu {
  const properties = propertiesOf(devices, index);
  const [title, reported] = [nameOf(properties), reportedBy(properties)];
  const named = lookUpDevice(title);
  const needed = (reason: string) =>
    inputError("device-needed", `${reason} Name the GPU that it was recorded on, as in --device h100.`);
  if (reported === undefined) {
    if (named !== undefined) return gpuOf(named);
    throw needed(
      title === ""
        ? `The trace does not describe GPU ${index}.`
        : `The trace's GPU, ${quote(title)}, is not in the catalogue.`,
    );
  }
  const sizes = new Set(devices.map((other) => reportedBy(other)?.units));
  const assumed = `The host had unlike GPUs, and ROCm does not say which one ran. The largest, ${quote(title)}, is taken. --device names another.`;
  const doubts = !reported.tracing.namesItsGpu && sizes.size > 1 ? [warning("gpu-assumed", assumed)] : [];
  const candidates = relativesOf(reported).filter(({ units }) => units === reported.units);
  if (candidates.some((device) => device === named)) return gpuOf(named as Device, true, doubts);
  const subject = `The trace's GPU, ${quote(title)} with ${reported.units} units,`;
  const [match] = candidates;
  if (match !== undefined) {
    const message = `${subject} is taken as ${match.name}, which has the same architecture and units.`;
    return gpuOf(match, true, [...doubts, info("similar-gpu", message)]);
  }
  const described = describe(reported);
  if (described === undefined)
    throw needed(`${subject} is not in the catalogue, and its figures describe no card.`);
  const message = `${subject} is not in the catalogue, so the scenario describes it from the trace. That does not give ${reported.tracing.untold}: add memoryBytesPerSecond.`;
  return gpuOf(described, false, [...doubts, warning("unknown-gpu", message)]);
}
