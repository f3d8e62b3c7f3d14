// All of the core but its simulations.
import { PartitionerKind } from "../abi/plan";
import { Status } from "../abi/status";
import { AmdPartitioner } from "../amd/partitioner";
import { CeilingPartitioner } from "../cuda/ceilings";
import { readInt } from "../job";
import { GroupPartitioner } from "../plan/groups";
import { beginPlan } from "../plan/jobs";
import { Partitioner } from "../plan/partitioner";

export { amdReadGlobalCuMask } from "../amd/global-cu-mask";
export { amdReadHsaCuMask } from "../amd/hsa-cu-mask";
// Only the library calls these.
export { amdBitMap as _amdBitMap, amdLayout } from "../amd/layout";
export { amdFastestSubset as _amdFastestSubset } from "../amd/subset";
export {
  amdReadHipDevices as _amdReadHipDevices,
  amdReadRocrDevices as _amdReadRocrDevices,
} from "../amd/visible-devices";
export {
  ascendPackAttrs,
  ascendPackConfig,
  ascendUnpackAttrs as _ascendUnpackAttrs,
  ascendUnpackConfig as _ascendUnpackConfig,
} from "../ascend/attributes";
export { ascendSplitBlocks, ascendVectorLimit as _ascendVectorLimit } from "../ascend/split";
export { ascendReadDevices as _ascendReadDevices } from "../ascend/visible-devices";
export {
  cudaPercentageFor as _cudaPercentageFor,
  cudaReadPercentage as _cudaReadPercentage,
} from "../cuda/percentage";
export { cudaCoverMask as _cudaCoverMask, cudaSplitByCount as _cudaSplitByCount } from "../cuda/split";
export { cudaReadVisibleDevices as _cudaReadVisibleDevices } from "../cuda/visible-devices";
export { reserve, resultBytes, resultPointer } from "../job";
export {
  batchCombine as _batchCombine,
  batchCountShared as _batchCountShared,
  batchCounts as _batchCounts,
  batchOverlaps as _batchOverlaps,
} from "../mask/batch";
export { maskCombine } from "../mask/combine";
export { maskParse } from "../mask/parse";
export { maskToHex, maskToIndexes, maskToRanges } from "../mask/print";
export { blocksThatFit as _blocksThatFit } from "../occupancy";
export { openclPack } from "../opencl/pack";
export { openclUnpack as _openclUnpack } from "../opencl/unpack";
export { planFinish, planStep } from "../plan/jobs";

/** Every way to divide a GPU. The list is here so that the planner knows no vendor. Null if the input is bad. */
function readPartitioner(): Partitioner | null {
  const kind = readInt(PartitionerKind.Amd, PartitionerKind.JoinedGroups);
  if (kind === PartitionerKind.Amd) return AmdPartitioner.read();
  if (kind === PartitionerKind.Ceilings) return CeilingPartitioner.read();
  return GroupPartitioner.read(kind === PartitionerKind.JoinedGroups ? 1 : 0);
}

export function planBegin(): Status {
  return beginPlan(readPartitioner);
}
