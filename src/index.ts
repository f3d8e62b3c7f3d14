// The portable entry: synchronous, free of Node APIs, and with no side effects on import.

export { defineBackend } from "./backend/define.ts";
export type * from "./backend/driver.ts";
export * from "./backend/simulated/backend.ts";
export type * from "./backend/types.ts";
export { type Diagnostic, hasErrors, type Severity, type Span } from "./base/diagnostic.ts";
export { CoremaskError, DriverError, InputError, RefusalError } from "./base/errors.ts";
export { limits } from "./base/limits.ts";
export { type CalcOptions, type Calculation, calc } from "./calc/calc.ts";
export { useCore } from "./core/instance.ts";
export type { CatalogueEntry, Device } from "./device/device.ts";
export type { SavedDevices } from "./device/saved.ts";
export { type ExplainInput, type ExplainResult, explain } from "./explain/explain.ts";
export { type AllocateOptions, allocateSlices, type SliceAllocation } from "./launch/allocate.ts";
export type { HeldSlice } from "./launch/choose.ts";
export type { LeasedSlice } from "./launch/launcher.ts";
export { type Rank, readRank } from "./launch/rank.ts";
export type { LeaseRequest } from "./launch/request.ts";
export { MaskBatch } from "./mask/batch.ts";
export { Mask } from "./mask/mask.ts";
export { type CurvePoint, speedCurve } from "./plan/curve.ts";
export { type Deployment, planDeployment } from "./plan/deploy/deployment.ts";
export type { DeploymentFormat, DeploymentOptions } from "./plan/deploy/options.ts";
export { plan, planInSteps } from "./plan/plan.ts";
export type { Plan, PlannedGpu, PlannedSlice, PlannedTenant } from "./plan/result.ts";
export { type ImportedProfile, importProfile, type ProfileOptions } from "./profile/import.ts";
export type {
  Kernel,
  MeasuredStep,
  Requests,
  Scenario,
  Tenant,
  Traced,
  TraceFile,
} from "./scenario/scenario.ts";
export { formatSettings, type SettingsStyle } from "./settings/write.ts";
export { type CompareOptions, type Comparison, compare, compareInSteps } from "./simulate/compare.ts";
export type * from "./simulate/recording.ts";
export type {
  Basis,
  SimulatedGpu,
  SimulatedLaunch,
  SimulatedRequests,
  SimulatedTenant,
  Simulation,
  Timeline,
  Waits,
} from "./simulate/result.ts";
export { type SimulateOptions, simulate, simulateInSteps } from "./simulate/simulate.ts";
export type { ProgressOptions, Steps } from "./simulate/steps.ts";
export { type Sweep, type SweepPoint, sweep, sweepInSteps } from "./simulate/sweep.ts";
export type { AmdDevice } from "./vendors/amd/device.ts";
export * as amd from "./vendors/amd/index.ts";
export * as ascend from "./vendors/ascend/index.ts";
export * as cuda from "./vendors/cuda/index.ts";
export { catalogue, findDevice, importDevices, saveDevices } from "./vendors/devices.ts";
export type { ExplainedGpu, Explanation } from "./vendors/explainer.ts";
export type { ImportedDevices } from "./vendors/importer.ts";
export * as opencl from "./vendors/opencl/index.ts";
