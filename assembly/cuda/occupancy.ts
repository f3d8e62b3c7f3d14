import { SHARED_GRAIN, WARP_THREADS } from "../abi/cuda";
import { readInt } from "../job";
import { blocksThatFit, sharedTaken } from "../occupancy";
import { Kernel, WAVE_PARTS } from "../simulate/kernel";

const MOST_CARVE_OUTS = 16;
/** The driver asks for spare shared memory only up to this size. */
const MOST_SPARE_BYTES = 132 * 1024;
const LARGEST_BLOCK = 1024;

/** What one block of a kernel takes of an SM. Here and in `SmLimits`, warps are counted in `WAVE_PARTS`. */
export class Footprint {
  warps: i32 = 1;
  sharedBytes: i32 = 0;
  /** Blocks that fit on an idle SM. */
  occupancy: i32 = 1;
  /** A busy SM takes the block only if its carve-out is at least this, which is enough for full occupancy. */
  leastCarveOut: i32 = 0;
  /** What it sets an idle SM's carve-out to. */
  carveOut: i32 = 0;
}

/**
 * An SM's resources. Its on-chip memory is split between L1 cache and shared memory (the carve-out),
 * and the split can change only while the SM is idle.
 */
export class SmLimits {
  warps: i32 = 1;
  blocks: i32 = 1;
  /** Shared memory that the system takes in every block. */
  private reservedBytes: i32 = 0;
  private readonly carveOuts: i32[] = [];

  /** Input: threads, blocks, reserved shared bytes per block, then a count of carve-outs and their rising sizes. */
  static read(): SmLimits {
    const limits = new SmLimits();
    limits.warps = (readInt(WARP_THREADS, 1 << 16) / WARP_THREADS) * WAVE_PARTS;
    limits.blocks = readInt(1, 1 << 10);
    limits.reservedBytes = readInt(0, 1 << 16);
    let size = 0;
    for (let left = readInt(1, MOST_CARVE_OUTS); left > 0; left--) {
      size = readInt(size + 1, 1 << 30);
      limits.carveOuts.push(size);
    }
    return limits;
  }

  /** Its blocks that fit on an idle SM. */
  occupancyOf(kernel: Kernel): i32 {
    return blocksThatFit(
      kernel.threads,
      kernel.sharedBytes,
      kernel.blocksPerUnit,
      (this.warps / WAVE_PARTS) * WARP_THREADS,
      WARP_THREADS,
      this.blocks,
      this.carveOuts[this.carveOuts.length - 1],
      this.reservedBytes,
      SHARED_GRAIN,
    );
  }

  measure(kernel: Kernel, footprint: Footprint): void {
    const shared = sharedTaken(kernel.sharedBytes, this.reservedBytes, SHARED_GRAIN);
    const occupancy = this.occupancyOf(kernel);
    footprint.warps = kernel.roomPerBlock(WARP_THREADS, this.warps);
    footprint.sharedBytes = shared;
    footprint.occupancy = occupancy;
    footprint.leastCarveOut = this.carveOutFor(occupancy * shared);
    // Measured on an H100: the driver leaves room for a multiple of the blocks that fit.
    const multiple = kernel.threads >= LARGEST_BLOCK ? 1 : kernel.sharedBytes > 0 ? 2 : 4;
    const spare = min(MOST_SPARE_BYTES, min(this.blocks, multiple * occupancy) * shared);
    footprint.carveOut = max(footprint.leastCarveOut, this.carveOutFor(spare));
  }

  private carveOutFor(bytes: i32): i32 {
    let index = 0;
    while (index < this.carveOuts.length - 1 && this.carveOuts[index] < bytes) index++;
    return this.carveOuts[index];
  }
}
