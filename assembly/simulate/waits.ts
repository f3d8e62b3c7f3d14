import { Wait } from "../abi/simulate";
import { Policy } from "./policy";
import { Stream } from "./stream";
import { NOBODY } from "./tally";

/** Up to here it is quicker to look at all streams than to find out which a change concerns. */
const FEW_STREAMS = 8;

/** Keeps each stream's tally told of what it waits for, and whose fault that is. */
export class Waits {
  /** Whether the cause of any stream's wait may have changed. */
  allChanged: bool = false;
  /** Streams that changed at this instant. */
  private readonly changed: Stream[] = [];
  /** No stream that arrived after this one is a rival, or could become one while the older ones stay as they are. */
  private lastRelevant: i32 = 0;
  /** Whether a stream without blocks found no competitor, so that the next to arrive could be its rival. */
  private anyLacksRival: bool = false;
  private isSelective: bool = false;

  /** @param active In order of arrival. */
  constructor(private readonly active: Stream[]) {}

  start(policy: Policy, streams: Stream[]): void {
    this.isSelective = streams.length > FEW_STREAMS && policy.hasSteadyRivals;
    for (let index = 0; index < streams.length; index++) {
      const stream = streams[index];
      for (let other = 0; other < streams.length && stream.isAlone; other++) {
        stream.isAlone = other === index || !policy.mayCompete(stream, streams[other]);
      }
    }
  }

  @inline
  get areStale(): bool {
    return this.allChanged || this.changed.length > 0;
  }

  /** The stream's own wait may have changed, or whether it has blocks on units. */
  noteChange(stream: Stream): void {
    if (this.isSelective) this.changed.push(stream);
    else this.allChanged = true;
  }

  noteArrival(stream: Stream): void {
    if (this.anyLacksRival) this.allChanged = true;
    this.noteChange(stream);
  }

  noteEnd(stream: Stream): void {
    if (this.concernsOthers(stream)) this.allChanged = true;
    this.noteChange(stream);
  }

  update(policy: Policy, now: f64): void {
    for (let index = 0; index < this.changed.length; index++) {
      const stream = this.changed[index];
      const holdsUnits = stream.resident > 0;
      if (holdsUnits !== stream.heldUnits && this.concernsOthers(stream)) this.allChanged = true;
      stream.heldUnits = holdsUnits;
    }
    const active = this.active;
    const streams = this.allChanged ? active : this.changed;
    if (this.allChanged) {
      this.lastRelevant = 0;
      this.anyLacksRival = false;
    }
    let firstHolder = 0;
    while (firstHolder < active.length && active[firstHolder].resident === 0) firstHolder++;
    for (let index = 0; index < streams.length; index++) {
      const stream = streams[index];
      if (!stream.isActive) continue;
      const isHeldUp = policy.isHeldUp(stream);
      const rival = isHeldUp && !stream.isAlone ? this.rivalOf(policy, stream, firstHolder) : null;
      const wait = isHeldUp ? policy.causeOfWait(stream, rival) : Wait.None;
      const isRivalsFault = rival !== null && wait !== Wait.OwnBlocks && wait !== Wait.FullEngine;
      stream.tally.waitFor(wait, isRivalsFault ? (rival as Stream).index : NOBODY, now);
    }
    this.allChanged = false;
    this.changed.length = 0;
  }

  private concernsOthers(stream: Stream): bool {
    return !stream.isAlone && stream.arrival <= this.lastRelevant;
  }

  /** The oldest competitor with blocks on the device; failing that, for a stream with none, the oldest of all. */
  private rivalOf(policy: Policy, stream: Stream, firstHolder: i32): Stream | null {
    const active = this.active;
    for (let index = firstHolder; index < active.length; index++) {
      const other = active[index];
      if (other.resident === 0 || other === stream || !policy.competes(stream, other)) continue;
      this.lastRelevant = max(this.lastRelevant, other.arrival);
      return other;
    }
    this.lastRelevant = i32.MAX_VALUE;
    for (let index = 0; index < active.length && stream.resident === 0; index++) {
      if (active[index] !== stream && policy.competes(stream, active[index])) return active[index];
    }
    if (stream.resident === 0) this.anyLacksRival = true;
    return null;
  }
}
