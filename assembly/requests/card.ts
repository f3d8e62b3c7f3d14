import { MAX_MASK_BITS } from "../abi/limits";
import { MAX_TIME_US } from "../abi/simulate";
import { readFlag, readFloat, readInt } from "../job";

const MOST_BYTES_PER_US = 1e12;

/** The size and memory of a card. */
export class Capacity {
  units: f64 = 1;
  bytesPerUs: f64 = 1;

  /** Input: effective units, and peak bytes a microsecond as a float. */
  static read(): Capacity {
    const capacity = new Capacity();
    capacity.units = readInt(1, MAX_MASK_BITS);
    capacity.bytesPerUs = readFloat(1, MOST_BYTES_PER_US);
    return capacity;
  }
}

/** What the time of a step depends on, beside the step. */
export class Card {
  /** The most that one unit can load, where an H200's SM is 1. */
  unitWidth: f64 = 1;
  /** Between two kernels of a graph. */
  gapUs: f64 = 0;
  /** What the profiler adds to a unit's time for each block. */
  profilerBlockUs: f64 = 0;
  /** Whether its libraries launch one long block for each unit of the whole card, also on a slice. */
  hasWholeCardGrids: bool = false;

  constructor(
    readonly own: Capacity,
    /** The card on which the step was traced. */
    readonly traced: Capacity,
  ) {}

  /** Input: the two capacities, then the other members in their order. */
  static read(): Card {
    const own = Capacity.read();
    const card = new Card(own, Capacity.read());
    card.unitWidth = readFloat(0.001, 1000);
    card.gapUs = readFloat(0, MAX_TIME_US);
    card.profilerBlockUs = readFloat(0, MAX_TIME_US);
    card.hasWholeCardGrids = readFlag();
    return card;
  }
}

export function clamp(value: f64, least: f64, most: f64): f64 {
  return max(least, min(most, value));
}

/**
 * Waves of blocks, of which the last may be partial. That one costs `fraction ^ exponent`: less than a whole wave, as
 * its blocks have the memory to themselves, but far more than its fraction.
 */
export function softWaves(waves: f64, exponent: f64): f64 {
  const whole = Math.floor(waves);
  return max(1, whole + (waves - whole) ** exponent);
}

/** Of sizes that fall, the index of the larger of the two that lie around `units`, or else nearest to it. */
export function bracketOf(sizes: f64[], units: f64): i32 {
  let index = 0;
  while (index + 2 < sizes.length && sizes[index + 1] > units) index++;
  return index;
}

/** How far `units` lies from `larger` toward `smaller` on a scale of ratios, from 0 to 1. */
export function placeBetween(larger: f64, smaller: f64, units: f64): f64 {
  return clamp(Math.log(larger / units) / Math.log(larger / smaller), 0, 1);
}
