import { Bits } from "../mask/bits";
import { Demand, Effort, Grant, Partitioner, stepsOf } from "./partitioner";

const STEPS = <f64>(1 << 24);
/** Covers the rounding up of every tenant's demand, so that three thirds fit. */
const SLACK_STEPS = 2048;

/** A GPU as if slices could have any size. What does not fit here is too much, and no matter of rounding. */
export class Volume extends Partitioner {
  constructor(real: Partitioner) {
    super();
    this.units = real.units;
    this.capacity = real.capacity;
    this.step = real.capacity / STEPS;
    this.room = <i32>(STEPS * (1 - real.takenFraction)) + SLACK_STEPS;
  }

  withTaken(_taken: Bits): Partitioner {
    return this;
  }

  leastCost(demand: Demand): i32 {
    return stepsOf(demand);
  }

  attainable(steps: i32): i32 {
    return steps;
  }

  /** Placement has already compared the sum of the costs with the room. */
  fits(_demands: Demand[], _lean: bool, _effort: Effort): bool {
    return true;
  }

  /** There is nothing to hand out. */
  assign(_demands: Demand[], _effort: Effort): Grant[] {
    return [];
  }
}
