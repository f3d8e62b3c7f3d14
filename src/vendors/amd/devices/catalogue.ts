import { counted } from "../../../base/text.ts";
import { deepFreeze, once } from "../../../base/values.ts";
import type { CatalogueEntry } from "../../../model/device.ts";
import type { AmdDevice } from "../device.ts";
import { hasWgps } from "./gfx.ts";
import { ALIASES, MODES, PRODUCTS, PROVENANCE, type Product, SOURCES } from "./products.ts";

/** A catalogue entry, and what recognises it in an import. */
export interface Part {
  readonly entry: CatalogueEntry<AmdDevice>;
  /** The entry of the unpartitioned product, whose name a partition reports as its own. */
  readonly whole: CatalogueEntry<AmdDevice>;
  readonly chipIds: readonly number[];
}

export const amdParts = /* @__PURE__ */ once((): readonly Part[] => deepFreeze(PRODUCTS.flatMap(partsOf)));

export function amdCatalogue(): readonly CatalogueEntry<AmdDevice>[] {
  return amdParts().map(({ entry }) => entry);
}

/** A device's structure in a few words: "gfx942, 8 dies of 4 engines". */
export function summarise({ gfx, dies, enginesPerDie, arraysPerEngine, wgp }: AmdDevice): string {
  const levels = [
    dies > 1 && `${dies} dies`,
    counted(enginesPerDie, "engine"),
    arraysPerEngine > 1 && `${arraysPerEngine} arrays`,
  ];
  return [gfx, levels.filter(Boolean).join(" of "), wgp && "CUs in pairs"].filter(Boolean).join(", ");
}

function partsOf(product: Product): Part[] {
  const [name, model, gfx, units, dies, enginesPerDie, memoryGiB, gbPerSecond, chipIds] = product;
  const { sources, unverified = [] } = PROVENANCE[name];
  const wgp = hasWgps(gfx);
  const device: AmdDevice = {
    vendor: "amd",
    name,
    title: `AMD ${model}`,
    gfx,
    units,
    dies,
    enginesPerDie,
    arraysPerEngine: wgp ? 2 : 1,
    wgp,
    ...(memoryGiB === null ? {} : { memoryBytes: memoryGiB * 2 ** 30 }),
    memoryBytesPerSecond: gbPerSecond * 1e9,
    waveSize: wgp ? 32 : 64,
    wavesPerCu: gfx === "gfx906" || gfx === "gfx908" ? 40 : 32,
    ldsBytes: (gfx === "gfx950" ? 160 : 64) * 1024,
  };
  const whole = {
    device,
    aliases: [...(ALIASES[name] ?? []), ...(MODES[name] ? [`${name}-spx`] : [])],
    summary: summarise(device),
    source: sources.map((source) => SOURCES[source]).join("; "),
    unverified,
  };
  const partitions = Object.entries(MODES[name] ?? {}).map(([mode, dies]) =>
    partitionEntry(whole, mode, dies),
  );
  return [whole, ...partitions].map((entry) => ({ entry, whole, chipIds }));
}

function partitionEntry(
  whole: CatalogueEntry<AmdDevice>,
  mode: string,
  dies: number,
): CatalogueEntry<AmdDevice> {
  const { name, title, units } = whole.device;
  const partitions = whole.device.dies / dies;
  const shareOf = (member: "memoryBytes" | "memoryBytesPerSecond") => {
    const total = whole.device[member];
    return total === undefined ? {} : { [member]: Math.floor(total / partitions) };
  };
  const device: AmdDevice = {
    ...whole.device,
    name: `${name}-${mode}`,
    title: `${title}, ${mode.toUpperCase()} partition`,
    units: units / partitions,
    dies,
    ...shareOf("memoryBytes"),
    ...shareOf("memoryBytesPerSecond"),
  };
  // AMD states the memory of this partition alone. The others are given an equal share as well.
  const isMemoryStated = device.name === "mi300x-cpx";
  return {
    device,
    aliases: [],
    summary: `${summarise(device)}, ${partitions} to a card`,
    source: [
      ...new Set([...whole.source.split("; "), SOURCES.modes]),
      ...(isMemoryStated ? [SOURCES.partitioning] : []),
    ].join("; "),
    unverified: [
      ...new Set([...whole.unverified, ...(isMemoryStated ? [] : ["memoryBytes"]), "memoryBytesPerSecond"]),
    ],
  };
}
