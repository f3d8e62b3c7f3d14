// What a step costs on a slice, and how busy tenants slow each other.
import { SLOWDOWNS } from "../abi/requests";
import { readFloat, writeFloat } from "../job";
import { clamp } from "./card";

/** Memory's latency rises with the demand on it, as `sqrt(1 + (KNEE * demand)^2)`. */
const KNEE = 1.33;
/** The least `crowdLoss` of real work. */
export const CROWD_LOSS = 0.14;
/** On shared units the tenant with the longer kernels wins: it costs the other `LOSS * ratio ^ EXPONENT`. */
const SHARING_LOSS = 0.73;
const SHARING_EXPONENT = 0.63;

/** 1, 1.25, 1.5, 2, 3 and 5. */
export function slowdownAt(index: i32): f64 {
  return index === 0 ? 1 : 1 + <f64>(1 << index) / 8;
}

/** Within bounds that keep every product of a few finite, and every quotient too. */
export function readFigure(least: f64 = 1e-12): f64 {
  return clamp(readFloat(0, Infinity), least, 1e18);
}

function latencyAt(demand: f64): f64 {
  return Math.sqrt(1 + KNEE * KNEE * demand * demand);
}

export class StepCost {
  /** The step's time with its kernels slowed by each `slowdownAt`. */
  readonly us: StaticArray<f64> = new StaticArray<f64>(SLOWDOWNS);
  /** Its demand on memory while it runs, where the card's peak bandwidth is 1. */
  demand: f64 = 0;
  /** The part of its kernels' time that follows memory's latency. */
  sensitivity: f64 = 0;
  /** What it loses to power and the shared cache when all other units are busy. */
  crowdLoss: f64 = 0;
  /** The part of the card's units that it keeps busy. */
  cardShare: f64 = 0;
  /** The part of the step in which a kernel runs. */
  duty: f64 = 1;
  /** The mean time for which a kernel fills the slice, and that of one wave of its blocks. */
  kernelUs: f64 = 1;
  waveUs: f64 = 1;

  /** Input: what `write` wrote. */
  static read(): StepCost {
    const cost = new StepCost();
    for (let index = 0; index < SLOWDOWNS; index++) cost.us[index] = readFigure();
    cost.demand = readFigure(0);
    cost.sensitivity = readFigure(0);
    cost.crowdLoss = readFigure(0);
    cost.cardShare = readFigure(0);
    cost.duty = readFigure(0);
    cost.kernelUs = readFigure();
    cost.waveUs = readFigure();
    return cost;
  }

  /** The members in their order, as floats. */
  write(): void {
    for (let index = 0; index < SLOWDOWNS; index++) writeFloat(this.us[index]);
    writeFloat(this.demand);
    writeFloat(this.sensitivity);
    writeFloat(this.crowdLoss);
    writeFloat(this.cardShare);
    writeFloat(this.duty);
    writeFloat(this.kernelUs);
    writeFloat(this.waveUs);
  }

  usWhenSlowedBy(slowdown: f64): f64 {
    let index = 0;
    while (index < SLOWDOWNS - 2 && slowdownAt(index + 1) < slowdown) index++;
    const part = (slowdown - slowdownAt(index)) / (slowdownAt(index + 1) - slowdownAt(index));
    return this.us[index] + max(0, part * (this.us[index + 1] - this.us[index]));
  }

  /** The part by which its kernels get longer beside busy neighbours, whose figures are summed. */
  lossBeside(demand: f64, cardShare: f64): f64 {
    const latency = latencyAt(this.demand + demand) / latencyAt(this.demand);
    return this.sensitivity * (latency - 1) + this.crowdLoss * min(1, cardShare);
  }

  /**
   * The same beside a rival that has `part` of its units too. A more urgent kernel waits only for half a wave.
   * However long the rival's kernels are, it keeps the other units.
   */
  lossSharingWith(rival: StepCost, part: f64, urgency: i32): f64 {
    const ratio = (urgency > 0 ? min(rival.kernelUs, rival.waveUs) / 2 : rival.kernelUs) / this.kernelUs;
    const loss = rival.duty * SHARING_LOSS * (urgency < 0 ? 2 * max(1, ratio) : ratio) ** SHARING_EXPONENT;
    return (part * loss) / (1 + (1 - part) * loss);
  }
}
