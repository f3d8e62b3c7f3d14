// The public `ascend` namespace.

export { type AscendKernelControls, type AscendTenantControls, resolveControls } from "./controls.ts";
export type { BlockSplit } from "./core.ts";
export type { AscendDevice, Cores, Family, KernelType } from "./device.ts";
export { findProduct } from "./devices.ts";
export type { AscendExplanation } from "./explain/describe.ts";
export type { AscendStreamControls } from "./plan/stream-controls.ts";
export type { AttrName, KernelAttrs, LaunchAttrs, TimeoutAttr } from "./rules/attributes.ts";
export {
  attributeSupport,
  type Engine,
  engineOf,
  prefetchNoOps,
  type Support,
  usesEngines,
} from "./rules/families.ts";
export {
  type KernelSettings,
  type Launch,
  type LaunchPlan,
  type LaunchRequest,
  planLaunch,
  splitBlocks,
} from "./rules/launch.ts";
export { type PackedLists, packAttrLists, packAttrs, packAttrValue, packConfig } from "./rules/pack.ts";
export { type EffectiveTimeout, effectiveTimeout } from "./rules/timeout.ts";
export { type UnpackedAttrs, unpackAttrs, unpackAttrValue, unpackConfig } from "./rules/unpack.ts";
export { readVisibleDevices, type VisibleDevices } from "./visible-devices.ts";
