import { WAIT_KINDS, Wait } from "../abi/simulate";
import { writeFloat, writeInt } from "../job";
import { Latencies } from "./latencies";
import { Timeline } from "./timeline";

/** Less is the rounding of the clock. */
const LEAST_WAIT_US = 0.001;

/** All that is counted about one stream. */
export class Tally {
  readonly latencies: Latencies = new Latencies();
  missedDeadlines: i32 = 0;
  timedOut: i32 = 0;
  /** Summed over launches: behind the stream's own earlier launches. */
  backlogUs: f64 = 0;
  firstSubmitUs: f64 = Infinity;
  lastEndUs: f64 = 0;
  readonly waiting: Timeline = new Timeline();
  readonly running: Timeline = new Timeline();

  private readonly waitedUs: StaticArray<f64> = new StaticArray<f64>(WAIT_KINDS);
  wait: Wait = Wait.None;
  private sinceUs: f64 = 0;

  /** From `now` on, this is what keeps the stream's next block from starting. */
  @inline
  waitFor(wait: Wait, now: f64): void {
    this.waitedUs[this.wait] += now - this.sinceUs;
    this.wait = wait;
    this.sinceUs = now;
  }

  /** For a run that knows how long it waited, and not when. */
  @inline
  addWait(wait: Wait, us: f64): void {
    // Without a branch, which would follow no pattern.
    this.waitedUs[wait] += reinterpret<f64>(reinterpret<i64>(us) & -i64(us > LEAST_WAIT_US));
  }

  /**
   * Launches that ended, deadlines missed, timeouts, and the stream that it waited for most or -1. Then, as floats:
   * mean, p50, p99 and largest latency; first submission and last end; backlog and each `Wait` but the first,
   * summed over launches; the timeline of waiting, and that of running.
   */
  write(endUs: f64, culprit: i32): void {
    const latencies = this.latencies;
    writeInt(latencies.count);
    writeInt(this.missedDeadlines);
    writeInt(this.timedOut);
    writeInt(culprit);
    writeFloat(latencies.sumUs / max(1, latencies.count));
    writeFloat(latencies.percentile(50));
    writeFloat(latencies.percentile(99));
    writeFloat(latencies.mostUs);
    writeFloat(min(this.firstSubmitUs, this.lastEndUs));
    writeFloat(this.lastEndUs);
    writeFloat(this.backlogUs);
    for (let wait = 1; wait < WAIT_KINDS; wait++) writeFloat(this.waitedUs[wait]);
    this.waiting.write(endUs);
    this.running.write(endUs);
  }
}
