import { MAX_KERNELS, MAX_TIME_US } from "../abi/simulate";
import { mixPair } from "../hash";
import { nextRecord, readFloat, readInt } from "../job";
import { Circle } from "./circle";
import { EventHeap } from "./heap";
import { Kernel } from "./kernel";
import { Random } from "./random";
import { Tally } from "./tally";

export const MOST_PRIORITY = 255;

/** A tenant's launches, which run one at a time in order of submission. */
export class Stream {
  /** The launch that is under way, or that comes next. */
  kernel: Kernel;
  submitUs: f64 = 0;
  readyUs: f64 = 0;
  startUs: f64 = 0;
  /** Whether the launch has reached the device and not yet ended. */
  isActive: bool = false;
  /** Counts the launches of all streams, in order of arrival. */
  arrival: i32 = 0;
  /** Its blocks that have not started, and those that are on a unit. */
  unplaced: i32 = 0;
  resident: i32 = 0;
  /** Those in which it counts while it is active. A policy sets them. */
  circles: Circle[] = [];
  readonly random: Random;
  readonly kernels: Kernel[] = [];
  /** Of all the kernels that have been read. */
  launches: f64 = 0;
  readonly tally: Tally = new Tally();
  /** Each kernel's next submission. */
  private readonly upcoming: EventHeap = new EventHeap();

  // Kept by `Waits`.
  seat: i32 = -1;
  /** The circle that it waits for. */
  watched: Circle | null = null;
  /** Whether it had blocks on units when the waits were last updated. */
  heldUnits: bool = false;
  hasChanged: bool = false;

  /**
   * Input: a seed, a priority where higher is more urgent, a deadline as a float or 0 for none,
   * a count of kernels, and for each what `Kernel.read` reads. This reads up to the first, and `readKernel` the others.
   */
  static read(index: i32, firstKernelId: i32, seed: u64): Stream {
    nextRecord();
    const ownSeed = mixPair(seed, readInt(i32.MIN_VALUE, i32.MAX_VALUE));
    const priority = readInt(0, MOST_PRIORITY);
    const deadlineUs = readFloat(0, MAX_TIME_US);
    const count = readInt(1, MAX_KERNELS);
    const stream = new Stream(
      index,
      priority,
      deadlineUs,
      count,
      Kernel.read(0, firstKernelId, ownSeed),
      ownSeed,
    );
    stream.addKernel(stream.kernel);
    return stream;
  }

  constructor(
    readonly index: i32,
    readonly priority: i32,
    readonly deadlineUs: f64,
    readonly kernelCount: i32,
    first: Kernel,
    readonly seed: u64,
  ) {
    this.kernel = first;
    this.random = new Random(seed);
  }

  readKernel(): void {
    this.addKernel(Kernel.read(this.kernels.length, this.kernel.id + this.kernels.length, this.seed));
  }

  private addKernel(kernel: Kernel): void {
    this.kernels.push(kernel);
    this.launches += kernel.launchesLeft;
    this.upcoming.push(kernel.firstSubmission(), kernel.index);
  }

  /** Makes the earliest submission the next launch. False if none is left. */
  takeNext(): bool {
    if (this.upcoming.size === 0) return false;
    this.submitUs = this.upcoming.firstTime;
    this.kernel = this.kernels[<i32>this.upcoming.firstPayload];
    this.upcoming.pop();
    return true;
  }

  /** Queues the repeat, if any, of the launch that ended. */
  repeatAfter(endUs: f64): void {
    const kernel = this.kernel;
    if (--kernel.launchesLeft > 0)
      this.upcoming.push(kernel.nextSubmission(this.submitUs, endUs), kernel.index);
  }

  @inline
  drawBlockUs(random: Random): f64 {
    const kernel = this.kernel;
    if (kernel.blockJitter === 0) return kernel.blockUs;
    return kernel.blockUs * (1 + kernel.blockJitter * (2 * random.next() - 1));
  }
}
