// One kernel of a step on a slice. Its time has a fixed part, a part that units speed up, and a part that memory bounds.
// The constants were fitted on an H200, to the sets of test/vectors/models that are not held out.
import { LaunchKind, MAX_LAUNCH_WAITS, MAX_STEP_STREAMS } from "../abi/requests";
import { MAX_SIMULATED_BLOCKS, MAX_TIME_US } from "../abi/simulate";
import { readFloat, readInt, readPointer } from "../job";
import { bracketOf, Card, clamp, placeBetween, softWaves } from "./card";
import { readFigure } from "./cost";

/** Starting and ending a kernel, on any slice. */
const FIXED_US = 1.5;
const SHORTEST_US = 0.001;
/** The two parts combine as a norm of this order: 1 would be their sum, and infinity the longer alone. */
const OVERLAP = 2.4;
const TAIL_EXPONENT = 0.2;
/** The part of the peak bandwidth that a streaming kernel gets. */
const STREAMING = 0.9;
const MOST_TRAFFIC = 0.92;
/** What bounds any other kernel as this part of the bandwidth would: caches, tiles that are read again, and power. */
const UNKNOWN_TRAFFIC = 0.55;
const HIDDEN_TRAFFIC = 0.46;
/** This part of a card's units can keep its memory busy. */
const SATURATING_UNITS = 0.48;
/** What an SM loads with a few blocks that are all buffers, and with many small ones. */
export const PIPELINED_BYTES_PER_US = 125_000.0;
const THREADED_BYTES_PER_US = 78_000.0;
const MOST_PIPELINED_BLOCKS = 2;
/** A second trace tells the parts apart only if it puts this many times the load on a unit. */
const LEAST_CONTRAST = 1.3;
/** A kernel that the smaller trace hardly slowed is taken to be this near to being bound by its units there. */
const LEAST_NEARNESS = 0.5;
const MOST_PROFILER_SHARE = 0.3;
/** Traffic as the neighbours feel it, for each unit of the squared memory share. */
const FELT_TRAFFIC = 1.03;
export const LEAST_UNIT_SHARE = 0.25;

function combined(a: f64, b: f64): f64 {
  return (a ** OVERLAP + b ** OVERLAP) ** (1 / OVERLAP);
}

/** The share that combines with this one to 1. */
function otherShare(share: f64): f64 {
  return (1 - min(1, share) ** OVERLAP) ** (1 / OVERLAP);
}

export class Launch {
  kind: LaunchKind = LaunchKind.Kernel;
  blocks: f64 = 1;
  blocksPerUnit: f64 = 1;
  repeats: f64 = 1;
  stream: i32 = 0;
  blockUs: f64 = 0;
  /** Negative where not known. */
  bytes: f64 = -1;
  /** When the host launches it, from the step's start. */
  atUs: f64 = 0;
  /** Unless negative, the host waits for all earlier launches, and launches this one so much later. */
  afterWaitUs: f64 = -1;
  /** The addresses in the input of its duration in each trace, and of the earlier launches that must end first. */
  private durations: usize = 0;
  private waits: usize = 0;
  waitCount: i32 = 0;

  // What `place` works out.
  us: f64 = 0;
  fixedUs: f64 = 0;
  /** The bandwidth that it would take if memory never held it up, where the card's peak is 1. Negative if it only spins. */
  demand: f64 = -1;

  /**
   * Input: a `LaunchKind`, blocks, blocks that fit on a unit, repeats and stream; as floats, the block time, bytes,
   * launch time, time after a wait, and its duration in each trace, or 0s; then a count of earlier launches and their indexes.
   */
  static read(index: i32, traces: i32): Launch {
    const launch = new Launch();
    launch.kind = readInt(LaunchKind.Kernel, LaunchKind.HostCopy);
    launch.blocks = readInt(1, MAX_SIMULATED_BLOCKS);
    launch.blocksPerUnit = readInt(1, 1 << 16);
    launch.repeats = readInt(1, MAX_SIMULATED_BLOCKS);
    launch.stream = readInt(0, MAX_STEP_STREAMS - 1);
    launch.blockUs = readFigure();
    launch.bytes = readFloat(-1, f64.MAX_SAFE_INTEGER);
    launch.atUs = readFloat(0, MAX_TIME_US);
    launch.afterWaitUs = readFloat(-1, MAX_TIME_US);
    launch.durations = readPointer();
    for (let left = traces; left > 0; left--) readFloat(0, MAX_TIME_US);
    launch.waitCount = readInt(0, min(index, MAX_LAUNCH_WAITS));
    launch.waits = readPointer();
    for (let left = launch.waitCount; left > 0; left--) readInt(0, index - 1);
    return launch;
  }

  get isTraced(): bool {
    return this.tracedUs(0) > 0;
  }

  /** The index of one of the launches that it waits for. */
  awaited(at: i32): i32 {
    return load<i32>(this.waits + <usize>at * 4);
  }

  wavesOn(units: f64): f64 {
    return this.blocks / (units * this.blocksPerUnit);
  }

  /** @param sizes The units of each trace, the most first. */
  place(card: Card, sizes: f64[], units: f64): void {
    this.fixedUs = 0;
    this.demand = -1;
    if (this.kind === LaunchKind.HostCopy) this.us = this.isTraced ? this.tracedUs(0) : this.blockUs;
    else if (this.isTraced) this.placeTraced(card, sizes, units);
    else this.placeWritten(card, units);
  }

  private tracedUs(trace: i32): f64 {
    return load<f64>(this.durations + <usize>trace * 8);
  }

  private placeWritten(card: Card, units: f64): void {
    this.us = Math.ceil(this.wavesOn(units)) * this.blockUs;
    if (this.bytes <= 0) return;
    const unitsUs = max(this.us, this.bytes / this.bytesPerUsOn(card, units));
    this.us = combined(unitsUs, this.bytes / (STREAMING * card.own.bytesPerUs));
    this.demand = this.bytes / card.own.bytesPerUs / unitsUs;
  }

  private placeTraced(card: Card, sizes: f64[], units: f64): void {
    const trace = bracketOf(sizes, units);
    const tracedUnits = sizes[trace];
    const workUs = max(SHORTEST_US, this.tracedUs(trace) - FIXED_US);
    this.fixedUs = this.tracedUs(trace) - workUs;
    const tracedLoad = this.loadOn(tracedUnits);

    // Traffic is a part of the traced card's peak bandwidth.
    const peak = card.traced.bytesPerUs;
    const reach = min(1, min(this.blocks, tracedUnits) / (SATURATING_UNITS * card.traced.units));
    const known = max(0, this.bytes) / (peak * workUs);
    const assumed =
      reach *
      (this.bytes >= 0 ? HIDDEN_TRAFFIC : this.kind === LaunchKind.Streaming ? STREAMING : UNKNOWN_TRAFFIC);
    const traffic = min(MOST_TRAFFIC, Math.sqrt(known * known + assumed * assumed));
    let unitShare = clamp(
      (traffic * peak) / this.bytesPerUsOn(card, tracedUnits),
      otherShare(traffic / STREAMING),
      1,
    );

    let correction = 1.0;
    if (trace + 1 < sizes.length) {
      const contrast = this.loadOn(sizes[trace + 1]) / tracedLoad;
      const slowdown = max(SHORTEST_US, this.tracedUs(trace + 1) - this.fixedUs) / workUs;
      if (contrast > LEAST_CONTRAST) {
        const share = (max(1, slowdown) ** OVERLAP - 1) / (contrast ** OVERLAP - 1);
        unitShare = clamp(share ** (1 / OVERLAP), LEAST_NEARNESS / contrast, 1);
      }
      // Whatever the two parts cannot explain still holds where it was seen.
      const missed = slowdown / combined(otherShare(unitShare), unitShare * contrast);
      correction = missed ** placeBetween(tracedUnits, sizes[trace + 1], units);
    }

    const growth = this.loadOn(units) / tracedLoad;
    const memoryShare = otherShare(unitShare);
    const profilerShare = min(
      MOST_PROFILER_SHARE * unitShare,
      (card.profilerBlockUs * this.blocks) / tracedUnits / workUs,
    );
    const slowerMemory = peak / card.own.bytesPerUs;
    this.us =
      this.fixedUs +
      workUs * correction * combined((unitShare - profilerShare) * growth, memoryShare * slowerMemory);
    const felt = clamp(
      FELT_TRAFFIC * memoryShare * memoryShare * reach,
      min(known, MOST_TRAFFIC),
      MOST_TRAFFIC,
    );
    this.demand = (felt * slowerMemory) / (max(LEAST_UNIT_SHARE, unitShare) * growth);
  }

  /** Blocks wait both for their own latencies, once a wave, and for a unit's throughput, once a block. */
  private loadOn(units: f64): f64 {
    return softWaves(this.wavesOn(units), TAIL_EXPONENT) + softWaves(this.blocks / units, TAIL_EXPONENT);
  }

  private bytesPerUsOn(card: Card, units: f64): f64 {
    const isPipelined = this.blocksPerUnit <= MOST_PIPELINED_BLOCKS;
    return (
      min(units, this.blocks) *
      card.unitWidth *
      (isPipelined ? PIPELINED_BYTES_PER_US : THREADED_BYTES_PER_US)
    );
  }
}
