// Reads a run's input. That can take long, so it comes in parts.
import { MAX_SIMULATED_BLOCKS, Recording } from "../abi/simulate";
import { inputIsValid, leaveRecord, nextRecord, rejectInput } from "../job";
import { Engine } from "./engine";
import { Policy } from "./policy";
import { Stream } from "./stream";

/** Exact percentiles keep every latency, so later streams of a run with more launches get approximate ones. */
const MOST_EXACT_LAUNCHES = 16_000_000.0;
/** A policy's words for one stream can cost as much as so many kernels. */
const STREAM_COST = 2048;

export class Intake {
  private readonly streams: Stream[] = [];
  private launches: f64 = 0;
  private kernels: i32 = 0;
  /** The one whose kernels are being read. */
  private stream: Stream | null = null;
  private engine: Engine | null = null;
  private policy: Policy | null = null;
  /** How far the policy has read: its whole streams, and the kernels of the next, or -1 before its own words. */
  private streamsDone: i32 = 0;
  private kernelsDone: i32 = -1;

  constructor(
    private readonly recording: i32,
    private readonly seed: u64,
    private readonly count: i32,
  ) {}

  /** Reads about `budget` kernels, and tells whether more remain. */
  read(budget: i32, readPolicy: (engine: Engine) => Policy | null): bool {
    for (let left = budget; this.streamsDone < this.count && inputIsValid(); left--) {
      if (left <= 0) return true;
      if (this.streams.length < this.count) this.readKernel();
      else if (this.policy === null) this.openPolicy(readPolicy);
      else left -= this.readForPolicy(this.policy as Policy);
    }
    return false;
  }

  /** Once all has been read. Null if the input is bad. */
  start(): Engine | null {
    leaveRecord();
    if (!inputIsValid()) return null;
    (this.engine as Engine).start(this.policy as Policy);
    return this.engine;
  }

  private readKernel(): void {
    if (this.stream === null) this.stream = Stream.read(this.streams.length, this.kernels, this.seed);
    else (this.stream as Stream).readKernel();
    const stream = this.stream as Stream;
    this.kernels++;
    if (stream.kernels.length < stream.kernelCount) return;
    this.launches += stream.launches;
    const isListed = (this.recording & Recording.Launches) !== 0;
    stream.tally.latencies.expect(stream.launches, isListed && this.launches <= MOST_EXACT_LAUNCHES);
    this.streams.push(stream);
    this.stream = null;
  }

  private openPolicy(readPolicy: (engine: Engine) => Policy | null): void {
    const engine = new Engine(this.streams, this.recording);
    nextRecord();
    this.engine = engine;
    this.policy = readPolicy(engine);
    if (this.policy === null || this.launches > MAX_SIMULATED_BLOCKS) rejectInput();
  }

  /** Returns what that cost beyond a kernel. */
  private readForPolicy(policy: Policy): i32 {
    const stream = this.streams[this.streamsDone];
    const at = this.kernelsDone++;
    nextRecord();
    if (at < 0) {
      policy.readStream(stream);
      return STREAM_COST;
    }
    policy.readKernel(stream.kernels[at]);
    if (this.kernelsDone === stream.kernelCount) {
      this.streamsDone++;
      this.kernelsDone = -1;
    }
    return 0;
  }
}
