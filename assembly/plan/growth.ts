import { Placement } from "./placement";
import { Request } from "./request";

/** Hands out idle units a step at a time, each to the tenant that lacks most, until no tenant can use any. */
export class Growth {
  /** The placement must be settled. */
  constructor(
    private readonly placement: Placement,
    private readonly hopeful: Request[],
  ) {}

  /** Tries one step, and tells whether there are more to try. */
  advance(): bool {
    const placement = this.placement;
    const request = this.neediest();
    if (request === null) return false;
    const level = request.level;
    const gpu = placement.gpus[request.gpus[0]].partitioner;
    request.level = min(1, <f64>(request.stepsAt(level, gpu) + 1) / request.askedSteps(gpu));
    if (placement.holdsAround(request)) return true;
    if (placement.gpus.length > 1 && placement.place(false)) {
      placement.settle();
      return true;
    }
    request.level = level;
    // Others only grow, so it will never fit, and nor will any like it.
    for (let index = this.hopeful.length - 1; index >= 0; index--) {
      if (this.hopeful[index].isLike(request)) this.hopeful.splice(index, 1);
    }
    return true;
  }

  private neediest(): Request | null {
    let neediest: Request | null = null;
    let most: f64 = 0;
    for (let index = 0; index < this.hopeful.length; index++) {
      const request = this.hopeful[index];
      const gpu = this.placement.gpus[request.gpus[0]].partitioner;
      const steps = request.stepsAt(request.level, gpu);
      const lacking = (request.askedSteps(gpu) - steps) * gpu.step;
      if (lacking <= most || steps === request.stepsAt(1, gpu)) continue;
      most = lacking;
      neediest = request;
    }
    return neediest;
  }
}
