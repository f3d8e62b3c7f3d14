import { is } from "valibot";
import type { DriverDeviceInfo } from "../../../driver/backend/driver.ts";
import { deviceNamed } from "../../../driver/devices/names.ts";
import type { CudaDevice } from "../device.ts";
import { cudaCatalogue } from "../devices/catalogue.ts";
import { cudaDeviceSchema } from "../devices/schema.ts";

type Figures =
  "units" | "computeCapability" | "threadsPerSm" | "blocksPerSm" | "sharedBytesPerSm" | "memoryBytes";

/** As `native/src/cuda/facts.rs` lists a device. */
export interface CudaFacts extends Pick<CudaDevice, Figures> {
  readonly name: string;
  /** 32 hexadecimal digits. */
  readonly uuid: string;
  readonly pci: string;
  /** Whether this process is a client of an MPS daemon. Null if the driver cannot tell. */
  readonly mps: boolean | null;
  /** Null where there are no green contexts, and then `whyUndivided` is the reason. */
  readonly partitioning: Required<Pick<CudaDevice, "minPartition" | "alignment" | "smallestGroups">> | null;
  readonly whyUndivided: string | null;
}

/** The catalogue's name where it knows the product, since what was measured is filed under that. */
function shortName({ name: product, units }: CudaFacts): string {
  const known = deviceNamed(product, cudaCatalogue());
  if (known?.units === units) return known.name;
  const words = product.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  return words.filter((word) => word !== "nvidia" && word !== "geforce").join("-");
}

export function descriptionOf(facts: CudaFacts): CudaDevice | null {
  const { name, uuid, mps: _mps, whyUndivided: _why, partitioning, ...figures } = facts;
  const device = {
    vendor: "cuda",
    name: shortName(facts),
    title: name,
    ...figures,
    ...partitioning,
    uuid: uuid.replace(/^(.{8})(.{4})(.{4})(.{4})/, "GPU-$1-$2-$3-$4-"),
  };
  return is(cudaDeviceSchema(), device) ? (device as CudaDevice) : null;
}

export function describeDevice(facts: CudaFacts): DriverDeviceInfo {
  // A plan names these four even for a stream on the whole GPU, which every driver can make.
  const planned = ["split", "groups", "remainder", "priority"];
  return {
    name: facts.name,
    units: facts.units,
    description: descriptionOf(facts),
    isSimulated: false,
    controls: facts.partitioning === null ? planned : [...planned, "mask", "granularity"],
    changeableControls: [],
    moduleFormats: ["ptx", "cubin", "fatbin"],
  };
}
