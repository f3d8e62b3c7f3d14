import { MAX_SIMULATED_BLOCKS, MAX_TIME_US } from "../abi/simulate";
import { mixPair } from "../hash";
import { nextRecord, readFlag, readFloat, readInt } from "../job";
import { Random } from "./random";

/** A unit's room for threads is counted in this many parts of a wave, so that any fraction of it can be taken. */
export const WAVE_PARTS = 4096;

const MOST_THREADS = 1 << 16;
const MOST_SHARED_BYTES = 1 << 24;

/** A kernel and its repeats. Submission times are made one at a time, so a backlog takes no memory. */
export class Kernel {
  blocks: i32 = 1;
  threads: i32 = 1;
  sharedBytes: i32 = 0;
  /** 0 for no limit beyond threads and shared memory. */
  blocksPerUnit: i32 = 0;
  launchesLeft: i32 = 1;
  blockUs: f64 = 0;
  /** Each block's time varies evenly by this fraction either way. */
  blockJitter: f64 = 0;

  private isPoisson: bool = false;
  /** When the last launch was due, before its jitter. */
  private dueUs: f64 = 0;
  private firstUs: f64 = 0;
  private everyUs: f64 = 0;
  private pauseUs: f64 = 0;
  private jitterUs: f64 = 0;
  private repeats: f64 = 0;

  constructor(
    /** Its place among its stream's kernels. */
    readonly index: i32,
    /** Its place among all kernels, for a policy's tables. */
    readonly id: i32,
    private readonly random: Random,
  ) {}

  /**
   * Input: blocks, threads, shared bytes, blocks per unit or 0, launches, and a flag for Poisson arrivals.
   * Then, as floats: block time, block jitter, first submission, period or 0 to follow the last end,
   * the pause after that end, and the most that a submission is late.
   */
  static read(index: i32, id: i32, seed: u64): Kernel {
    const kernel = new Kernel(index, id, new Random(mixPair(seed, index)));
    nextRecord();
    kernel.blocks = readInt(1, MAX_SIMULATED_BLOCKS);
    kernel.threads = readInt(1, MOST_THREADS);
    kernel.sharedBytes = readInt(0, MOST_SHARED_BYTES);
    kernel.blocksPerUnit = readInt(0, MOST_THREADS);
    kernel.launchesLeft = readInt(1, MAX_SIMULATED_BLOCKS);
    kernel.isPoisson = readFlag();
    kernel.blockUs = readFloat(0, MAX_TIME_US);
    kernel.blockJitter = readFloat(0, 1);
    kernel.dueUs = kernel.firstUs = readFloat(0, MAX_TIME_US);
    kernel.everyUs = readFloat(0, MAX_TIME_US);
    kernel.pauseUs = readFloat(0, MAX_TIME_US);
    kernel.jitterUs = readFloat(0, MAX_TIME_US);
    return kernel;
  }

  /** What one block takes of a unit with `room`, both in `WAVE_PARTS`. */
  roomPerBlock(waveThreads: i32, room: i32): i32 {
    const forThreads = ((this.threads + waveThreads - 1) / waveThreads) * WAVE_PARTS;
    return this.blocksPerUnit > 0 ? max(forThreads, room / this.blocksPerUnit) : forThreads;
  }

  firstSubmission(): f64 {
    return this.dueUs + this.jitterUs * this.random.next();
  }

  nextSubmission(lastSubmitUs: f64, lastEndUs: f64): f64 {
    this.repeats += 1;
    if (this.everyUs === 0) this.dueUs = lastEndUs + this.pauseUs;
    else if (this.isPoisson) this.dueUs -= this.everyUs * Math.log(1 - this.random.next());
    // A product, because a running sum would drift.
    else this.dueUs = this.firstUs + this.repeats * this.everyUs;
    return max(lastSubmitUs, this.dueUs + this.jitterUs * this.random.next());
  }
}
