import { Wait } from "../abi/simulate";
import { Circle } from "./circle";
import { Kernel } from "./kernel";
import { Stream } from "./stream";

/**
 * How one family of devices places blocks. At each instant the engine reports all that ended and arrived,
 * and then calls `dispatch` once.
 */
export abstract class Policy {
  /** From the end of a launch until the next one of its stream can start. */
  launchGapUs: f64 = 0;
  /** Whether `runAhead` is worth a call. */
  runsAhead: bool = false;

  /** Reads the policy's words for a stream. `readKernel` follows for each of its kernels. Either may reject the input. */
  abstract readStream(stream: Stream): void;

  abstract readKernel(kernel: Kernel): void;

  /** All the input has been read, and is good. */
  onStart(): void {}

  /** The stream's launch has reached the device. */
  abstract onReady(stream: Stream): void;

  abstract onBlockEnd(stream: Stream, unit: i32): void;

  /** Starts every block that can start now. */
  abstract dispatch(): void;

  /** Handles the next events in a quicker way than the engine's, and returns how many: fewer than `budget`. */
  runAhead(_budget: i32): i32 {
    return 0;
  }

  /** Whether the stream has work that cannot go on. */
  isHeldUp(stream: Stream): bool {
    return stream.unplaced > 0;
  }

  /** Why the stream's next block cannot start, given whether any of `rivalsOf` can be to blame. */
  causeOfWait(_stream: Stream, hasRival: bool): Wait {
    return hasRival ? Wait.OtherTenant : Wait.OwnBlocks;
  }

  /** The streams that can hold this one up now. A policy tells `engine.waits` when that changes. */
  abstract rivalsOf(stream: Stream): Circle;

  /** The circles that the stream is now in. */
  circlesOf(stream: Stream): Circle[] {
    return stream.circles;
  }

  /** Comes before the stream moves on to its next launch. */
  onLaunchEnd(_stream: Stream): void {}

  /** A timer from `Engine.setTimer` is due. */
  onTimer(_tag: i32): void {}

  /** Appends the policy's own figures, as floats, to the result of `simulateFinish`. */
  writeSummary(): void {}
}
