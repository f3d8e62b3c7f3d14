// The parts that need Node: files, sysfs and other processes.

export { hipBackend, hsaBackend } from "./backend/amd/backend.node.ts";
export type { AmdGranted } from "./backend/amd/masks.ts";
export { ascendBackend } from "./backend/ascend/backend.node.ts";
export { cudaBackend } from "./backend/cuda/backend.node.ts";
export type { NativeOptions } from "./backend/native/runtime.node.ts";
export {
  type OpenClPartition,
  type OpenClQueueControls,
  openclBackend,
} from "./backend/opencl/backend.node.ts";
export type { Probe } from "./backend/probe.ts";
export { backends, getBackend, registerBackend } from "./backend/registry.node.ts";
export { type AcquireOptions, acquire } from "./launch/acquire.node.ts";
export type { Lease, LeaseContainer } from "./launch/lease.node.ts";
export {
  type LeaseList,
  type ListedLease,
  type ListedSlice,
  listLeases,
  release,
} from "./launch/leases.node.ts";
export type { LedgerOptions, LedgerPlace } from "./launch/state-folder.node.ts";
export { readProfile } from "./profile/read.node.ts";
export { readScenarioFile, type ScenarioFile } from "./profile/scenario.node.ts";
export { readScenarioText, type ScenarioSource } from "./scenario/read.ts";
export { readProcessEnvironment } from "./settings/process.node.ts";
export { readKfdTree } from "./vendors/amd/devices/kfd-tree.node.ts";
export { discoverDevices, readDevices } from "./vendors/devices.node.ts";
export type * from "./verify/result.ts";
export { type VerifyOptions, verify } from "./verify/verify.node.ts";
