import { inputError } from "../../../base/errors.ts";
import type { Refuse } from "../../../driver/backend/driver.ts";
import type { QueueControls } from "../../../driver/backend/types.ts";
import type { QueueModel, RuntimeModel } from "../../../driver/runtime-model.ts";
import type { CudaDevice } from "../device.ts";
import { IGNORE_COSCHEDULING } from "../plan/stream-controls.ts";
import { splitByCount } from "../rules/split.ts";
import { type Gpu, logicalMask, resolveControls } from "./controls.ts";

/** Assumed of every model. */
const PRIORITY_RANGE = { leastUrgent: 0, mostUrgent: -5 };

function gpuOf(device: CudaDevice): Gpu {
  return {
    whyUndivided: null,
    description: () => device,
    priorities: () => PRIORITY_RANGE,
    split(minCount, flags) {
      const { status, ...made } = splitByCount(device, minCount, { fine: flags === IGNORE_COSCHEDULING });
      if (status === 0) return { minCount, flags, ...made };
      throw inputError("invalid-value", `The GPU has only ${device.units} SMs.`, { path: "split.minCount" });
    },
  };
}

function cudaQueue(device: CudaDevice, controls: QueueControls, refuse: Refuse): QueueModel {
  const resolved = resolveControls(gpuOf(device), controls, refuse);
  const [mask, { priority }] = [logicalMask(resolved), resolved];
  return {
    placement: () => ({ mask, controls: { priority: priority < 0 ? "high" : "normal" } }),
    granted: () => ({ units: mask?.count() ?? device.units, mask: mask?.toHex() ?? null, priority }),
  };
}

export const cudaRuntime: RuntimeModel<CudaDevice> = {
  statuses: () => ({
    CUDA_ERROR_INVALID_VALUE: 1,
    CUDA_ERROR_OUT_OF_MEMORY: 2,
    CUDA_ERROR_NOT_INITIALIZED: 3,
    CUDA_ERROR_NO_DEVICE: 100,
    CUDA_ERROR_INVALID_DEVICE: 101,
    CUDA_ERROR_INVALID_PTX: 218,
    CUDA_ERROR_INVALID_HANDLE: 400,
    CUDA_ERROR_NOT_FOUND: 500,
    CUDA_ERROR_ILLEGAL_ADDRESS: 700,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: 701,
    CUDA_ERROR_CONTEXT_IS_DESTROYED: 709,
    CUDA_ERROR_LAUNCH_FAILED: 719,
    CUDA_ERROR_NOT_SUPPORTED: 801,
    CUDA_ERROR_INVALID_RESOURCE_TYPE: 914,
    CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION: 915,
  }),
  calls: {
    open: "cuDevicePrimaryCtxRetain",
    createQueue: "cuGreenCtxStreamCreate",
    update: "cuStreamSetAttribute",
    createBuffer: "cuMemAlloc",
    loadModule: "cuModuleLoadDataEx",
    kernel: "cuModuleGetFunction",
    write: "cuMemcpyHtoDAsync",
    read: "cuMemcpyDtoHAsync",
    copy: "cuMemcpyDtoDAsync",
    launch: "cuLaunchKernel",
    record: "cuEventRecord",
    wait: "cuStreamSynchronize",
  },
  raises: { noMemory: 2, noKernel: 500, fault: 719 },
  device: (device) => ({
    controls: ["split", "groups", "remainder", "priority", "mask", "granularity"],
    changeableControls: [],
    createQueue: (controls, refuse) => cudaQueue(device, controls, refuse),
  }),
};
