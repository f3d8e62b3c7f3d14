// The exports that only the library calls. The underscore tells other hosts that any release may change them.
export { amdBitMap as _amdBitMap } from "./amd/layout";
export { amdFastestSubset as _amdFastestSubset } from "./amd/subset";
export {
  amdReadHipDevices as _amdReadHipDevices,
  amdReadRocrDevices as _amdReadRocrDevices,
} from "./amd/visible-devices";
export {
  ascendUnpackAttrs as _ascendUnpackAttrs,
  ascendUnpackConfig as _ascendUnpackConfig,
} from "./ascend/attributes";
export { ascendVectorLimit as _ascendVectorLimit } from "./ascend/split";
export { ascendReadDevices as _ascendReadDevices } from "./ascend/visible-devices";
export {
  cudaPercentageFor as _cudaPercentageFor,
  cudaReadPercentage as _cudaReadPercentage,
} from "./cuda/percentage";
export { cudaCoverMask as _cudaCoverMask, cudaSplitByCount as _cudaSplitByCount } from "./cuda/split";
export { cudaReadVisibleDevices as _cudaReadVisibleDevices } from "./cuda/visible-devices";
export {
  batchCombine as _batchCombine,
  batchCountShared as _batchCountShared,
  batchCounts as _batchCounts,
  batchOverlapMatrix as _batchOverlapMatrix,
  batchOverlaps as _batchOverlaps,
} from "./mask/batch";
export {
  ringAddress as _ringAddress,
  ringAnd as _ringAnd,
  ringCombine as _ringCombine,
  ringComplement as _ringComplement,
  ringCount as _ringCount,
  ringCountShared as _ringCountShared,
  ringFirst as _ringFirst,
  ringOverlaps as _ringOverlaps,
  ringTest as _ringTest,
  ringWidth as _ringWidth,
} from "./mask/ring";
export { openclUnpack as _openclUnpack } from "./opencl/unpack";
export {
  requestsBegin as _requestsBegin,
  requestsFinish as _requestsFinish,
  requestsProgress as _requestsProgress,
  requestsStep as _requestsStep,
} from "./requests/service";
export { stepCost as _stepCost } from "./requests/step";
