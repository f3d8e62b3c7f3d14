import { Random } from "../simulate/random";
import { Stream } from "../simulate/stream";

/** Where one stream's next block waits on one engine. */
export class StagingSlot {
  /** Those that the stream's mask enables: a bit for each of the engine's `cus`. */
  cus: u64 = 0;
  /** Whether the block has been found to fit on none, so that only the engine's `freed` CUs need a look. */
  isTried: bool = false;
  isFull: bool = false;
  /** What the block takes of a CU. Waves are counted in `WAVE_PARTS`. */
  waves: i32 = 0;
  sharedBytes: i32 = 0;
  /** Rises with each block that the engine stages. */
  order: i64 = 0;
  /** The next younger slot with a like block and, in the oldest of them, the youngest. */
  follower: StagingSlot | null = null;
  youngest: StagingSlot | null = null;

  /** @param random One for each slot, because other streams change the order in which engines are served within an instant. */
  constructor(
    readonly stream: Stream,
    readonly random: Random,
  ) {}
}

export class ShaderEngine {
  /**
   * Full slots, longest waiting first. Where several blocks are alike, one fits only if all do, so the younger ones
   * are left out and follow the oldest.
   */
  readonly staged: StagingSlot[] = [];
  /** Numbered as mask bits are. */
  readonly cus: i32[] = [];
  /** A bit for each CU on which a block has ended since nothing fitted. */
  freed: u64 = 0;
  isListed: bool = false;
  /** The next on the list of engines that may be able to place a block. */
  next: ShaderEngine | null = null;
  private blocksStaged: i64 = 0;

  constructor(
    readonly index: i32,
    readonly die: i32,
  ) {}

  stage(slot: StagingSlot): void {
    slot.isFull = true;
    slot.isTried = false;
    slot.order = this.blocksStaged++;
    slot.follower = null;
    for (let index = 0; index < this.staged.length; index++) {
      const oldest = this.staged[index];
      if (oldest.waves !== slot.waves || oldest.cus !== slot.cus || oldest.sharedBytes !== slot.sharedBytes)
        continue;
      (oldest.youngest as StagingSlot).follower = slot;
      oldest.youngest = slot;
      return;
    }
    slot.youngest = slot;
    this.staged.push(slot);
  }

  /** Empties the slot at this index of `staged`. */
  unstage(index: i32): void {
    const staged = this.staged;
    const slot = staged[index];
    const follower = slot.follower;
    const order = follower === null ? i64.MAX_VALUE : follower.order;
    slot.isFull = false;
    let at = index;
    for (; at + 1 < staged.length && staged[at + 1].order < order; at++) staged[at] = staged[at + 1];
    if (follower === null) {
      staged.pop();
      return;
    }
    follower.youngest = slot.youngest;
    staged[at] = follower;
  }
}
