// The job that predicts a step, in parts that are short however many launches it has.
import { MAX_MASK_BITS } from "../abi/limits";
import { MAX_STEP_POINTS, SLOWDOWNS } from "../abi/requests";
import { MAX_KERNELS } from "../abi/simulate";
import { Status } from "../abi/status";
import { beginJob, heapGeneration, inputIsValid, readFlag, readFloat, readInt } from "../job";
import { bracketOf, Card, placeBetween } from "./card";
import { Launch } from "./launch";
import { MeasuredTimes } from "./measured";
import { Step } from "./step";

class Costing {
  readonly units: f64 = readInt(1, MAX_MASK_BITS);
  readonly hostScale: f64 = readFloat(0, 1000);
  readonly lists: bool = readFlag();
  readonly card: Card = Card.read();
  readonly measured: MeasuredTimes = MeasuredTimes.read();
  readonly sizes: f64[] = [];
  count: i32 = 0;
  private readonly launches: Launch[] = [];
  private step: Step | null = null;
  /** Measured times set the level, and the kernels the shape between them. This is from so many of those times. */
  private correction: f64 = 1;
  private points: i32 = 0;
  private isCosted: bool = false;

  constructor(readonly atOnce: i32) {}

  /** Does a part, and tells whether more remain. */
  work(): bool {
    const launches = this.launches;
    const measured = this.measured;
    if (this.count === 0) {
      measured.costOn(this.card, this.units).write();
      return false;
    }
    if (launches.length < this.count) {
      const end = min(this.count, launches.length + this.atOnce);
      while (launches.length < end && inputIsValid())
        launches.push(Launch.read(launches.length, this.sizes.length));
      return true;
    }
    if (this.step === null)
      this.step = new Step(this.card, this.sizes, launches, this.hostScale, this.atOnce);
    const step = this.step as Step;
    if (this.points < min(2, measured.sizes.length)) {
      const at = bracketOf(measured.sizes, this.units) + this.points;
      if (step.work(measured.sizes[at])) return true;
      const ratio = measured.us[at] / step.cost.us[0];
      if (this.points++ === 0) this.correction = ratio;
      else
        this.correction *=
          (ratio / this.correction) ** placeBetween(measured.sizes[at - 1], measured.sizes[at], this.units);
      return true;
    }
    if (!this.isCosted) {
      this.isCosted = !step.work(this.units);
      return true;
    }
    for (let index = 0; index < SLOWDOWNS; index++) step.cost.us[index] *= this.correction;
    step.cost.write();
    if (this.lists) step.run(1, true);
    return false;
  }
}

let costing: Costing | null = null;
let costingGeneration: i64 = -1;

/**
 * Predicts one step alone on a slice. With more than `atOnce` launches it returns `Running`, and `stepResume` goes on.
 *
 * Input: the slice's effective units; the host's scale as a float; a flag to list the launches; a `Card`;
 * `MeasuredTimes`; a count of traces and their units, which must fall; a count of launches, and each `Launch`.
 * Result: a `StepCost`; then, if asked for, when each launch is launched, starts and ends, as floats.
 */
export function stepCost(atOnce: i32): Status {
  beginJob();
  if (atOnce < 1) return Status.BadArgument;
  const begun = new Costing(min(atOnce, MAX_KERNELS));
  for (let left = readInt(1, MAX_STEP_POINTS), size = MAX_MASK_BITS + 1; left > 0; left--) {
    size = readInt(1, size - 1);
    begun.sizes.push(size);
  }
  begun.count = readInt(<i32>(begun.measured.sizes.length === 0), MAX_KERNELS);
  costing = begun;
  costingGeneration = heapGeneration();
  return stepResume();
}

export function stepResume(): Status {
  const current = costingGeneration === heapGeneration() ? costing : null;
  while (current !== null && inputIsValid()) {
    if (!current.work()) {
      costing = null;
      return Status.Ok;
    }
    if (current.count > current.atOnce) return Status.Running;
  }
  return Status.BadArgument;
}
