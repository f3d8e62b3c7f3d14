/** What every accelerator description has. Each vendor adds its own members. All are plain JSON. */
export interface Device {
  /** The id of the vendor that understands the other members. */
  readonly vendor: string;
  /** A catalogue name such as `mi300x`, or the closest that an import could tell. */
  readonly name: string;
  /** The product's name for people. */
  readonly title?: string;
  /** Working CUs, SMs or AI cores. */
  readonly units: number;
  readonly memoryBytes?: number;
  /** The memory's peak bandwidth. Without it, the catalogue entry with the same name and units gives it. */
  readonly memoryBytesPerSecond?: number;
}

export interface CatalogueEntry<D extends Device = Device> {
  readonly device: D;
  /** Other names that find it. */
  readonly aliases: readonly string[];
  /** The device's structure in a few words, for lists. */
  readonly summary: string;
  /** Where the figures come from. */
  readonly source: string;
  /** Members of `device` that were inferred, and not read from a source. */
  readonly unverified: readonly string[];
}

type Identity = Partial<Record<"uuid" | "pci" | "renderMinor", unknown>>;

/** What a device has in common with others of its model: all but its UUID, address and node. */
export function withoutIdentity(device: Device): Device {
  const { uuid: _uuid, pci: _pci, renderMinor: _minor, ...model }: Device & Identity = device;
  return Object.freeze(model);
}
