import type { Device } from "../../model/device.ts";

/** What tells a real GPU from others, where its description has it. */
export type Identity = Device & {
  readonly pci?: string;
  readonly uuid?: string;
  readonly renderMinor?: number;
};

export interface GpuRecord {
  readonly gpu: number;
  /** Counts the GPUs before it that have the same PCI address. */
  readonly partition: number;
  readonly device: Identity;
}

/** Newer kernels give each partition of a card its own PCI function. Older ones repeat the address. */
export function gpuRecords(devices: readonly Identity[]): GpuRecord[] {
  return devices.map((device, gpu) => ({
    gpu,
    partition: devices.slice(0, gpu).filter(({ pci }) => pci !== undefined && pci === device.pci).length,
    device,
  }));
}

/** As much of a record as tells its GPU from others. */
type GpuName = Omit<GpuRecord, "device"> & {
  readonly device: Pick<Identity, "vendor" | "pci" | "uuid" | "renderMinor">;
};

export function nameOf({ gpu, partition, device: { vendor, pci, uuid, renderMinor } }: GpuName) {
  return { gpu, partition, device: { vendor, pci, uuid, renderMinor } };
}

export const isSameNode = ({ device: first }: GpuName, { device: second }: GpuName): boolean =>
  first.renderMinor !== undefined && first.renderMinor === second.renderMinor;

/** Indexes differ from caller to caller, so they decide only where a description has nothing better. */
export function isSameGpu(a: GpuName, b: GpuName): boolean {
  const first = a.device;
  const second = b.device;
  if (first.vendor !== second.vendor) return false;
  // A caller that sees only some partitions counts them otherwise, and a reboot may renumber the nodes.
  if (first.pci && second.pci)
    return first.pci === second.pci && (a.partition === b.partition || isSameNode(a, b));
  // A card's partitions share its UUID, so this errs on the side of taking two for one.
  if (first.uuid && second.uuid) return first.uuid === second.uuid;
  return a.gpu === b.gpu;
}

/** Whether a slice of the one means the same units on the other. */
export const isSameShape = (a: Device, b: Device): boolean => a.units === b.units;
