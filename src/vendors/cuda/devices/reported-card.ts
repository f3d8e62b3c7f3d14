// A description from what the driver or a tool says of one card or MIG instance.
import { deviceNamed } from "../../../driver/devices/names.ts";
import { type CudaDevice, mpsClientsUnder } from "../device.ts";
import { architectureOf, cudaCatalogue } from "./catalogue.ts";

export type ReportedCard = Partial<CudaDevice> &
  Pick<CudaDevice, "units" | "computeCapability" | "memoryBytes"> & {
    readonly title: string;
    /** The newest CUDA that the driver supports, such as 13.1. */
    readonly cudaVersion?: number;
  };

function shortName(title: string): string {
  const words = title.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  return words.filter((word) => word !== "nvidia" && word !== "geforce").join("-") || "nvidia";
}

/** What is not reported is taken from the catalogue, or else from the architecture. The result is not yet checked. */
export function describeCard({ cudaVersion, ...reported }: ReportedCard): CudaDevice {
  const named = deviceNamed(reported.title, cudaCatalogue());
  const known = named?.units === reported.units ? named : undefined;
  const given = Object.entries({
    smallestGroups: known?.smallestGroups,
    mpsClients: mpsClientsUnder(cudaVersion),
    ...reported,
  }).filter(([, value]) => value !== undefined);
  return {
    vendor: "cuda",
    // What was measured is filed under the catalogue's name.
    name: known?.name ?? shortName(reported.title),
    ...architectureOf(reported.computeCapability),
    ...Object.fromEntries(given),
  } as CudaDevice;
}
