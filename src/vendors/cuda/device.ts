import type { Device } from "../../model/device.ts";

/** One NVIDIA GPU, from Volta on. Its units are streaming multiprocessors (SMs). */
export interface CudaDevice extends Device {
  readonly vendor: "cuda";
  /** Such as "9.0". */
  readonly computeCapability: string;
  /** The fewest SMs in a co-scheduled group: the driver's `minSmPartitionSize`. */
  readonly minPartition: number;
  /** Such groups are multiples of this: the driver's `smCoscheduledAlignment`. */
  readonly alignment: number;
  /** How many groups of `minPartition` the driver makes. Without it, as many as division gives. */
  readonly smallestGroups?: number;
  /** The most that can be resident on one SM. */
  readonly threadsPerSm: number;
  readonly blocksPerSm: number;
  readonly sharedBytesPerSm: number;
  readonly memoryBytes: number;
  /** As `nvidia-smi -L` prints it. */
  readonly uuid?: string;
  /** `domain:bus:device.function`, such as `0000:c1:00.0`. */
  readonly pci?: string;
}

/** Thread-block clusters came with compute capability 9.0. */
export function hasClusters({ computeCapability }: CudaDevice): boolean {
  return Number(computeCapability) >= 9;
}
