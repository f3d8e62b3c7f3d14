// What each family does with launch attributes. From the CANN runtime's source and manual; none of it ran on an NPU.
import { checkChoice } from "../../../base/arguments.ts";
import { type Cores, FAMILIES, type Family, KERNEL_TYPES, type KernelType } from "../device.ts";
import { ATTR_NAMES, type AttrName } from "./attributes.ts";

/** The runtime returns no error for either of the last two. */
export type Support = "supported" | "no-effect" | "unsupported";

function checkKernel(family: Family, kernelType: KernelType): void {
  checkChoice("The family", family, FAMILIES);
  checkChoice("kernelType", kernelType, KERNEL_TYPES);
}

/** Whether such a kernel can be split, and so must have `engineType` and `blockDimOffset` even when it is not. */
export function usesEngines(family: Family, kernelType: KernelType): boolean {
  checkKernel(family, kernelType);
  return family === "310p" && kernelType === "mix";
}

/** The older scheduler's command for an AI Core task has no place for a timeout. */
export const hasOlderScheduler = (family: Family): boolean => family === "310p" || family === "910";

/** @param kernelType By default, the answer is for a mix kernel, on which the most attributes act. */
export function attributeSupport(family: Family, name: AttrName, kernelType: KernelType = "mix"): Support {
  checkKernel(family, kernelType);
  checkChoice("The attribute", name, ATTR_NAMES);
  const actsIf = (acts: boolean): Support => (acts ? "supported" : "no-effect");
  const isOnCores = kernelType !== "aicpu";
  switch (name) {
    case "schemMode":
      return actsIf(isOnCores && family !== "310b");
    case "localMemorySize":
    case "dynUBufSize":
      return actsIf(isOnCores && family === "950");
    case "engineType":
      return actsIf(usesEngines(family, kernelType));
    case "blockDimOffset":
      return family === "310p" ? actsIf(usesEngines(family, kernelType)) : "unsupported";
    case "isBlockTaskPrefetch":
      return actsIf(isOnCores);
    case "isDataDump":
      return "supported";
    case "timeout":
    case "timeoutUs":
      return actsIf(!isOnCores || !hasOlderScheduler(family));
  }
}

/** How many empty tasks `isBlockTaskPrefetch: 1` queues ahead of the kernel. */
export function prefetchNoOps(family: Family, kernelType: KernelType = "aicore"): number {
  if (attributeSupport(family, "isBlockTaskPrefetch", kernelType) !== "supported") return 0;
  return family === "310p" ? 10 : 8;
}

/** Where one launch's blocks run. On the older families, only `engineType` reaches a Vector Core. */
export function engineOf(family: Family, kernelType: KernelType, engineType: 0 | 1 = 0): Engine {
  if (usesEngines(family, kernelType)) return engineType === 1 ? "aiv" : "aic";
  if (kernelType === "aicpu") return "aicpu";
  return kernelType === "vector" && !hasOlderScheduler(family) ? "aiv" : "aic";
}

/** Whether each block takes vector cores beside its AI core, as a mix kernel's do wherever it cannot be split. */
export const takesBothEngines = (family: Family, kernelType: KernelType): boolean =>
  kernelType === "mix" && !usesEngines(family, kernelType);

export type Engine = "aic" | "aiv" | "aicpu";

/** How many blocks an engine runs at once. AI CPUs are not counted, so they never set a bound. */
export function coresOf({ units, vectorCores }: Cores, engine: Engine): number {
  return { aic: units, aiv: vectorCores, aicpu: Number.POSITIVE_INFINITY }[engine];
}

export const CORE_NOUNS: Readonly<Record<Engine, string>> = {
  aic: "AI core",
  aiv: "vector core",
  aicpu: "AI CPU",
};
