// nvidia-smi prints no card's SMs, so they are found by its name.
import { once } from "../../../base/values.ts";
import { cudaCatalogue } from "./catalogue.ts";

export interface Model {
  readonly title: string;
  readonly computeCapability: string;
  readonly units: number;
  readonly memoryBytes: number;
}

/**
 * Cards outside the catalogue, by capability: the name, SMs and GB. From Wikipedia's tables, in
 * https://github.com/voidful/gpu-info-api/blob/03a6b34/gpu.json. Those lack the GV100, V100S, A800, L20, H200 NVL
 * and H800 PCIe, whose figures are unverified.
 */
// biome-ignore format: A table.
const OTHERS: Readonly<Record<string, readonly (readonly [string, number, number])[]>> = {
  "7.0": [["TITAN V", 80, 12], ["Quadro GV100", 80, 32], ["V100S-PCIE-32GB", 80, 32]],
  "7.5": [
    ["GTX 1660", 22, 6], ["GTX 1660 SUPER", 22, 6], ["GTX 1660 Ti", 24, 6], ["RTX 2060", 30, 6], ["RTX 2060", 34, 12],
    ["RTX 2060 SUPER", 34, 8], ["RTX 2070", 36, 8], ["RTX 2070 SUPER", 40, 8], ["RTX 2080", 46, 8],
    ["RTX 2080 SUPER", 48, 8], ["RTX 2080 Ti", 68, 11], ["TITAN RTX", 72, 24], ["Quadro RTX 4000", 36, 8],
    ["Quadro RTX 5000", 48, 16], ["Quadro RTX 6000", 72, 24], ["Quadro RTX 8000", 72, 48],
  ],
  "8.0": [["A800-SXM4-80GB", 108, 80], ["A800 80GB PCIe", 108, 80]],
  "8.6": [
    ["RTX 3060", 28, 12], ["RTX 3060 Ti", 38, 8], ["RTX 3070", 46, 8], ["RTX 3070 Ti", 48, 8], ["RTX 3080", 68, 10],
    ["RTX 3080", 70, 12], ["RTX 3080 Ti", 80, 12], ["RTX 3090 Ti", 84, 24], ["RTX 3060 Laptop GPU", 30, 6],
    ["RTX 3070 Laptop GPU", 40, 8], ["RTX A2000", 26, 6], ["RTX A2000 12GB", 26, 12], ["RTX A4000", 48, 16],
    ["RTX A4500", 56, 20], ["RTX A5000", 64, 24], ["RTX A5500", 80, 24], ["A2", 10, 16], ["A16", 10, 16],
  ],
  "8.9": [
    ["RTX 4060", 24, 8], ["RTX 4060 Ti", 34, 8], ["RTX 4060 Ti", 34, 16], ["RTX 4070", 46, 12], ["RTX 4070 SUPER", 56, 12],
    ["RTX 4070 Ti", 60, 12], ["RTX 4070 Ti SUPER", 66, 16], ["RTX 4080", 76, 16], ["RTX 4080 SUPER", 80, 16],
    ["RTX 4090 D", 114, 24], ["RTX 4050 Laptop GPU", 20, 6], ["RTX 4060 Laptop GPU", 24, 8],
    ["RTX 4070 Laptop GPU", 36, 8], ["RTX 4080 Laptop GPU", 58, 12], ["RTX 4090 Laptop GPU", 76, 16],
    ["RTX 2000 Ada Generation", 22, 16], ["RTX 4000 Ada Generation", 48, 20], ["RTX 4000 SFF Ada Generation", 48, 20],
    ["RTX 4500 Ada Generation", 60, 24], ["RTX 5000 Ada Generation", 100, 32], ["L20", 92, 48],
  ],
  "9.0": [["H200 NVL", 132, 140], ["H800 PCIe", 114, 80]],
  "12.0": [
    ["RTX 5060", 30, 8], ["RTX 5060 Ti", 36, 8], ["RTX 5060 Ti", 36, 16], ["RTX 5070", 48, 12], ["RTX 5070 Ti", 70, 16],
    ["RTX 5080", 84, 16],
  ],
};

/** ECC and the driver take up to an eighth of what a card is sold with. */
const MEMORY_TOLERANCE = 0.13;

const keyOf = (name: string): string => name.toLowerCase().replace(/nvidia|geforce|tesla|[^a-z0-9]/g, "");

const models = /* @__PURE__ */ once(() => [
  ...cudaCatalogue().map(({ device: { title = "", ...device }, aliases }) => ({
    model: { title, ...device },
    keys: [title, device.name, ...aliases].map(keyOf),
  })),
  ...Object.entries(OTHERS).flatMap(([computeCapability, rows]) =>
    rows.map(([name, units, gb]) => ({
      model: { title: `NVIDIA ${name}`, computeCapability, units, memoryBytes: gb * 2 ** 30 },
      keys: [keyOf(name)],
    })),
  ),
]);

/** The table of nvidia-smi ends a long name with dots. */
export const isCutShort = (name: string): boolean => /(?:\.\.\.|…)$/.test(name);

/** The models that a card may be, the nearest in memory first. */
export function modelsNamed(name: string, memoryBytes: number | undefined): Model[] {
  const [key, isCut] = [keyOf(name), isCutShort(name)];
  // "NVIDIA GeForce ..." could be a card that is not listed here.
  if (isCut && !/\d/.test(key)) return [];
  const distance = (model: Model) => Math.abs((memoryBytes ?? model.memoryBytes) / model.memoryBytes - 1);
  const named = models()
    .filter(({ keys }) => keys.some((known) => (isCut ? known.startsWith(key) : known === key)))
    .map(({ model }) => model)
    .sort((a, b) => distance(a) - distance(b));
  const near = named.filter((model) => distance(model) <= MEMORY_TOLERANCE);
  return near.length > 0 || isCut ? near : named;
}

/**
 * The SMs of a MIG profile such as `3g.40gb` or `1c.3g.40gb`, from published listings of `nvidia-smi mig -lgip`.
 * Undefined for a card of which none is known.
 */
export function smsOfProfile(card: Model, profile: string): number | undefined {
  const [, part, slices = "", gb] = /^(?:(\d)c\.)?(\d)g\.(\d+)gb/.exec(profile) ?? [];
  if (gb === undefined) return undefined;
  if (card.computeCapability === "8.0") return 14 * Number(part ?? slices);
  if (card.computeCapability !== "9.0" || card.units !== 132) return undefined;
  if (part !== undefined) return 16 * Number(part);
  const hasTwoEighths = Number(gb) * 2 ** 30 > card.memoryBytes * 0.2;
  return { 1: hasTwoEighths ? 26 : 16, 2: 32, 3: 60, 4: 64, 7: 132 }[slices];
}
