import type { AmdDevice } from "../device.ts";

export const SOURCES = {
  specs: "ROCm/ROCm 671d2ace, docs/reference/gpu-arch-specs.rst",
  newerSpecs: "https://rocm.docs.amd.com/en/7.13.0-preview/reference/gpu-specs.html",
  topologies: "KFD nodes in ROCm/rocm-systems 70a23e15 and c9760648, rocprofiler-sdk tests/data/topology",
  plugin: "KFD nodes in ROCm/k8s-device-plugin ed764684, testdata",
  profiler: "ROCm/rocm-systems 1b1610fc, rocprofiler-compute tests/workloads/device_filter",
  emulator: "ROCm/rocm-systems 03423b06 and 11110c67, emulation/rocjitsu/configs",
  modes: "ROCm/rocm-systems 0027bd33, rocprofiler-compute src/utils/mi_gpu_spec.yaml",
  partitioning: "AMD's MI300X GPU partitioning overview",
  listings: "users' public rocminfo listings",
  reports: "users' public benchmark reports",
  navi31: "rocminfo in vampireLibrarianMonk/amd-gpu-hello 03581ac9, README.md",
  strixHalo: "rocminfo in danbev/learning-ai 17eb4132, notes/gmktec.md",
  wikipedia: "bandwidth in Wikipedia's tables, as voidful/gpu-info-api 03a6b34 has them in gpu.json",
  handbook: "bandwidth in stas00/ml-engineering 744d01e, compute/accelerator/README.md",
} as const;

/** What differs between products. The figures of waves, LDS and arrays follow from `gfx`. */
type Row<Name> = readonly [
  name: Name,
  model: string,
  gfx: string,
  units: number,
  dies: number,
  enginesPerDie: number,
  /** Null where the GPU borrows a variable part of the host's memory. */
  memoryGiB: number | null,
  /** The memory's peak bandwidth. */
  gbPerSecond: number,
  /** PCI device ids, virtual functions included. They only serve to name an import. */
  chipIds: readonly number[],
];

const ROWS = [
  ["radeon-vii", "Radeon VII", "gfx906", 60, 1, 4, 16, 1024, [0x66af]],
  ["mi50", "Instinct MI50", "gfx906", 60, 1, 4, 16, 1024, [0x66a1]],
  ["mi60", "Instinct MI60", "gfx906", 64, 1, 4, 32, 1024, [0x66a1]],
  ["mi100", "Instinct MI100", "gfx908", 120, 1, 8, 32, 1229, [0x738c]],
  ["mi210", "Instinct MI210", "gfx90a", 104, 1, 8, 64, 1638, [0x740f]],
  ["mi250", "Instinct MI250, one GCD", "gfx90a", 104, 1, 8, 64, 1638, [0x740c]],
  ["mi250x", "Instinct MI250X, one GCD", "gfx90a", 110, 1, 8, 64, 1638, [0x7408, 0x740c]],
  ["mi300a", "Instinct MI300A", "gfx942", 228, 6, 4, 128, 5300, [0x74a0, 0x74b4]],
  ["mi300x", "Instinct MI300X", "gfx942", 304, 8, 4, 192, 5300, [0x74a1, 0x74b5, 0x74a9, 0x74bd]],
  ["mi308x", "Instinct MI308X", "gfx942", 80, 4, 4, 192, 5300, [0x74a2, 0x74b6, 0x74a8, 0x74bc]],
  ["mi325x", "Instinct MI325X", "gfx942", 304, 8, 4, 256, 6000, [0x74a5, 0x74b9]],
  ["mi350x", "Instinct MI350X", "gfx950", 256, 8, 4, 288, 8000, [0x75a0, 0x75b0]],
  ["mi355x", "Instinct MI355X", "gfx950", 256, 8, 4, 288, 8000, [0x75a3, 0x75b3]],
  ["rx6800", "Radeon RX 6800", "gfx1030", 60, 1, 3, 16, 512, [0x73bf]],
  ["rx6800xt", "Radeon RX 6800 XT", "gfx1030", 72, 1, 4, 16, 512, [0x73bf]],
  ["rx6900xt", "Radeon RX 6900 XT", "gfx1030", 80, 1, 4, 16, 512, [0x73bf, 0x73af]],
  ["rx7800xt", "Radeon RX 7800 XT", "gfx1101", 60, 1, 3, 16, 624, [0x747e]],
  ["rx7900xtx", "Radeon RX 7900 XTX", "gfx1100", 96, 1, 6, 24, 960, [0x744c]],
  ["rx9070xt", "Radeon RX 9070 XT", "gfx1201", 64, 1, 4, 16, 640, [0x7550]],
  ["radeon-8060s", "Radeon 8060S", "gfx1151", 40, 1, 2, null, 256, [0x1586]],
] as const;

type Name = (typeof ROWS)[number][0];
export type Product = Row<Name>;
export const PRODUCTS: readonly Product[] = ROWS;

export const ALIASES: Partial<Record<Name, readonly string[]>> = {
  "radeon-vii": ["radeon-7"],
  mi250: ["mi250-gcd"],
  mi250x: ["mi250x-gcd"],
  mi300x: ["mi300x-oam", "mi300x-vf"],
  "radeon-8060s": ["strix-halo", "strix-halo-8060s", "radeon-8060s-graphics"],
};

const EIGHT_DIE_MODES = { dpx: 4, qpx: 2, cpx: 1 };

/** The dies of one partition in each mode but SPX. */
export const MODES: Partial<Record<Name, Readonly<Record<string, number>>>> = {
  mi300a: { tpx: 2, cpx: 1 },
  mi300x: EIGHT_DIE_MODES,
  mi308x: { dpx: 2, cpx: 1 },
  mi325x: EIGHT_DIE_MODES,
  mi350x: EIGHT_DIE_MODES,
  mi355x: EIGHT_DIE_MODES,
};

interface Provenance {
  readonly sources: readonly (keyof typeof SOURCES)[];
  readonly unverified?: readonly (keyof AmdDevice)[];
}

/** What is taken from a sibling with the same die, where no listing of the product itself was seen. */
const FROM_SIBLING = ["enginesPerDie", "arraysPerEngine", "wavesPerCu"] as const;

export const PROVENANCE: Record<Name, Provenance> = {
  "radeon-vii": { sources: ["specs", "topologies"], unverified: ["memoryBytesPerSecond"] },
  mi50: { sources: ["specs", "wikipedia"], unverified: FROM_SIBLING },
  mi60: { sources: ["specs", "wikipedia"], unverified: FROM_SIBLING },
  mi100: { sources: ["specs", "profiler", "wikipedia"], unverified: ["arraysPerEngine"] },
  mi210: { sources: ["specs", "plugin", "wikipedia"] },
  mi250: { sources: ["specs", "wikipedia"], unverified: FROM_SIBLING },
  mi250x: { sources: ["specs", "listings", "wikipedia"], unverified: ["wavesPerCu"] },
  mi300a: { sources: ["specs", "profiler", "wikipedia"], unverified: ["arraysPerEngine"] },
  mi300x: { sources: ["specs", "topologies", "profiler", "wikipedia"] },
  mi308x: {
    sources: ["modes", "reports"],
    unverified: [...FROM_SIBLING, "memoryBytes", "ldsBytes", "memoryBytesPerSecond"],
  },
  mi325x: { sources: ["specs", "handbook"], unverified: FROM_SIBLING },
  mi350x: { sources: ["newerSpecs", "topologies", "handbook"] },
  mi355x: { sources: ["newerSpecs", "emulator", "handbook"] },
  rx6800: { sources: ["specs", "listings", "wikipedia"], unverified: ["enginesPerDie"] },
  rx6800xt: { sources: ["specs", "wikipedia"], unverified: FROM_SIBLING },
  rx6900xt: { sources: ["specs", "listings", "wikipedia"] },
  rx7800xt: { sources: ["specs", "reports", "wikipedia"], unverified: ["arraysPerEngine", "wavesPerCu"] },
  rx7900xtx: { sources: ["specs", "navi31", "wikipedia"] },
  rx9070xt: { sources: ["topologies", "wikipedia"], unverified: ["title", "memoryBytes"] },
  "radeon-8060s": { sources: ["strixHalo"], unverified: ["memoryBytesPerSecond"] },
};
