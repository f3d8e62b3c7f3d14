import { Random } from "../simulate/random";
import { Stream } from "../simulate/stream";

/** Where one stream's next block waits on one engine. */
export class StagingSlot {
  /** The engine's CUs that the stream's mask enables. Slots with the same CUs share one list. */
  cus: i32[] = [];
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
  isListed: bool = false;
  /** The next on the list of engines that may be able to place a block. */
  next: ShaderEngine | null = null;
  private blocksStaged: i64 = 0;
  private readonly cuLists: i32[][] = [];

  constructor(
    readonly index: i32,
    readonly die: i32,
  ) {}

  /** The same list for the same CUs. */
  intern(cus: i32[]): i32[] {
    for (let index = 0; index < this.cuLists.length; index++) {
      const known = this.cuLists[index];
      let same = 0;
      while (same < min(cus.length, known.length) && known[same] === cus[same]) same++;
      if (same === max(cus.length, known.length)) return known;
    }
    this.cuLists.push(cus);
    return cus;
  }

  stage(slot: StagingSlot): void {
    slot.isFull = true;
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
