import type { Device } from "../../model/device.ts";

/** One NVIDIA GPU or MIG instance, from Volta on. Its units are streaming multiprocessors (SMs). */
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
  /** Only a MIG instance has this. It names the instance's card, by UUID where that is known. */
  readonly migOf?: string;
  /** False if the driver or the card has no green contexts. */
  readonly greenContexts?: boolean;
  /** How many processes an MPS daemon takes on it: 48 by default, and 60 from CUDA 13.1 on. */
  readonly mpsClients?: number;
}

/** Thread-block clusters came with compute capability 9.0. */
export function hasClusters({ computeCapability }: CudaDevice): boolean {
  return Number(computeCapability) >= 9;
}

const MPS_CLIENTS = 48;
export const MPS_CLIENTS_FROM_13_1 = 60;

/** The `mpsClients` of a whole card. Undefined where the default holds. */
export const mpsClientsUnder = (cudaVersion = 0): number | undefined =>
  cudaVersion >= 13.1 ? MPS_CLIENTS_FROM_13_1 : undefined;

export const mpsClientsOf = ({ mpsClients = MPS_CLIENTS }: CudaDevice): number => mpsClients;
