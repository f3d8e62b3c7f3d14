import { AskKind, PlanOutcome } from "../abi/plan";
import { Climb } from "./climb";
import { Gpu, Model } from "./gpu";
import { Effort, Grant } from "./partitioner";
import { Placement } from "./placement";
import { Request } from "./request";
import { Volume } from "./volume";

enum Stage {
  Smallest = 0,
  Shares = 1,
  Rests = 2,
  Leftovers = 3,
  Assign = 4,
  Done = 5,
}

export class Slice {
  constructor(
    readonly tenant: i32,
    readonly gpu: i32,
    readonly grant: Grant,
  ) {}
}

/** Maximises the least fraction of its ask that a tenant gets, then what `rest` gets, then uses the fewest units. */
export class PlanSearch {
  outcome: PlanOutcome = PlanOutcome.Planned;
  /** In order of GPUs, then of tenants. */
  slices: Slice[] = [];
  private readonly placement: Placement;
  private stage: Stage = Stage.Smallest;
  /** What the stage has still to do, last first. */
  private readonly climbs: Climb[] = [];
  private equalising: bool = false;

  constructor(
    models: Model[],
    private readonly gpus: Gpu[],
    private readonly requests: Request[],
    private readonly nearest: bool,
  ) {
    this.placement = new Placement(models, gpus, requests, new Effort());
  }

  get effort(): Effort {
    return this.placement.effort;
  }

  get isDone(): bool {
    return this.stage === Stage.Done;
  }

  /** Does a bounded amount of work. */
  advance(): void {
    if (this.climbs.length > 0) {
      if (!this.climbs[this.climbs.length - 1].advance()) this.climbs.pop();
    } else if (this.stage === Stage.Smallest) this.placeSmallest();
    else if (this.stage === Stage.Shares) this.beginRests();
    else if (this.stage === Stage.Rests) this.beginLeftovers();
    else if (this.stage === Stage.Leftovers) this.preferLeanPlacement();
    else if (this.stage === Stage.Assign) this.assign();
  }

  private placeSmallest(): void {
    for (let index = 0; index < this.requests.length; index++) {
      const request = this.requests[index];
      request.level = request.kind === AskKind.Units && !request.isRounded ? 1 : 0;
      request.equalSlices = this.equalising && request.gpus.length > 1;
    }
    this.stage = Stage.Shares;
    if (!this.placement.place(false)) this.fail(PlanOutcome.NoRoom);
    else this.climbs.push(new Climb(this.placement, this.rounded(), true));
  }

  private beginRests(): void {
    this.stage = Stage.Rests;
    if (this.isOversubscribed()) this.fail(PlanOutcome.Oversubscribed);
    else this.climbs.push(new Climb(this.placement, this.rests(), true));
  }

  /** Hands out what the tightest GPU, or the poorest `rest`, would otherwise keep from the others. */
  private beginLeftovers(): void {
    this.stage = Stage.Leftovers;
    this.placement.settle();
    const rests = this.rests();
    for (let index = rests.length - 1; index >= 0; index--) {
      this.climbs.push(new Climb(this.placement, [rests[index]], false));
    }
    if (this.gpus.length === 1) return;
    const byGpu: Request[][] = [];
    for (let gpu = 0; gpu < this.gpus.length; gpu++) byGpu.push([]);
    const rounded = this.rounded();
    for (let index = rounded.length - 1; index >= 0; index--) {
      const request = rounded[index];
      if (request.gpus.length === 1) byGpu[request.gpus[0]].push(request);
      else this.climbs.push(new Climb(this.placement, [request], false));
    }
    for (let gpu = 0; gpu < byGpu.length; gpu++)
      this.climbs.push(new Climb(this.placement, byGpu[gpu], false));
  }

  /** Tight packing can force a tenant into a wasteful shape while another GPU stands empty. */
  private preferLeanPlacement(): void {
    this.stage = Stage.Assign;
    if (this.gpus.length > 1 && !this.placement.holds(true)) this.placement.place(true);
  }

  private assign(): void {
    this.placement.holds(false);
    this.slices = [];
    for (let index = 0; index < this.gpus.length; index++) {
      const gpu = this.gpus[index];
      const grants = gpu.partitioner.assign(gpu.demands, this.effort);
      for (let tenant = 0, granted = 0; tenant < gpu.tenants.length; tenant++) {
        const request = gpu.tenants[tenant];
        const grant = request.kind === AskKind.Whole ? Grant.none() : grants[granted++];
        this.slices.push(new Slice(this.requests.indexOf(request), index, grant));
      }
    }
    // Insisting on equal slices from the start would rule out good plans, and they mostly come out equal anyway.
    const isFinal = this.equalising || this.slicesAreEqual();
    this.equalising = true;
    this.stage = isFinal ? Stage.Done : Stage.Smallest;
  }

  private slicesAreEqual(): bool {
    const worth = new StaticArray<i32>(this.requests.length);
    for (let index = 0; index < this.slices.length; index++) {
      const slice = this.slices[index];
      if (worth[slice.tenant] !== 0 && worth[slice.tenant] !== slice.grant.effectiveUnits) return false;
      worth[slice.tenant] = slice.grant.effectiveUnits;
    }
    return true;
  }

  /** If only the search for equal slices fails, the plan with unequal ones stands. */
  private fail(outcome: PlanOutcome): void {
    if (!this.equalising) this.outcome = outcome;
    this.stage = Stage.Done;
  }

  /** Tells a shortfall that comes from asking too much from one that comes from rounding. */
  private isOversubscribed(): bool {
    const shares = this.rounded();
    if (this.nearest || shares.length === 0 || shares[0].level === 1) return false;
    const models = this.placement.models.map<Model>(
      (model: Model): Model => new Model(model.id, new Volume(model.partitioner)),
    );
    const gpus: Gpu[] = [];
    for (let index = 0; index < this.gpus.length; index++) {
      gpus.push(new Gpu(models[this.gpus[index].model.id], this.gpus[index].memory));
    }
    const whole = this.requests.map<Request>((request: Request): Request => request.withWholeAsk());
    const effort = new Effort();
    return !new Placement(models, gpus, whole, effort).place(false) && !effort.gaveUp;
  }

  private rounded(): Request[] {
    return this.requests.filter((request: Request): bool => request.isRounded);
  }

  private rests(): Request[] {
    return this.requests.filter((request: Request): bool => request.kind === AskKind.Rest);
  }
}
