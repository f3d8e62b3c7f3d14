import { MAX_ASCEND_CORES, MAX_BLOCK_DIM } from "../abi/ascend";
import { Status } from "../abi/status";
import { beginJob, writeInt } from "../job";

function divideUp(dividend: i32, divisor: i32): i32 {
  return (dividend + divisor - 1) / divisor;
}

function areCoreCounts(aiCores: i32, vectorCores: i32): bool {
  return aiCores >= 1 && aiCores <= MAX_ASCEND_CORES && vectorCores >= 0 && vectorCores <= MAX_ASCEND_CORES;
}

/**
 * The blocks of a split kernel that go to the AI Cores. The rest go to the Vector Cores, with this as their
 * offset. The caller keeps the arguments within `MAX_BLOCK_DIM` and `MAX_ASCEND_CORES`.
 */
function aiCoreBlocks(blockDim: i32, aiCores: i32, vectorCores: i32): i32 {
  const cores = aiCores + vectorCores;
  return blockDim <= cores ? min(blockDim, aiCores) : divideUp(blockDim * aiCores, cores);
}

/** Result: blocks on the AI Cores, blocks on the Vector Cores, and the offset of those (0 if there are none). */
export function ascendSplitBlocks(blockDim: i32, aiCores: i32, vectorCores: i32): Status {
  beginJob();
  if (blockDim < 1 || blockDim > MAX_BLOCK_DIM || !areCoreCounts(aiCores, vectorCores)) {
    return Status.BadArgument;
  }
  const aic = aiCoreBlocks(blockDim, aiCores, vectorCores);
  writeInt(aic);
  writeInt(blockDim - aic);
  writeInt(aic < blockDim ? aic : 0);
  return Status.Ok;
}

/**
 * Returns the vector cores that go with `count` AI cores from `first` on. The ends of a slice are rounded,
 * not its size, so the limits of disjoint slices never add up to more than the device has.
 */
export function ascendVectorLimit(first: i32, count: i32, aiCores: i32, vectorCores: i32): i32 {
  if (!areCoreCounts(aiCores, vectorCores) || first < 0 || count < 0 || count > aiCores - first) {
    return Status.BadArgument;
  }
  return divideUp((first + count) * vectorCores, aiCores) - divideUp(first * vectorCores, aiCores);
}
