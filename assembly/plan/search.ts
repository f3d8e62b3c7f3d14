import { AskKind, PlanOutcome } from "../abi/plan";
import { Climb } from "./climb";
import { Gpu, Model } from "./gpu";
import { Growth } from "./growth";
import { Effort, Grant } from "./partitioner";
import { Placement } from "./placement";
import { Request } from "./request";
import { Volume } from "./volume";

enum Stage {
  Smallest = 0,
  Shares = 1,
  SharesByGpu = 2,
  Growth = 3,
  Rests = 4,
  Leftovers = 5,
  Assign = 6,
}

export class Slice {
  constructor(
    readonly tenant: i32,
    readonly gpu: i32,
    readonly grant: Grant,
  ) {}
}

export abstract class Search {
  outcome: PlanOutcome = PlanOutcome.Planned;
  /** In order of GPUs, then of tenants. */
  slices: Slice[] = [];
  isDone: bool = false;

  constructor(readonly effort: Effort) {}

  /** Does a bounded amount of work. */
  abstract advance(): void;
}

/**
 * Maximises the least fraction of its ask that a tenant gets, and then gives idle units to those who are short.
 * After that it maximises what `rest` gets, and uses the fewest units.
 */
export class PlanSearch extends Search {
  private readonly placement: Placement;
  private stage: Stage = Stage.Smallest;
  /** What the stage has still to do, last first. */
  private readonly climbs: Climb[] = [];
  private growth: Growth | null = null;
  private equalising: bool = false;

  constructor(
    models: Model[],
    private readonly gpus: Gpu[],
    private readonly requests: Request[],
    private readonly nearest: bool,
    effort: Effort,
  ) {
    super(effort);
    for (let index = 0; index < requests.length; index++) requests[index].index = index;
    this.placement = new Placement(models, gpus, requests, effort);
  }

  advance(): void {
    if (this.climbs.length > 0) {
      if (!this.climbs[this.climbs.length - 1].advance()) this.climbs.pop();
    } else if (this.stage === Stage.Smallest) this.placeSmallest();
    else if (this.stage === Stage.Shares) this.beginSharesByGpu();
    else if (this.stage === Stage.SharesByGpu) this.beginGrowth();
    else if (this.stage === Stage.Growth) this.growOrBeginRests();
    else if (this.stage === Stage.Rests) this.beginLeftovers();
    else if (this.stage === Stage.Leftovers) this.preferLeanPlacement();
    else if (this.stage === Stage.Assign) this.assign();
  }

  private placeSmallest(): void {
    for (let index = 0; index < this.requests.length; index++) {
      const request = this.requests[index];
      request.level = request.kind === AskKind.Rest || request.isRounded ? 0 : 1;
      request.equalSlices = this.equalising && request.gpus.length > 1;
    }
    this.stage = Stage.Shares;
    if (!this.placement.place(false)) this.fail(PlanOutcome.NoRoom);
    else this.climbs.push(new Climb(this.placement, this.rounded(), true));
  }

  /** Hands out what the tightest GPU would otherwise keep from the others. */
  private beginSharesByGpu(): void {
    this.stage = Stage.SharesByGpu;
    if (this.isOversubscribed()) this.fail(PlanOutcome.Oversubscribed);
    this.placement.settle();
    if (this.isDone || this.gpus.length === 1) return;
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

  private beginGrowth(): void {
    this.stage = Stage.Growth;
    this.growth = new Growth(this.placement, this.rounded());
  }

  private growOrBeginRests(): void {
    const growth = this.growth;
    if (growth !== null && growth.advance()) return;
    this.stage = Stage.Rests;
    this.climbs.push(new Climb(this.placement, this.rests(), true));
  }

  /** Hands out what the poorest `rest` would otherwise keep from the others. */
  private beginLeftovers(): void {
    this.stage = Stage.Leftovers;
    this.placement.settle();
    const rests = this.rests();
    for (let index = rests.length - 1; index >= 0; index--) {
      this.climbs.push(new Climb(this.placement, [rests[index]], false));
    }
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
        const unshaped = request.wantsAll ? gpu.partitioner.whole() : Grant.none();
        const grant = request.needsShape ? grants[granted++] : unshaped;
        this.slices.push(new Slice(request.index, index, grant));
      }
    }
    // Insisting on equal slices from the start would rule out good plans, and they mostly come out equal anyway.
    this.isDone = this.equalising || this.slicesAreEqual();
    this.equalising = true;
    this.stage = Stage.Smallest;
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
    this.isDone = true;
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
