// The public `cuda` namespace.
export type { CudaDevice } from "./device.ts";
export type { DeviceArgument } from "./devices/schema.ts";
export type { CudaExplanation } from "./explainer.ts";
export type { CudaStreamControls } from "./plan/stream-controls.ts";
export { type PercentageReading, percentageFor, readPercentage } from "./rules/percentage.ts";
export { type SplitOptions, type SplitResult, splitByCount } from "./rules/split.ts";
