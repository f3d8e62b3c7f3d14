import type { Device } from "../../model/device.ts";

export const FAMILIES = ["310p", "310b", "910", "a2", "a3", "950"] as const;

/** Products that treat launch attributes alike. */
export type Family = (typeof FAMILIES)[number];

export const FAMILY_TITLES: Readonly<Record<Family, string>> = {
  "310p": "Atlas inference",
  "310b": "Atlas 200I/500 A2",
  "910": "Atlas training",
  a2: "Atlas A2",
  a3: "Atlas A3",
  "950": "Ascend 950",
};

/** One NPU as the runtime sees it. `units` counts its AI cores, which are cube cores from A2 on. */
export interface AscendDevice extends Device {
  readonly vendor: "ascend";
  readonly family: Family;
  readonly vectorCores: number;
}

/** All that a launch depends on. A virtual device, or a slice of a plan, has fewer cores than its product. */
export type Cores = Pick<AscendDevice, "family" | "units" | "vectorCores">;

/** The values of `aclrtKernelType`. A mix kernel holds code for both kinds of core. */
export const KERNEL_TYPES = ["aicore", "cube", "vector", "mix", "aicpu"] as const;
export type KernelType = (typeof KERNEL_TYPES)[number];
