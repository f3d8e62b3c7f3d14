import { findProblems } from "../../../base/validate.ts";
import type { AscendDevice, Cores } from "../device.ts";
import { ascendDeviceSchema, findProduct } from "../devices.ts";

/** What the addon lists for each device. */
export interface AscendFacts {
  readonly soc: string;
  readonly aiCores: number;
  readonly vectorCores: number;
  readonly memoryBytes: number | null;
  /** Whether the runtime has the functions for a stream's core limits. */
  readonly hasLimits: boolean;
}

/** A SoC that the catalogue lacks is launched on as the latest family is: never split. */
export function liveCores({ soc, aiCores, vectorCores }: AscendFacts): Cores {
  return { family: findProduct(soc)?.family ?? "950", units: aiCores, vectorCores };
}

/** The product's family with the live counts, which are lower on a virtual device. */
export function descriptionOf({ soc, aiCores, vectorCores, memoryBytes }: AscendFacts): AscendDevice | null {
  const product = findProduct(soc);
  if (product === undefined) return null;
  const title = `Huawei ${soc.replace(/^Ascend/, "Ascend ")}`;
  const device = { ...product, title, units: aiCores, vectorCores, ...(memoryBytes ? { memoryBytes } : {}) };
  return findProblems(ascendDeviceSchema(), device).length === 0 ? device : null;
}
