import { once } from "../../../base/values.ts";
import type { CudaDevice } from "../device.ts";

type Row<Name> = readonly [
  name: Name,
  model: string,
  computeCapability: string,
  units: number,
  /** As tools report it, which can be less than the name says. */
  memoryMiB: number,
  /** The memory's peak bandwidth. */
  gbPerSecond: number,
  aliases?: readonly string[],
];

/** Of two cards with the same SMs and memory, a trace that names neither is taken for the first. */
const ROWS = [
  ["v100", "Tesla V100 16GB", "7.0", 80, 16160, 900, ["v100-sxm2-16gb", "v100-pcie-16gb"]],
  ["v100-32gb", "Tesla V100 32GB", "7.0", 80, 32500, 900, ["v100-sxm2-32gb", "v100-pcie-32gb"]],
  ["t4", "Tesla T4", "7.5", 40, 15079, 320],
  ["a10", "A10", "8.6", 72, 22731, 600],
  ["a10g", "A10G", "8.6", 80, 22731, 600],
  ["a30", "A30", "8.0", 56, 24576, 933],
  ["a40", "A40", "8.6", 84, 45403, 696],
  ["a100", "A100 80GB", "8.0", 108, 81920, 2039, ["a100-sxm4-80gb", "a100-80gb-pcie"]],
  ["a100-40gb", "A100 40GB", "8.0", 108, 40339, 1555, ["a100-sxm4-40gb", "a100-pcie-40gb", "a100-pg509-200"]],
  ["l4", "L4", "8.9", 58, 22491, 300, ["l4-24gb"]],
  ["l40", "L40", "8.9", 142, 45589, 864],
  ["l40s", "L40S", "8.9", 142, 45589, 864],
  ["h100", "H100 SXM", "9.0", 132, 81559, 3350, ["h100-sxm5", "h100-80gb-hbm3", "h100-80gb"]],
  ["h100-pcie", "H100 PCIe", "9.0", 114, 81008, 2039],
  ["h100-nvl", "H100 NVL", "9.0", 132, 95235, 3900],
  ["h200", "H200 SXM", "9.0", 132, 143156, 4800, ["h200-sxm5", "h200-141gb"]],
  ["h20", "H20", "9.0", 78, 97285, 4000],
  ["h800", "H800 SXM", "9.0", 132, 81559, 3350],
  ["gh200", "GH200 96GB", "9.0", 132, 97280, 4000, ["gh200-120gb", "gh200-480gb"]],
  ["gh200-144gb", "GH200 144GB", "9.0", 132, 146831, 4900, ["gh200-144g-hbm3e"]],
  ["b200", "B200", "10.0", 148, 182631, 7700],
  ["gb10", "GB10", "12.1", 48, 122583, 273, ["dgx-spark"]],
  ["rtx3090", "GeForce RTX 3090", "8.6", 82, 24154, 936],
  ["rtx4090", "GeForce RTX 4090", "8.9", 128, 24256, 1008],
  ["rtx5090", "GeForce RTX 5090", "12.0", 170, 32117, 1792],
  ["rtxa6000", "RTX A6000", "8.6", 84, 48676, 768],
  ["rtx6000-ada", "RTX 6000 Ada Generation", "8.9", 142, 48640, 960],
  [
    "rtxpro6000",
    "RTX PRO 6000 Blackwell",
    "12.0",
    188,
    97887,
    1792,
    ["rtxpro6000-blackwell-workstation-edition", "rtxpro6000-blackwell-max-q-workstation-edition"],
  ],
  ["rtxpro6000-server", "RTX PRO 6000 Blackwell Server Edition", "12.0", 188, 97887, 1597],
] as const;

type Name = (typeof ROWS)[number][0];
export type Product = Row<Name>;
export const PRODUCTS: readonly Product[] = ROWS;

export const SMALLEST_GROUPS: Partial<Record<Name, number>> = { h100: 15, h200: 15 };

interface Provenance {
  /** Of the SMs and the memory. */
  readonly source: string;
  /** The source of the bandwidth, if it is not `WIKIPEDIA`. */
  readonly bandwidth?: string;
  /** Also what was read only in a source that has no address here. */
  readonly unverified?: readonly (keyof CudaDevice)[];
}

export const WIKIPEDIA =
  "Wikipedia's tables in https://github.com/voidful/gpu-info-api/blob/03a6b34/gpu.json";
const HANDBOOK = "https://github.com/stas00/ml-engineering/blob/744d01e/compute/accelerator/README.md";
const LISTINGS = "users' public device listings";
const query = (host: string) =>
  `deviceQuery in https://github.com/thamada/nvidia-smi/blob/c4c8a463a61e/gls/${host}_deviceQuery.py`;
const system = (commit: string, name: string) =>
  `https://github.com/ai-dynamo/aiconfigurator/blob/${commit}/src/aiconfigurator/systems/${name}.yaml`;

export const provenances = /* @__PURE__ */ once<Record<Name, Provenance>>(() => ({
  v100: { source: `${WIKIPEDIA}, and ${LISTINGS}`, unverified: ["memoryBytes"] },
  "v100-32gb": {
    source:
      "a trace in https://github.com/facebookresearch/HolisticTraceAnalysis/tree/f4d0062c382f/tests/data/ns_resolution_trace",
  },
  t4: { source: `${WIKIPEDIA}, and nvidia-smi in https://github.com/FoldingAtHome/fah-issues/issues/1557` },
  a10: { source: `${WIKIPEDIA}, and the memory of the A10G`, unverified: ["memoryBytes"] },
  a10g: {
    source: `${LISTINGS}, and nvidia-smi in https://github.com/bottlerocket-os/bottlerocket-core-kit/pull/122`,
    bandwidth: "as on the A10",
    unverified: ["units", "memoryBytesPerSecond"],
  },
  a30: { source: `${WIKIPEDIA}, and the advertised memory`, unverified: ["memoryBytes"] },
  a40: { source: query("A40x10") },
  a100: {
    source: `${query("A100SXMx4")}, and the memory of its name`,
    bandwidth: "the SXM card's memory clock and bus width in that listing",
    unverified: ["memoryBytes"],
  },
  "a100-40gb": { source: "deviceQuery in https://github.com/bottlerocket-os/bottlerocket/pull/3873" },
  l4: { source: "deviceQuery in https://github.com/bottlerocket-os/bottlerocket-kernel-kit/pull/139" },
  l40: { source: `${WIKIPEDIA}, and the memory of the L40S`, unverified: ["memoryBytes"] },
  l40s: { source: query("L40S"), bandwidth: "the memory clock and bus width in that listing" },
  h100: { source: "measured on the card, as were its splits (test/vectors/cuda)", bandwidth: HANDBOOK },
  "h100-pcie": { source: `${WIKIPEDIA}; memory unconfirmed`, unverified: ["memoryBytes"] },
  "h100-nvl": {
    source: query("H100NVLx2"),
    bandwidth: "users' public tables; that listing's memory clock and bus width give 4,023 GB/s",
    unverified: ["memoryBytesPerSecond"],
  },
  h200: { source: "measured on the card, as was its split into groups of 8", bandwidth: HANDBOOK },
  h20: { source: LISTINGS, bandwidth: system("1641793066", "h20_sxm"), unverified: ["units", "memoryBytes"] },
  h800: {
    source: `${WIKIPEDIA}, and the memory of the H100`,
    bandwidth: system("032de3f767", "h800_sxm"),
    unverified: ["memoryBytes"],
  },
  gh200: { source: LISTINGS, bandwidth: HANDBOOK, unverified: ["units", "memoryBytes"] },
  "gh200-144gb": {
    source: `SMs as on the 96 GB part, and ${LISTINGS}`,
    bandwidth: `users' public tables; ${HANDBOOK} gives 4,800 GB/s`,
    unverified: ["units", "memoryBytes", "memoryBytesPerSecond"],
  },
  b200: {
    source: "a trace in https://github.com/AMD-AGI/TraceLens/tree/171dd74721ca/tests/traces/b200",
    bandwidth: `users' public tables; ${HANDBOOK} gives 8,000 GB/s`,
    unverified: ["memoryBytesPerSecond"],
  },
  gb10: {
    source: `${LISTINGS}, and ${system("f0f1266353", "gb10")}; the CPU shares this memory`,
    bandwidth: "the same file; the CPU shares this too",
    unverified: ["units"],
  },
  rtx3090: { source: query("RTX3090") },
  rtx4090: { source: "deviceQuery in https://github.com/pytorch/pytorch/pull/87115" },
  rtx5090: { source: "deviceQuery in https://github.com/aikitoria/open-gpu-kernel-modules/issues/1" },
  rtxa6000: { source: `${WIKIPEDIA}, and ${LISTINGS}`, unverified: ["memoryBytes"] },
  "rtx6000-ada": { source: query("RTX6000Ada_x8") },
  rtxpro6000: { source: `${WIKIPEDIA}, and the memory of the Server Edition`, unverified: ["memoryBytes"] },
  "rtxpro6000-server": {
    source: `${LISTINGS}, and ${system("5ecb4d6049", "rtx_pro_6000_server")}`,
    bandwidth: "users' public tables; that file gives 1,792 GB/s",
    unverified: ["units", "memoryBytesPerSecond"],
  },
}));
