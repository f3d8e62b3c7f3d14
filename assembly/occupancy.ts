/** What a block takes of a unit's shared memory. The grain is a power of two. */
export function sharedTaken(sharedBytes: i32, reservedBytes: i32, grain: i32): i32 {
  return max(1, (sharedBytes + reservedBytes + grain - 1) & -grain);
}

/**
 * The blocks of a kernel that fit on an idle unit; 0 if not even one does.
 * The first three arguments are the kernel's, where `blocksPerUnit` is 0 for no limit. The others are the unit's.
 */
export function blocksThatFit(
  threads: i32,
  sharedBytes: i32,
  blocksPerUnit: i32,
  unitThreads: i32,
  waveThreads: i32,
  unitBlocks: i32,
  unitSharedBytes: i32,
  reservedBytes: i32,
  grain: i32,
): i32 {
  const wave = max(1, waveThreads);
  const byThreads = unitThreads / wave / max(1, (threads + wave - 1) / wave);
  const takesShared = sharedBytes + reservedBytes > 0;
  const byShared = !takesShared
    ? unitBlocks
    : unitSharedBytes / sharedTaken(sharedBytes, reservedBytes, grain);
  return min(blocksPerUnit > 0 ? min(blocksPerUnit, unitBlocks) : unitBlocks, min(byThreads, byShared));
}
