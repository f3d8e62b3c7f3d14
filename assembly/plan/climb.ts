import { Placement } from "./placement";
import { Request } from "./request";

/** Far smaller than the gap between two levels that differ by a step. */
const NUDGE = 1e-7;

/**
 * Raises a group of tenants together to the highest level that fits, by bisection.
 * Only levels at which some tenant's demand is a whole number of steps need to be tried.
 */
export class Climb {
  /** The highest level known to fit, and the highest that still may. */
  private low: f64 = 0;
  private high: f64 = 1;
  private started: bool = false;

  /** @param mayMove Whether tenants may change GPU. If not, all must be on the same GPUs, and the placement settled. */
  constructor(
    private readonly placement: Placement,
    private readonly members: Request[],
    private readonly mayMove: bool,
  ) {}

  /** Tries one level, and tells whether there are more to try. The members are left at a level that fits. */
  advance(): bool {
    if (!this.started)
      this.low = this.members.length > 0 ? this.highestWithSameSteps(this.members[0].level) : 1;
    if (this.low + NUDGE < this.high) {
      // Most requests fit whole, so that is tried first.
      const level = this.started ? this.highestWithSameSteps((this.low + this.high + NUDGE) / 2) : 1;
      this.setLevel(level);
      if (this.mayMove ? this.placement.place(false) : this.placement.holdsAround(this.members[0]))
        this.low = level;
      else this.high = this.highestWithFewerSteps(level);
    }
    this.started = true;
    this.setLevel(this.low);
    return this.low + NUDGE < this.high;
  }

  private setLevel(level: f64): void {
    for (let index = 0; index < this.members.length; index++) this.members[index].level = level;
  }

  private highestWithSameSteps(level: f64): f64 {
    let highest: f64 = 1;
    const models = this.placement.models;
    for (let index = 0; index < this.members.length * models.length; index++) {
      const member = this.members[index / models.length];
      const gpu = models[index % models.length].partitioner;
      highest = min(highest, <f64>member.stepsAt(level, gpu) / member.askedSteps(gpu));
    }
    return max(level, highest);
  }

  private highestWithFewerSteps(level: f64): f64 {
    let highest: f64 = 0;
    const models = this.placement.models;
    for (let index = 0; index < this.members.length * models.length; index++) {
      const member = this.members[index / models.length];
      const gpu = models[index % models.length].partitioner;
      highest = max(highest, <f64>(member.stepsAt(level, gpu) - 1) / member.askedSteps(gpu));
    }
    return highest;
  }
}
