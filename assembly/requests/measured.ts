// A step of which only the time on a few slices is known.
import { MAX_MASK_BITS } from "../abi/limits";
import { MAX_STEP_POINTS, SLOWDOWNS } from "../abi/requests";
import { readInt } from "../job";
import { bracketOf, Card, clamp, softWaves } from "./card";
import { CROWD_LOSS, readFigure, StepCost, slowdownAt } from "./cost";
import { LEAST_UNIT_SHARE, PIPELINED_BYTES_PER_US } from "./launch";

/** `time ^ ORDER` is a straight line in `waves ^ ORDER`, as it is for a kernel with two parts. */
const ORDER = 1.6;
/** A step that scales better than this is mostly matrix products, whose grids leave a tail on most slices. */
const TAILS_FROM = 0.55;
const TAILS_SLOPE = 3.0;
const TAIL_EXPONENT = 0.5;
/** With one time alone: a typical model's time goes with `units ^ -SCALING`. */
const SCALING = 0.8;
const TYPICAL_UNIT_SHARE = 0.6;
const TYPICAL_KERNEL_US = 10.0;
/** What does not scale is taken to be this part traffic, and else latency. */
const TRAFFIC = 0.7;
const LEAST_SENSITIVITY = 0.2;
const INTENSE_SENSITIVITY = 0.35;

export class MeasuredTimes {
  /** The most first. */
  readonly sizes: f64[] = [];
  readonly us: f64[] = [];

  /** Input: a count, and for each point its units, which must fall, and its time as a float. */
  static read(): MeasuredTimes {
    const times = new MeasuredTimes();
    let units = MAX_MASK_BITS + 1;
    for (let left = readInt(0, MAX_STEP_POINTS); left > 0; left--) {
      units = readInt(1, units - 1);
      times.sizes.push(units);
      times.us.push(readFigure());
    }
    return times;
  }

  costOn(card: Card, units: f64): StepCost {
    const cost = new StepCost();
    const us = this.usOn(card, units);
    for (let index = 0; index < SLOWDOWNS; index++) cost.us[index] = us * slowdownAt(index);
    const whole = card.own.units;
    const last = this.sizes.length - 1;
    const scaling = (this.us[last] * this.sizes[last]) / (this.usOn(card, whole) * whole);
    const unitShare = last > 0 && 2 * this.sizes[last] <= whole ? min(1, scaling) : TYPICAL_UNIT_SHARE;
    cost.crowdLoss = CROWD_LOSS;
    cost.cardShare = units / whole;
    cost.demand = (TRAFFIC * (1 - unitShare * unitShare) * cost.cardShare) / max(LEAST_UNIT_SHARE, unitShare);
    const intensity = (cost.demand * card.own.bytesPerUs) / (units * card.unitWidth * PIPELINED_BYTES_PER_US);
    cost.sensitivity = LEAST_SENSITIVITY + INTENSE_SENSITIVITY * min(1, intensity);
    cost.kernelUs = cost.waveUs = min(us, TYPICAL_KERNEL_US);
    return cost;
  }

  private usOn(card: Card, units: f64): f64 {
    if (this.sizes.length === 1) return this.us[0] * (this.sizes[0] / units) ** SCALING;
    const at = bracketOf(this.sizes, units);
    const large = this.sizes[at];
    const small = this.sizes[at + 1];
    const largeUs = this.us[at];
    const smallUs = this.us[at + 1];
    if (units === large || units === small) return units === large ? largeUs : smallUs;
    const scaling = (smallUs * small) / (largeUs * large);
    const tails = card.hasWholeCardGrids ? clamp(TAILS_SLOPE * (scaling - TAILS_FROM), 0, 1) : 0;
    const whole = max(card.own.units, this.sizes[0]);
    const from = wavesOn(whole / large, tails);
    const part = (wavesOn(whole / units, tails) - from) / (wavesOn(whole / small, tails) - from);
    const raised = (1 - part) * largeUs ** ORDER + part * smallUs ** ORDER;
    const us = max(0, raised) ** (1 / ORDER);
    // Past the points, more units are never slower, and at best faster in proportion.
    if (units > large) return clamp(us, (largeUs * large) / units, largeUs);
    return units < small ? max(us, smallUs) : us;
  }
}

function wavesOn(waves: f64, tails: f64): f64 {
  return ((1 - tails) * waves + tails * softWaves(waves, TAIL_EXPONENT)) ** ORDER;
}
