import { deepFreeze } from "../../../base/freeze.ts";
import { once } from "../../../base/once.ts";
import type { CatalogueEntry } from "../../../device/device.ts";
import type { CudaDevice } from "../device.ts";

const KIB = 1024;
const MIB = 2 ** 20;

/** What all parts of one compute capability share. */
const ARCHITECTURES = {
  "8.0": { minPartition: 4, alignment: 2, threadsPerSm: 2048, blocksPerSm: 32, sharedKiB: 164 },
  "8.9": { minPartition: 4, alignment: 2, threadsPerSm: 1536, blocksPerSm: 24, sharedKiB: 100 },
  "9.0": { minPartition: 8, alignment: 8, threadsPerSm: 2048, blocksPerSm: 32, sharedKiB: 228 },
} as const;

interface Product extends Pick<CudaDevice, "name" | "units" | "smallestGroups"> {
  readonly model: string;
  readonly aliases: readonly string[];
  readonly computeCapability: keyof typeof ARCHITECTURES;
  /** As tools report it, which can be less than the name says. */
  readonly memoryMiB: number;
  readonly source: string;
  readonly unverified?: readonly (keyof CudaDevice)[];
}

const A100_QUERY = "deviceQuery in https://github.com/bottlerocket-os/bottlerocket/pull/3873";
const ARCHITECTURE_SOURCES =
  "Group sizes: cuda.h of CUDA 12.9, https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__GREEN__CONTEXTS.html. " +
  "Threads, blocks and shared memory: " +
  "https://github.com/NVIDIA/cccl/blob/004ad1986064/libcudacxx/include/cuda/__device/arch_traits.h.";

const PRODUCTS: readonly Product[] = [
  {
    name: "a100",
    model: "A100 80GB",
    aliases: ["a100-sxm4-80gb", "a100-80gb-pcie"],
    computeCapability: "8.0",
    units: 108,
    memoryMiB: 81920,
    source: `SMs as on the 40 GB card (${A100_QUERY}), and the memory of its name`,
    unverified: ["units", "memoryBytes"],
  },
  {
    name: "a100-40gb",
    model: "A100 40GB",
    aliases: ["a100-sxm4-40gb", "a100-pcie-40gb"],
    computeCapability: "8.0",
    units: 108,
    memoryMiB: 40339,
    source: A100_QUERY,
  },
  {
    name: "h100",
    model: "H100 SXM",
    aliases: ["h100-sxm5", "h100-80gb-hbm3", "h100-80gb"],
    computeCapability: "9.0",
    units: 132,
    smallestGroups: 15,
    memoryMiB: 81559,
    source: "measured on the card, as were its splits (test/vectors/cuda)",
  },
  {
    name: "h100-pcie",
    model: "H100 PCIe",
    aliases: [],
    computeCapability: "9.0",
    units: 114,
    memoryMiB: 81008,
    source: "unconfirmed",
    unverified: ["units", "memoryBytes"],
  },
  {
    name: "h200",
    model: "H200 SXM",
    aliases: ["h200-sxm5", "h200-141gb"],
    computeCapability: "9.0",
    units: 132,
    smallestGroups: 15,
    memoryMiB: 143156,
    source: "SMs and splits as on the H100, which has the same die; memory unconfirmed",
    unverified: ["units", "smallestGroups", "memoryBytes"],
  },
  {
    name: "l4",
    model: "L4",
    aliases: ["l4-24gb"],
    computeCapability: "8.9",
    units: 58,
    memoryMiB: 22491,
    source: "deviceQuery in https://github.com/bottlerocket-os/bottlerocket-kernel-kit/pull/139",
  },
  {
    name: "rtx4090",
    model: "GeForce RTX 4090",
    aliases: [],
    computeCapability: "8.9",
    units: 128,
    memoryMiB: 24256,
    source: "deviceQuery in https://github.com/pytorch/pytorch/pull/87115",
  },
];

function entryOf(product: Product): CatalogueEntry<CudaDevice> {
  const { name, model, aliases, memoryMiB, source, unverified = [], ...figures } = product;
  const { sharedKiB, ...architecture } = ARCHITECTURES[product.computeCapability];
  const device: CudaDevice = {
    vendor: "cuda",
    name,
    title: `NVIDIA ${model}`,
    ...figures,
    ...architecture,
    sharedBytesPerSm: sharedKiB * KIB,
    memoryBytes: memoryMiB * MIB,
  };
  return {
    device,
    aliases,
    summary: summarise(device),
    source: `SMs and memory: ${source}. ${ARCHITECTURE_SOURCES}`,
    unverified,
  };
}

export const cudaCatalogue = /* @__PURE__ */ once(() => deepFreeze(PRODUCTS.map(entryOf)));

export function summarise({ computeCapability, minPartition }: CudaDevice): string {
  return `capability ${computeCapability}, groups of ${minPartition}`;
}
