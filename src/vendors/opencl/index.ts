// The public `opencl` namespace.

export type { ClockRange, DeviceType, OpenClDevice } from "./device.ts";
export { importClinfo } from "./devices/import-clinfo.ts";
export type { DeviceArgument } from "./devices/schema.ts";
export type { OpenClExplanation } from "./explain/describe.ts";
export type { HintName, Level } from "./hints.ts";
export { clockRange, hintValue, supportsHint } from "./on-device.ts";
export type { OpenClStreamControls } from "./plan/stream-controls.ts";
export { type ContextHandle, ContextModel, type Shortage } from "./rules/context-model.ts";
export {
  type ContextProperties,
  packContextProperties,
  unpackContextProperties,
} from "./rules/context-properties.ts";
export type { ListOptions, Unpacked } from "./rules/lists.ts";
export {
  type PartitionProperties,
  packPartitionProperties,
  unpackPartitionProperties,
} from "./rules/partition-properties.ts";
export {
  packQueueProperties,
  type QueueProperties,
  unpackQueueProperties,
} from "./rules/queue-properties.ts";
export { OpenClError, STATUS, type StatusName, statusName } from "./rules/status.ts";
