import { KeySet, mixPair } from "../hash";
import { Placement } from "./placement";
import { Request } from "./request";

/**
 * Placing every slice afresh costs about slices times GPUs, and a large plan would do it for each tenant.
 * Past this much in all, tenants grow only where they are.
 */
const MOST_REPLACING: i64 = 1 << 22;
const GIVEN_UP: f64 = -1;

/** Hands out idle units a step at a time, each to the tenant that lacks most, until no tenant can use any. */
export class Growth {
  /** The steps for which no placement was found. Others only grow, so there will be none later. */
  private readonly failed: KeySet = new KeySet();
  private replacing: i64 = 0;
  /** By hopeful tenant: the units that it lacks, or `GIVEN_UP`. */
  private readonly lacking: StaticArray<f64>;

  /** The placement must be settled. */
  constructor(
    private readonly placement: Placement,
    private readonly hopeful: Request[],
  ) {
    this.lacking = new StaticArray<f64>(hopeful.length);
    for (let index = 0; index < hopeful.length; index++) this.noteLack(index);
  }

  /** Tries one step, and tells whether there are more to try. */
  advance(): bool {
    const index = this.neediest();
    if (index < 0) return false;
    const request = this.hopeful[index];
    const level = request.level;
    const before = this.needOf(request);
    const gpu = this.placement.gpus[request.gpus[0]].partitioner;
    request.level = min(1, <f64>(request.stepsAt(level, gpu) + 1) / request.askedSteps(gpu));
    if (this.placement.holdsAround(request) || this.replace(mixPair(before, this.needOf(request))))
      this.noteLack(index);
    else {
      request.level = level;
      this.lacking[index] = GIVEN_UP;
    }
    return true;
  }

  /** @param step The same for tenants that need the same, before the step and after it. */
  private replace(step: u64): bool {
    const placement = this.placement;
    if (placement.gpus.length === 1 || this.failed.has(step)) return false;
    this.replacing += <i64>placement.sliceCount * placement.gpus.length;
    if (this.replacing > MOST_REPLACING) placement.effort.gaveUp = true;
    if (this.replacing > MOST_REPLACING || !placement.place(false)) {
      this.failed.add(step);
      return false;
    }
    placement.settle();
    // On another model of GPU, a tenant lacks another amount.
    for (let index = 0; index < this.hopeful.length; index++)
      if (this.lacking[index] !== GIVEN_UP) this.noteLack(index);
    return true;
  }

  /** All that a placement knows of the request. */
  private needOf(request: Request): u64 {
    let need = mixPair(mixPair(reinterpret<u64>(request.memory), request.pin), request.gpus.length);
    const models = this.placement.models;
    for (let at = 0; at < models.length; at++) need = mixPair(need, request.demandOn(models[at].partitioner));
    return need;
  }

  private noteLack(index: i32): void {
    const request = this.hopeful[index];
    const gpu = this.placement.gpus[request.gpus[0]].partitioner;
    const steps = request.stepsAt(request.level, gpu);
    this.lacking[index] =
      steps === request.stepsAt(1, gpu) ? 0 : (request.askedSteps(gpu) - steps) * gpu.step;
  }

  /** -1 if nobody lacks anything. */
  private neediest(): i32 {
    let neediest = -1;
    let most: f64 = 0;
    for (let index = 0; index < this.lacking.length; index++) {
      if (this.lacking[index] <= most) continue;
      most = this.lacking[index];
      neediest = index;
    }
    return neediest;
  }
}
