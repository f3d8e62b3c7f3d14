// The core's ABI. It imports nothing from its host. What is named here is public: docs/embedding.md describes it,
// and test/vectors/abi freezes it.
import { ABI_VERSION } from "./abi/status";

export function abiVersion(): i32 {
  return ABI_VERSION;
}

export { amdReadGlobalCuMask } from "./amd/global-cu-mask";
export { amdReadHsaCuMask } from "./amd/hsa-cu-mask";
export { amdLayout } from "./amd/layout";
export { ascendPackAttrs, ascendPackConfig } from "./ascend/attributes";
export { ascendSplitBlocks } from "./ascend/split";
export { reserve, resultBytes, resultPointer } from "./job";
export { maskCombine } from "./mask/combine";
export { maskParse } from "./mask/parse";
export { maskToHex, maskToIndexes, maskToRanges } from "./mask/print";
export { openclPack } from "./opencl/pack";
export { planBegin, planFinish, planStep } from "./plan/jobs";
export * from "./private";
export { simulateBegin, simulateFinish, simulateProgress, simulateStep } from "./simulate/jobs";
