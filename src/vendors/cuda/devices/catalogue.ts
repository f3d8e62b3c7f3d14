import { deepFreeze, once } from "../../../base/values.ts";
import type { CatalogueEntry } from "../../../model/device.ts";
import type { CudaDevice } from "../device.ts";
import { PRODUCTS, type Product, provenances, SMALLEST_GROUPS, WIKIPEDIA } from "./products.ts";

const KIB = 1024;
const MIB = 2 ** 20;

/** What all parts of one compute capability share, the earliest first. */
const ARCHITECTURES = [
  { from: 7.0, minPartition: 2, alignment: 2, threadsPerSm: 2048, blocksPerSm: 32, sharedKiB: 96 },
  { from: 7.5, minPartition: 2, alignment: 2, threadsPerSm: 1024, blocksPerSm: 16, sharedKiB: 64 },
  { from: 8.0, minPartition: 4, alignment: 2, threadsPerSm: 2048, blocksPerSm: 32, sharedKiB: 164 },
  { from: 8.6, minPartition: 4, alignment: 2, threadsPerSm: 1536, blocksPerSm: 16, sharedKiB: 100 },
  { from: 8.7, minPartition: 4, alignment: 2, threadsPerSm: 1536, blocksPerSm: 16, sharedKiB: 164 },
  { from: 8.8, minPartition: 4, alignment: 2, threadsPerSm: 1536, blocksPerSm: 16, sharedKiB: 100 },
  { from: 8.9, minPartition: 4, alignment: 2, threadsPerSm: 1536, blocksPerSm: 24, sharedKiB: 100 },
  // Also 10.0 and 10.3.
  { from: 9.0, minPartition: 8, alignment: 8, threadsPerSm: 2048, blocksPerSm: 32, sharedKiB: 228 },
  { from: 10.7, minPartition: 8, alignment: 8, threadsPerSm: 1024, blocksPerSm: 16, sharedKiB: 228 },
  // A Tegra, which the cuda.h of CUDA 13.1 exempts from groups of 8.
  { from: 11.0, minPartition: 2, alignment: 2, threadsPerSm: 1536, blocksPerSm: 24, sharedKiB: 228 },
  // Also 12.1.
  { from: 12.0, minPartition: 8, alignment: 8, threadsPerSm: 1536, blocksPerSm: 24, sharedKiB: 100 },
] as const;

const ARCHITECTURE_SOURCES =
  "Group sizes: cuda.h of CUDA 12.9, https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__GREEN__CONTEXTS.html. " +
  "Threads, blocks and shared memory: " +
  "https://github.com/NVIDIA/cccl/blob/004ad1986064/libcudacxx/include/cuda/__device/arch_traits.h, and that file in CUDA 13.3.";

/** The figures of that capability, or of the nearest earlier one that is known. Before 7.0, those of 7.0. */
export function architectureOf(
  computeCapability: string,
): Pick<CudaDevice, "minPartition" | "alignment" | "threadsPerSm" | "blocksPerSm" | "sharedBytesPerSm"> {
  const reached = ARCHITECTURES.findLast(({ from }) => from <= Number(computeCapability));
  const { from: _from, sharedKiB, ...figures } = reached ?? ARCHITECTURES[0];
  return { ...figures, sharedBytesPerSm: sharedKiB * KIB };
}

function entryOf(product: Product): CatalogueEntry<CudaDevice> {
  const [name, model, computeCapability, units, memoryMiB, gbPerSecond, aliases = []] = product;
  const { source, bandwidth = WIKIPEDIA, unverified = [] } = provenances()[name];
  const smallestGroups = SMALLEST_GROUPS[name];
  const device: CudaDevice = {
    vendor: "cuda",
    name,
    title: `NVIDIA ${model}`,
    computeCapability,
    units,
    ...(smallestGroups !== undefined && { smallestGroups }),
    ...architectureOf(computeCapability),
    memoryBytes: memoryMiB * MIB,
    memoryBytesPerSecond: gbPerSecond * 1e9,
  };
  return {
    device,
    aliases,
    summary: summarise(device),
    source: `SMs and memory: ${source}. Bandwidth: ${bandwidth}. ${ARCHITECTURE_SOURCES}`,
    unverified,
  };
}

export const cudaCatalogue = /* @__PURE__ */ once(() => deepFreeze(PRODUCTS.map(entryOf)));

export function summarise({ computeCapability, minPartition }: CudaDevice): string {
  return `capability ${computeCapability}, groups of ${minPartition}`;
}
