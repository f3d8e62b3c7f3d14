export const HSA_CU_MASK = "HSA_CU_MASK";
export const GLOBAL_CU_MASK = "ROC_GLOBAL_CU_MASK";
export const ROCR_DEVICES = "ROCR_VISIBLE_DEVICES";
export const HIP_DEVICES = "HIP_VISIBLE_DEVICES";
export const CUDA_DEVICES = "CUDA_VISIBLE_DEVICES";
export const OPENCL_DEVICES = "GPU_DEVICE_ORDINAL";
export const SKIP_INIT = "HSA_CU_MASK_SKIP_INIT";
export const WGP_MODE = "GPU_ENABLE_WGP_MODE";

export type Settings = Readonly<Record<string, string>>;
