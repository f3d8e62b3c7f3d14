import { Wait } from "../abi/simulate";
import { Stream } from "./stream";

/**
 * How one family of devices places blocks. At each instant the engine reports all that ended and arrived,
 * and then calls `dispatch` once.
 */
export abstract class Policy {
  /** From the end of a launch until the next one of its stream can start. */
  launchGapUs: f64 = 0;
  /** Whether the policy tells `engine.waits` of all that changes the answers of `competes` and `causeOfWait`. */
  hasSteadyRivals: bool = true;

  /** The stream's launch has reached the device. */
  abstract onReady(stream: Stream): void;

  abstract onBlockEnd(stream: Stream, unit: i32): void;

  /** Starts every block that can start now. */
  abstract dispatch(): void;

  /** Whether the stream has work that cannot go on. */
  isHeldUp(stream: Stream): bool {
    return stream.unplaced > 0;
  }

  /** Why the stream's next block cannot start. `rival` is an active stream that shares its units, if any. */
  causeOfWait(_stream: Stream, rival: Stream | null): Wait {
    return rival === null ? Wait.OwnBlocks : Wait.OtherTenant;
  }

  /** Whether `other` can ever hold `stream` up. */
  mayCompete(stream: Stream, other: Stream): bool {
    return stream.units.overlaps(other.units);
  }

  /** Whether it can now. */
  competes(stream: Stream, other: Stream): bool {
    return this.mayCompete(stream, other);
  }

  /** Comes before the stream moves on to its next launch. */
  onLaunchEnd(_stream: Stream): void {}

  /** A timer from `Engine.setTimer` is due. */
  onTimer(_tag: i32): void {}

  /** Appends the policy's own figures, as floats, to the result of `simulateFinish`. */
  writeSummary(): void {}
}
