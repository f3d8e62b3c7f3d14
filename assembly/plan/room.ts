import { AskKind, PlanOutcome } from "../abi/plan";
import { Bits } from "../mask/bits";
import { Gpu, Model } from "./gpu";
import { Effort, Grant, Partitioner } from "./partitioner";
import { Request } from "./request";
import { PlanSearch } from "./search";

/** What is free of one GPU, and what a plan can make of it. A list of slices is empty unless they all fit. */
export class Room {
  private readonly model: Model;
  private knownWorth: i32 = -1;

  constructor(
    readonly partitioner: Partitioner,
    private readonly effort: Effort,
  ) {
    this.model = new Model(0, partitioner);
  }

  get units(): i32 {
    return <i32>nearest(this.partitioner.units * (1 - this.partitioner.takenFraction));
  }

  get isIdle(): bool {
    return this.partitioner.takenFraction === 0;
  }

  /** The effective units of its largest slice. */
  get worth(): i32 {
    if (this.knownWorth < 0) {
      const all = this.divide(1);
      this.knownWorth = all.length > 0 ? all[0].effectiveUnits : 0;
    }
    return this.knownWorth;
  }

  whenIdle(): Room {
    return this.isIdle ? this : new Room(this.partitioner.withTaken(new Bits(0)), this.effort);
  }

  after(grant: Grant): Room {
    return new Room(this.partitioner.withTaken(this.partitioner.taken.union(grant.mask)), this.effort);
  }

  /** Equal parts of all of it. */
  divide(count: i32): Grant[] {
    return this.plan(0, 0, count);
  }

  /** Slices of at least so many effective units, from the fewest units. */
  fit(units: f64, count: i32): Grant[] {
    return this.plan(units, count, 0);
  }

  /** The same, in the shapes that leave the best rest. */
  fitLeavingMost(units: f64, count: i32): Grant[] {
    const withRest = this.plan(units, count, 1);
    return withRest.length > 0 ? withRest.slice(0, count) : this.fit(units, count);
  }

  private plan(units: f64, count: i32, rests: i32): Grant[] {
    const grants: Grant[] = [];
    // Full GPUs are tried first, and most need no search to be passed over.
    if (units * count + rests > this.units) return grants;
    const requests: Request[] = [];
    for (let index = 0; index < count + rests; index++)
      requests.push(index < count ? Request.of(AskKind.Units, units) : Request.of(AskKind.Rest, 0));
    const search = new PlanSearch([this.model], [new Gpu(this.model, 0)], requests, false, this.effort);
    while (!search.isDone) search.advance();
    if (search.outcome !== PlanOutcome.Planned) return grants;
    for (let tenant = 0; tenant < requests.length; tenant++) grants.push(Grant.none());
    for (let at = 0; at < requests.length; at++) grants[search.slices[at].tenant] = search.slices[at].grant;
    return grants;
  }
}
