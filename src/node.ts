// The parts that need Node: files, sysfs and other processes.

export type { Probe } from "./driver/backend/probe.ts";
export type { NativeOptions } from "./driver/native/runtime.node.ts";
export { acquire } from "./host/leases/acquire.node.ts";
export { type Application, type ApplyOptions, apply } from "./host/leases/apply.node.ts";
export type { AcquireOptions } from "./host/leases/claim.node.ts";
export type { Lease } from "./host/leases/lease.node.ts";
export { type LeaseList, listLeases, release } from "./host/leases/leases.node.ts";
export type { LedgerOptions } from "./host/ledger/state-folder.node.ts";
export { verifyLeases } from "./host/proof/leases.node.ts";
export { readProfile } from "./input/profile/read.node.ts";
export { readScenarioFile, type ScenarioFile } from "./input/scenario-file.node.ts";
export { readProcessEnvironment } from "./input/settings/process.node.ts";
export { hipBackend, hsaBackend } from "./vendors/amd/backend/backend.node.ts";
export type { AmdGranted } from "./vendors/amd/backend/masks.ts";
export { readKfdTree } from "./vendors/amd/devices/kfd-tree.node.ts";
export { ascendBackend } from "./vendors/ascend/backend/backend.node.ts";
export { backends, getBackend, registerBackend } from "./vendors/backends.node.ts";
export { cudaBackend } from "./vendors/cuda/backend/backend.node.ts";
export { discoverDevices, readDevices } from "./vendors/devices.node.ts";
export { type OpenClQueueControls, openclBackend } from "./vendors/opencl/backend/backend.node.ts";
export type { Verification } from "./verbs/verify/result.ts";
export { type VerifyOptions, verify } from "./verbs/verify/verify.node.ts";
