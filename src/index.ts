// The portable entry: synchronous, free of Node APIs, and with no side effects on import.

export { type Diagnostic, hasErrors } from "./base/diagnostic.ts";
export { CoremaskError, DriverError, InputError, RefusalError } from "./base/errors.ts";
export { limits } from "./base/limits.ts";
export type { ProgressOptions, Steps } from "./base/steps.ts";
export { useCore } from "./core/instance.ts";
export { defineBackend } from "./driver/backend/define.ts";
export type {
  Driver,
  DriverBuffer,
  DriverDevice,
  DriverEvent,
  DriverKernel,
  DriverLaunch,
  DriverModule,
  DriverQueue,
  DriverRead,
  Refuse,
} from "./driver/backend/driver.ts";
export type {
  Availability,
  Backend,
  ByteRange,
  ControlOptions,
  CopyRange,
  DeviceBuffer,
  DeviceEvent,
  DeviceInfo,
  DeviceKernel,
  Granted,
  KernelArgument,
  Launch,
  Module,
  ModuleSource,
  OpenDevice,
  Queue,
  QueueControls,
  Scalar,
  SyncWaitOptions,
  WaitOptions,
} from "./driver/backend/types.ts";
export type { ImportedDevices } from "./driver/devices/importer.ts";
export type { Explanation } from "./driver/explainer.ts";
export type { SimulatedTenant, Simulation } from "./engine/predict/result.ts";
export { type ImportedProfile, importProfile, type ProfileOptions } from "./input/profile/import.ts";
export { type Rank, readRank } from "./input/rank.ts";
export { formatSettings, type SettingsStyle } from "./input/settings/write.ts";
export type { CatalogueEntry, Device } from "./model/device.ts";
export { Mask } from "./model/mask.ts";
export { MaskBatch } from "./model/mask-batch.ts";
export type { SavedDevices } from "./model/saved-devices.ts";
export type { Kernel, Requests, Scenario, Tenant, TraceFile } from "./model/scenario.ts";
export type { AmdDevice } from "./vendors/amd/device.ts";
export * as amd from "./vendors/amd/index.ts";
export * as ascend from "./vendors/ascend/index.ts";
export * as cuda from "./vendors/cuda/index.ts";
export { catalogue, findDevice, importDevices, saveDevices } from "./vendors/devices.ts";
export * as opencl from "./vendors/opencl/index.ts";
export type { BackendControls } from "./vendors/registry.ts";
export { type CalcOptions, type Calculation, calc } from "./verbs/calc.ts";
export { type Deployment, planDeployment } from "./verbs/deploy/deployment.ts";
export type { DeploymentOptions } from "./verbs/deploy/options.ts";
export { formatCode } from "./verbs/explain/code.ts";
export { applyFixes, changeSettings } from "./verbs/explain/edit.ts";
export { type ExplainInput, type ExplainResult, explain } from "./verbs/explain/explain.ts";
export { type AllocateOptions, allocateSlices, type SliceAllocation } from "./verbs/lease/allocate.ts";
export { type CurvePoint, speedCurve } from "./verbs/plan/curve.ts";
export { plan, planInSteps } from "./verbs/plan/plan.ts";
export type { Plan, PlannedTenant } from "./verbs/plan/result.ts";
export { type CompareOptions, type Comparison, compare, compareInSteps } from "./verbs/simulate/compare.ts";
export { type SimulateOptions, simulate, simulateInSteps } from "./verbs/simulate/simulate.ts";
export { type Sweep, sweep, sweepInSteps } from "./verbs/simulate/sweep.ts";
export * from "./verbs/simulated-backend/backend.ts";
