import { Circle } from "../simulate/circle";
import { Random } from "../simulate/random";
import { Stream } from "../simulate/stream";

/** Hands one stream's blocks to the engines of one die, in strict rotation. */
export class Dealer {
  /** The stream's slots on the engines on which its mask has a CU: the first, and the one whose turn it is. */
  first: StagingSlot | null = null;
  turn: StagingSlot | null = null;
  blocksLeft: i32 = 0;

  constructor(
    readonly stream: Stream,
    /** The streams that share a CU with it, and itself. */
    readonly rivals: Circle,
  ) {}
}

/** Where one stream's next block waits on one engine. */
export class StagingSlot {
  /** The dealer's next slot, or null after its last. */
  nextInTurn: StagingSlot | null = null;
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
  /** Only for blocks whose times vary. Each slot has its own, as other streams change the order in which engines are served within an instant. */
  random: Random | null = null;

  constructor(
    readonly dealer: Dealer,
    readonly engine: ShaderEngine,
    /** Those that the stream's mask enables: a bit for each of the engine's `cus`. */
    readonly cus: u64,
  ) {}
}

export class ShaderEngine {
  /**
   * Full slots, longest waiting first: `count` of them. Where several blocks are alike, one fits only if all do, so the younger ones
   * are left out and follow the oldest.
   */
  readonly staged: StaticArray<StagingSlot>;
  count: i32 = 0;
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
    streams: i32,
  ) {
    this.staged = new StaticArray<StagingSlot>(streams);
  }

  @inline
  stage(slot: StagingSlot): void {
    slot.isFull = true;
    slot.isTried = false;
    slot.order = this.blocksStaged++;
    slot.follower = null;
    for (let index = 0; index < this.count; index++) {
      const oldest = this.staged[index];
      if (oldest.waves !== slot.waves || oldest.cus !== slot.cus || oldest.sharedBytes !== slot.sharedBytes)
        continue;
      (oldest.youngest as StagingSlot).follower = slot;
      oldest.youngest = slot;
      return;
    }
    slot.youngest = slot;
    this.staged[this.count++] = slot;
  }

  /** Empties the slot at this index of `staged`. */
  @inline
  unstage(index: i32): void {
    const staged = this.staged;
    const slot = staged[index];
    const follower = slot.follower;
    const order = follower === null ? i64.MAX_VALUE : follower.order;
    slot.isFull = false;
    let at = index;
    for (; at + 1 < this.count && staged[at + 1].order < order; at++) staged[at] = staged[at + 1];
    if (follower === null) {
      this.count--;
      return;
    }
    follower.youngest = slot.youngest;
    staged[at] = follower;
  }
}
