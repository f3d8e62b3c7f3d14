// The cards in the output of nvidia-smi or of CUDA's sample deviceQuery.
import { type Diagnostic, warning } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { checkLimit, limits } from "../../../base/limits.ts";
import { counted, listedUpTo, quote } from "../../../base/text.ts";
import { findProblems } from "../../../base/validate.ts";
import type { ImportedDevices, Importer, Line } from "../../../driver/devices/importer.ts";
import { deviceNamed } from "../../../driver/devices/names.ts";
import { type CudaDevice, mpsClientsOf } from "../device.ts";
import { cudaCatalogue } from "./catalogue.ts";
import { isCutShort, type Model, modelsNamed, smsOfProfile } from "./models.ts";
import { describeCard, type ReportedCard } from "./reported-card.ts";
import { cudaDeviceSchema } from "./schema.ts";
import { type ListedCard, type ListedInstance, type Listing, readSmiListing } from "./smi-listings.ts";

type Imported = ImportedDevices<CudaDevice>;

const FAILURE =
  /^(?:NVIDIA-SMI has failed|Failed to initialize NVML|No devices (?:were )?found|cudaGetDeviceCount returned)/;

function checked(reported: ReportedCard, line: number): CudaDevice {
  const { title, computeCapability } = reported;
  if (Number(computeCapability) < 7) {
    const message = `${quote(title)} has compute capability ${computeCapability}. Neither MPS percentages nor green contexts divide a card before 7.0.`;
    throw inputError("unsupported-device", message, { line });
  }
  const device = describeCard(reported);
  const [problem] = findProblems(cudaDeviceSchema(), device);
  if (problem === undefined) return device;
  const message = `The figures of ${quote(title)} give an impossible value for ${problem.path}. ${problem.message}`;
  throw inputError("inconsistent-device", message, { line });
}

function cutShort(found: number, stated: number): Diagnostic[] {
  const message = `This lists ${counted(found, "GPU")} of a host with at least ${stated}, so they may have the wrong numbers.`;
  return found < stated ? [warning("possibly-truncated", message)] : [];
}

function modelOf({ name, memoryBytes, line }: ListedCard): Model {
  if (name === undefined)
    throw inputError("truncated", 'This GPU has no "Product Name". Save all of "nvidia-smi -q".', { line });
  const models = modelsNamed(name, memoryBytes);
  const [first] = models;
  if (first && models.every(({ units }) => units === first.units)) return first;
  const choices = listedUpTo(4, models, ({ title, units }) => `${title} (${units} SMs)`);
  const problem = first
    ? `${quote(name)} fits several cards: ${choices}`
    : `${quote(name)} is not a card that coremask knows`;
  const remedy = isCutShort(name)
    ? 'The table cut its name short, so add the output of "nvidia-smi -L".'
    : 'Import the output of deviceQuery, or find the card with the addon ("coremask build-native").';
  throw inputError("unknown-model", `${problem}, and nvidia-smi does not print its SMs. ${remedy}`, { line });
}

function instanceOf(card: CudaDevice, model: Model, instance: ListedInstance): CudaDevice {
  const { profile = "", uuid, line } = instance;
  const units = instance.units ?? smsOfProfile(model, profile);
  const memoryBytes = instance.memoryBytes ?? Number(/(\d+)gb/.exec(profile)?.[1]) * 2 ** 30;
  if (!units || !memoryBytes) {
    const message = 'The size of this MIG instance is unknown. Add all the output of "nvidia-smi -q".';
    throw inputError("unknown-model", message, { line });
  }
  // An instance has whole eighths of the memory, and as much of its bandwidth.
  const eighths = Math.max(1, Math.min(8, Math.round((8 * memoryBytes) / card.memoryBytes)));
  const bandwidth = deviceNamed(card.name, cudaCatalogue())?.memoryBytesPerSecond;
  const size = profile || `${units}sm`;
  const reported = {
    name: `${card.name}-mig-${size}`,
    title: `${card.title} MIG ${size}`,
    computeCapability: card.computeCapability,
    units,
    memoryBytes,
    memoryBytesPerSecond: bandwidth && (bandwidth * eighths) / 8,
    mpsClients: Math.ceil((mpsClientsOf(card) * units) / card.units),
    uuid,
    migOf: card.uuid ?? card.pci,
  };
  return checked(reported, line);
}

function describeListing({ cards, attached, showsInstances, cudaVersion }: Listing): Imported {
  const diagnostics = cutShort(
    cards.size,
    Math.max(attached, ...[...cards.keys()].map((index) => index + 1)),
  );
  const titles = new Set<string>();
  const devices = [...cards]
    .sort(([a], [b]) => a - b)
    .flatMap(([index, listed]) => {
      const model = modelOf(listed);
      const { name = "", uuid, pci, memoryBytes = model.memoryBytes, instances, line } = listed;
      const { units, computeCapability } = model;
      const title = isCutShort(name) ? model.title : name;
      const card = checked({ title, units, computeCapability, memoryBytes, uuid, pci, cudaVersion }, line);
      titles.add(title);
      if (instances.size > 0) {
        const parent = { ...card, pci: pci ?? `GPU ${index}` };
        return [...instances.values()].map((instance) => instanceOf(parent, model, instance));
      }
      if (!listed.isMig) return [card];
      const message = showsInstances
        ? `GPU ${index} is in MIG mode with no instance, so nothing can run on it, and it is left out.`
        : `GPU ${index} is in MIG mode, so a program gets only an instance of it. To list those, add the output of "nvidia-smi -L".`;
      diagnostics.push(warning("mig-unlisted", message, { line }));
      return showsInstances ? [] : [card];
    });
  checkLimit("devices", devices.length, limits.devices);
  if (devices.some(({ migOf, uuid }) => migOf !== undefined && uuid === undefined)) {
    const message =
      'Only its UUID selects a MIG instance, and this listing has none. Before you use a CUDA_VISIBLE_DEVICES that is made from it, add the output of "nvidia-smi -L".';
    diagnostics.push(warning("mig-needs-uuid", message));
  }
  if (titles.size > 1) {
    const message =
      "These cards are of several models, and are numbered as nvidia-smi does. CUDA puts the fastest first, so an index means the same to a program only with CUDA_DEVICE_ORDER=PCI_BUS_ID.";
    diagnostics.push(warning("gpu-order-assumed", message));
  }
  return { devices, diagnostics };
}

function readSmi(lines: readonly Line[]): Imported | undefined {
  const listing = readSmiListing(lines);
  if (listing.cards.size > 0) return describeListing(listing);
  const failure = lines.find(({ text }) => FAILURE.test(text));
  if (failure !== undefined) {
    const message = `This holds no GPU, only a failure: ${quote(failure.text)}.`;
    return { devices: [], diagnostics: [warning("no-gpu", message, { line: failure.number })] };
  }
  const sign = lines.find(({ text }) => /NVSMI LOG|^\| NVIDIA-SMI \d/.test(text));
  if (sign === undefined) return undefined;
  const message = "This is from nvidia-smi, but lists no GPU. Save all of its output, unfiltered.";
  throw inputError("truncated", message, { line: sign.number });
}

function queriedCard(title: string, block: readonly Line[], listed: readonly ListedCard[]): CudaDevice {
  const line = block[0]?.number as number;
  const find = (pattern: RegExp) => block.flatMap(({ text }) => pattern.exec(text)?.slice(1) ?? []);
  const required = (what: string, pattern: RegExp): string => {
    const [value] = find(pattern);
    if (value !== undefined) return value;
    const message = `${quote(title)} has no ${what}. The listing was cut short, or lines were taken out.`;
    throw inputError("truncated", message, { line });
  };
  const [domain, bus, slot] = find(/^Device PCI Domain ID.*: (\d{1,5}) \/ (\d{1,3}) \/ (\d{1,2})$/).map(
    (number, at) =>
      Number(number)
        .toString(16)
        .padStart(at === 0 ? 4 : 2, "0"),
  );
  const pci = slot && `${domain}:${bus}:${slot}.0`;
  const uuid = listed.find((card) => pci && card.pci === pci)?.uuid;
  const reported = {
    title,
    computeCapability: required("compute capability", /^CUDA Capability Major.*: (\d{1,2}\.\d)$/),
    memoryBytes: Number(required("global memory", /^Total amount of global memory.*\((\d{1,15}) bytes\)$/)),
    units: Number(required("count of multiprocessors", /^\( ?(\d{1,4})\) Multiprocessors/)),
    cudaVersion: Number(find(/^CUDA Driver Version\D*(\d+\.\d)/)[0]),
    ...(title.includes(" MIG ") ? { migOf: uuid ?? pci ?? title } : { pci, uuid }),
  };
  return checked(reported, line);
}

/** It has the driver's own figures and CUDA's own order. A listing of nvidia-smi beside it adds the UUIDs. */
function readDeviceQuery(lines: readonly Line[]): Imported | undefined {
  if (!lines.some(({ text }) => /^CUDA Capability Major|^Detected \d+ CUDA Capable/.test(text)))
    return undefined;
  const heads = lines.flatMap(({ text, number: line }, at) => {
    const [, index, title] = /^Device (\d{1,4}): ["“](.{1,100})["”]$/.exec(text) ?? [];
    return title === undefined ? [] : [{ index: Number(index), title, at, line }];
  });
  if (heads.length === 0)
    throw inputError(
      "truncated",
      'This is from deviceQuery, but has no "Device" heading. Save all of its output.',
    );
  checkLimit("devices", heads.length, limits.devices);
  const listed = [...readSmiListing(lines).cards.values()];
  const devices = heads.map(({ index, title, at, line }, position) => {
    if (index <= (heads[position - 1]?.index ?? -1))
      throw inputError("several-listings", "A second listing starts here. Keep one.", { line });
    return queriedCard(title, lines.slice(at, heads[position + 1]?.at), listed);
  });
  const [stated = 0] = lines.flatMap(({ text }) => /^Detected (\d{1,4}) CUDA/.exec(text)?.[1] ?? []);
  const diagnostics = cutShort(devices.length, Math.max(Number(stated), (heads.at(-1)?.index ?? 0) + 1));
  return { devices, diagnostics };
}

export const smiImporter: Importer<CudaDevice> = { format: "nvidia-smi output", read: readSmi };
export const deviceQueryImporter: Importer<CudaDevice> = {
  format: "deviceQuery output",
  read: readDeviceQuery,
};
