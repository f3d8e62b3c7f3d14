// The four forms in which nvidia-smi lists cards. One text may hold several, and each adds what it knows.
import { dsvFormat } from "d3-dsv";
import { inputError } from "../../../base/errors.ts";
import { checkLimit, limits } from "../../../base/limits.ts";
import { quote } from "../../../base/text.ts";
import type { Line } from "../../../driver/devices/importer.ts";
import { isCutShort, modelsNamed } from "./models.ts";

export interface ListedInstance {
  readonly line: number;
  profile?: string;
  uuid?: string;
  units?: number;
  memoryBytes?: number;
}

export interface ListedCard {
  readonly line: number;
  name?: string;
  uuid?: string;
  pci?: string;
  memoryBytes?: number;
  isMig?: boolean;
  /** By their numbers on the card. */
  readonly instances: Map<number, ListedInstance>;
}

const PCI = /\b([0-9a-f]{4,8}):([0-9a-f]{2}:[0-9a-f]{2}\.\d)\b/i;
const UUID = /^(GPU|MIG)-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/i;

function pciIn(text = ""): string | undefined {
  const [, domain, rest] = PCI.exec(text.toLowerCase()) ?? [];
  return domain && `${domain.replace(/^0+(?=.{4})/, "")}:${rest}`;
}

/** People blank out UUIDs before they share a listing, and drivers before 470 give an instance none of its own. */
function uuidIn(text = ""): string | undefined {
  const [, kind, digits = ""] = UUID.exec(text) ?? [];
  return kind && `${kind.toUpperCase()}-${digits.toLowerCase()}`;
}

const bytesIn = (text = ""): number | undefined =>
  Number(/^(\d{1,9}) ?(?:MiB)?$/i.exec(text)?.[1]) * 2 ** 20 || undefined;

/** The second figure of "22MiB / 71424MiB". */
const totalIn = (cell = ""): number | undefined => bytesIn(cell.split("/")[1]?.trim());

export class Listing {
  /** By nvidia-smi's index. */
  readonly cards = new Map<number, ListedCard>();
  /** Whether a card in MIG mode would have its instances listed, had it any. */
  showsInstances = false;
  /** How many cards the listing says that the host has. */
  attached = 0;
  cudaVersion: number | undefined;

  card(index: number, line: number, facts: Omit<ListedCard, "line" | "instances"> = {}): ListedCard {
    const card: ListedCard = this.cards.get(index) ?? { line, instances: new Map() };
    checkLimit("devices", this.cards.set(index, card).size, limits.devices);
    const names = [card.name, facts.name].filter((name) => name && !isCutShort(name));
    const pairs = [names, [card.uuid, facts.uuid], [card.pci, facts.pci]];
    const [old, other] = pairs.find(([a, b]) => a && b && a !== b) ?? [];
    if (old && other) {
      const message = `GPU ${index} is ${quote(other)} here and ${quote(old)} before, so this holds listings of several hosts. Keep one.`;
      throw inputError("several-listings", message, { line });
    }
    card.name = names[0] ?? card.name ?? facts.name;
    card.uuid ??= facts.uuid;
    card.pci ??= facts.pci;
    card.memoryBytes ??= facts.memoryBytes;
    card.isMig ||= facts.isMig;
    return card;
  }

  instance(card: ListedCard, index: number, line: number): ListedInstance {
    const instance = card.instances.get(index) ?? { line };
    checkLimit("devices", card.instances.set(index, instance).size, limits.devices);
    return instance;
  }
}

/** A card has two or three rows, and a MIG instance has one in a table below. */
function readTable(lines: readonly Line[], listing: Listing): void {
  let card: ListedCard | undefined;
  for (const { text, number: line } of lines) {
    const [, first = "", second, third = ""] = text.split("|", 5).map((cell) => cell.trim());
    const [, index, name] = /^(\d{1,4}) (.{1,100}?) ?(?:On|Off|N\/A|ERR!|TCC|WDDM|MCDM)$/.exec(first) ?? [];
    const [, parent, number] = /^(\d{1,4}) \d+ \d+ (\d{1,4})$/.exec(first) ?? [];
    const owner = listing.cards.get(Number(parent));
    if (index !== undefined && pciIn(second)) {
      card = listing.card(Number(index), line, { name, pci: pciIn(second) });
    } else if (owner !== undefined) {
      const units = Number.parseInt(third, 10) || undefined;
      Object.assign(listing.instance(owner, Number(number), line), { units, memoryBytes: totalIn(second) });
    } else if (card !== undefined && second !== undefined) {
      card.memoryBytes ??= totalIn(second);
      card.isMig ||= third === "Enabled";
    } else card = undefined;
    listing.showsInstances ||= first === "MIG devices:";
  }
}

/** `nvidia-smi -L`. */
function readList(lines: readonly Line[], listing: Listing): void {
  let card: ListedCard | undefined;
  for (const { text, number: line } of lines) {
    const [, index, name, uuid] = /^GPU (\d{1,4}): (.{1,100}?) \(UUID: ?([^)]*)\)?$/.exec(text) ?? [];
    const [, profile, number, own] =
      /^MIG (\S{1,30}) Device (\d{1,4}): \(UUID: ?([^)]*)\)?$/.exec(text) ?? [];
    if (index !== undefined) {
      card = listing.card(Number(index), line, { name, uuid: uuidIn(uuid) });
      listing.showsInstances = true;
    } else if (card !== undefined && profile !== undefined) {
      Object.assign(listing.instance(card, Number(number), line), { profile, uuid: uuidIn(own) });
    }
  }
}

/** Where a form has no indexes, cards are numbered as they first come. A log repeats them. */
function numbering(): (identity: unknown) => number {
  const seen = new Map<unknown, number>();
  return (identity) => seen.get(identity) ?? seen.set(identity, seen.size).size - 1;
}

/** `nvidia-smi -q`. A line with no value heads those below it. */
function readQuery(lines: readonly Line[], listing: Listing): void {
  const indexOf = numbering();
  let [card, instance, heading]: [ListedCard?, ListedInstance?, string?] = [];
  let index = 0;
  for (const { text, number: line } of lines) {
    const [label = "", value] = text.split(/ ?: /, 2);
    const pci = /^GPU \S+$/.test(text) ? pciIn(text) : undefined;
    if (label === "Attached GPUs") listing.attached = Number(value) || 0;
    if (pci !== undefined) {
      index = indexOf(pci);
      [card, instance] = [listing.card(index, line, { pci }), undefined];
    } else if (card === undefined) continue;
    else if (value === undefined) heading = label;
    else if (label === "Product Name") listing.card(index, line, { name: value.slice(0, 100) });
    else if (label === "GPU UUID") {
      // The instances come before this.
      listing.card(index, line, { uuid: uuidIn(value) });
      [instance, listing.showsInstances] = [undefined, true];
    } else if (heading === "MIG Mode" && label === "Current") card.isMig ||= value === "Enabled";
    else if (heading === "MIG Device" && label === "Index")
      instance = listing.instance(card, Number(value), line);
    else if (instance && label === "Multiprocessor count") instance.units = Number(value) || undefined;
    else if (heading?.endsWith("FB Memory Usage") && label === "Total")
      (instance ?? card).memoryBytes ??= bytesIn(value);
  }
}

const looksNvidia = (cell: string): boolean => /^(?:NVIDIA|Tesla|GeForce|Quadro|GRID) /.test(cell);
const isKnown = (cell: string): boolean => modelsNamed(cell, undefined).length > 0;

/** `nvidia-smi --query-gpu`, in any order of columns. Without the header, fields are told by their looks. */
function readCsv(lines: readonly Line[], listing: Listing): void {
  const rows = lines.map(({ text, tabbed = text }) => {
    const separator = [",", ";"].find((mark) => text.includes(mark));
    const [cells = []] = dsvFormat(separator ?? "\t").parseRows(separator ? text : tabbed);
    return cells.map((cell) => cell.trim());
  });
  const indexOf = numbering();
  const isBare = rows.every((cells) => cells.some((cell) => looksNvidia(cell) && isKnown(cell)));
  let columns: string[] = [];
  for (const [at, cells] of rows.entries()) {
    if (cells.some((cell) => /^(?:gpu_)?name$/i.test(cell))) {
      // With a pid, the rows are processes.
      columns = cells.includes("pid") ? [] : cells.map((cell) => cell.toLowerCase().replace(/ .*/, ""));
      continue;
    }
    // A leading tab is indentation where it makes the row or the header the longer, and otherwise an empty cell.
    const excess = cells.length - columns.length;
    const shift = Math.max(-columns.findIndex(Boolean), Math.min(excess, cells.findIndex(Boolean)));
    const field = (...names: string[]) => cells.find((_, at) => names.includes(columns[at - shift] ?? ""));
    const name = isBare ? cells.find(looksNvidia) : field("name", "gpu_name");
    const uuid = name && cells.map((cell) => uuidIn(cell)).find(Boolean);
    if (!name || !(uuid || looksNvidia(name) || isKnown(name))) {
      if (cells.some(Boolean)) columns = [];
      continue;
    }
    const pci = cells.map((cell) => pciIn(cell)).find(Boolean);
    const line = lines[at]?.number as number;
    const index = /^\d{1,4}$/.test(field("index") ?? "")
      ? Number(field("index"))
      : indexOf(uuid ?? pci ?? at);
    // A row that was cut short may end inside a number.
    const memoryBytes = excess < shift ? undefined : bytesIn(field("memory.total"));
    const isMig = field("mig.mode.current") === "Enabled";
    listing.card(index, line, { name: name.slice(0, 100), uuid, pci, memoryBytes, isMig });
    listing.attached = Number(field("count")) || listing.attached;
    // Driver 590 came with CUDA 13.1.
    if (Number.parseInt(field("driver_version") ?? "", 10) >= 590) listing.cudaVersion ??= 13.1;
  }
}

export function readSmiListing(lines: readonly Line[]): Listing {
  const listing = new Listing();
  const versions = lines.flatMap(({ text }) => /\bCUDA (?:UMD )?Version ?: (\d+\.\d)/.exec(text)?.[1] ?? []);
  listing.cudaVersion = Number(versions[0]) || undefined;
  for (const read of [readTable, readList, readQuery, readCsv]) read(lines, listing);
  return listing;
}
