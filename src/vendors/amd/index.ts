// The public `amd` namespace.
export type { AmdDevice } from "./device.ts";
export { importKfd, importRocminfo } from "./devices/import-text.ts";
export type { AmdExplainedGpu, AmdExplanation, AmdOutcome } from "./explain/explanation.ts";
export {
  bitPlaces,
  checkMask,
  type DeviceArgument,
  formatGlobalCuMask,
  layOutMask,
  toStreamWords,
} from "./on-device.ts";
export { type GlobalCuMaskReading, readGlobalCuMask } from "./rules/global-cu-mask.ts";
export { type HsaCuMaskReading, type HsaLimits, parseHsaCuMask, readHsaCuMask } from "./rules/hsa-cu-mask.ts";
export { formatHsaCuMask } from "./rules/hsa-format.ts";
export type { ArrayLayout, BitPlace, MaskLayout } from "./rules/layout.ts";
export type { StreamWords } from "./rules/stream-words.ts";
