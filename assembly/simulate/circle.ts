export const NOBODY = -1;

/** Up to here it is quicker to look at all streams at every change than to find out which it concerns. */
export const FEW_STREAMS = 8;

/** Active streams sit in order of arrival. With seats to spare, they seldom have to move up. */
export function seatsFor(streams: i32): i32 {
  return (2 * streams + 63) & ~63;
}

/** Some of the active streams: a bit for each seat. */
export class Seats {
  private readonly words: StaticArray<u64>;

  constructor(streams: i32) {
    this.words = new StaticArray<u64>(seatsFor(streams) >> 6);
  }

  @inline
  toggle(seat: i32): void {
    this.words[seat >> 6] ^= (<u64>1) << seat;
  }

  /** The first seat from `from` on that is in both, or -1. */
  firstShared(other: Seats, from: i32): i32 {
    let wanted = u64.MAX_VALUE << from;
    for (let word = from >> 6; word < this.words.length; word++) {
      const shared = this.words[word] & other.words[word] & wanted;
      if (shared !== 0) return (word << 6) + <i32>ctz(shared);
      wanted = u64.MAX_VALUE;
    }
    return -1;
  }
}

/**
 * The streams that can hold some others up. All who wait for a circle blame its leader, so a change of leader is
 * written down once, however many wait.
 */
export class Circle {
  /** Its active members. */
  readonly members: Seats;
  size: i32 = 0;

  // Kept by `Waits`.
  /** Streams that wait for it. */
  watchers: i32 = 0;
  /** The oldest member with blocks on the device, or else the oldest of all. */
  leader: i32 = NOBODY;
  /** No change behind this seat matters. Negative while the leader is out of date. */
  horizon: i32 = -1;

  // Kept by `Blame`.
  spells: i32 = 0;
  firstSpell: i32 = 0;
  lastSpell: i32 = 0;
  /** By stream, for how long it has led. Null until that is of use. */
  ledUs: StaticArray<f64> | null = null;

  /**
   * @param streams All of the run.
   * @param needsBlocks Whether only a member with blocks can lead.
   */
  constructor(
    streams: i32,
    readonly needsBlocks: bool = false,
  ) {
    this.members = new Seats(streams);
  }
}
