import type { RuntimeModel } from "../../../driver/runtime-model.ts";
import { Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";
import { type AnalysedGpu, analyse } from "../explain/analysis.ts";
import { runtimeOf } from "../rules/runtime.ts";
import { hsaMasking, hsaUpdate, MASK_CONTROLS } from "./masks.ts";

/** HIP's calls, with ROCr's for a change of mask. No variable of the environment applies. */
export const amdRuntime: RuntimeModel<AmdDevice> = {
  statuses: () => ({
    hipErrorInvalidValue: 1,
    hipErrorOutOfMemory: 2,
    hipErrorNotInitialized: 3,
    hipErrorNoDevice: 100,
    hipErrorInvalidDevice: 101,
    hipErrorInvalidHandle: 400,
    hipErrorNotFound: 500,
    hipErrorLaunchFailure: 719,
    HSA_STATUS_CU_MASK_REDUCED: 44,
    HSA_STATUS_ERROR: 0x1000,
    HSA_STATUS_ERROR_INVALID_ARGUMENT: 0x1001,
    HSA_STATUS_ERROR_INVALID_QUEUE_CREATION: 0x1002,
    HSA_STATUS_ERROR_INVALID_AGENT: 0x1004,
    HSA_STATUS_ERROR_INVALID_QUEUE: 0x1007,
    HSA_STATUS_ERROR_OUT_OF_RESOURCES: 0x1008,
    HSA_STATUS_ERROR_NOT_INITIALIZED: 0x100b,
  }),
  calls: {
    open: "hipSetDevice",
    createQueue: "hipExtStreamCreateWithCUMask",
    update: "hsa_amd_queue_cu_set_mask",
    createBuffer: "hipMalloc",
    loadModule: "hipModuleLoadData",
    kernel: "hipModuleGetFunction",
    write: "hipMemcpyHtoDAsync",
    read: "hipMemcpyDtoHAsync",
    copy: "hipMemcpyDtoDAsync",
    launch: "hipModuleLaunchKernel",
    record: "hipEventRecord",
    wait: "hipStreamSynchronize",
  },
  raises: { noMemory: 2, noKernel: 500, fault: 719 },
  device(device) {
    const situation = { devices: [device], settings: {}, runtime: runtimeOf({}) };
    const site = { situation, gpu: analyse(situation).gpus[0] as AnalysedGpu };
    return {
      controls: MASK_CONTROLS,
      changeableControls: MASK_CONTROLS,
      createQueue(controls, refuse) {
        let masking = hsaMasking(site, controls, refuse);
        return {
          placement: () => ({
            mask: masking.words.length > 0 ? Mask.fromWords(masking.words) : null,
            controls: {},
          }),
          granted: () => masking.granted,
          update(changes, refuseChange) {
            masking = hsaUpdate(site, changes, refuseChange) ?? masking;
          },
        };
      },
    };
  },
};
