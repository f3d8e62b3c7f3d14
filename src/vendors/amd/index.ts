// The public `amd` namespace.
export type { AmdDevice } from "./device.ts";
export { importKfd } from "./devices/import-kfd.ts";
export { importRocminfo } from "./devices/import-rocminfo.ts";
export type { AmdExplanation } from "./explain/describe.ts";
export type { DeviceArgument } from "./on-device.ts";
export { bitPlaces, checkMask, formatGlobalCuMask, layOutMask, toStreamWords } from "./on-device.ts";
export { type GlobalCuMaskReading, readGlobalCuMask } from "./rules/global-cu-mask.ts";
export { type HsaCuMaskReading, parseHsaCuMask, readHsaCuMask } from "./rules/hsa-cu-mask.ts";
export type { HsaLimits } from "./rules/hsa-findings.ts";
export { formatHsaCuMask } from "./rules/hsa-format.ts";
export type { BitPlace, MaskLayout } from "./rules/layout.ts";
export type { StreamWords } from "./rules/stream-words.ts";
