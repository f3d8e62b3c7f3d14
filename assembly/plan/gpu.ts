import { KeySet, mix, mixPair } from "../hash";
import { Demand, Effort, IMPOSSIBLE, Partitioner } from "./partitioner";
import { Request } from "./request";

/** A kind of GPU, with every answer that its partitioner has given. */
export class Model {
  /** While a GPU is being chosen for a slice: `costOf` its request. */
  sliceCost: i32 = 0;
  private readonly fitting: KeySet = new KeySet();
  private readonly failing: KeySet = new KeySet();

  constructor(
    readonly id: i32,
    readonly partitioner: Partitioner,
  ) {}

  /** The least of a GPU's room that the request takes at its present level. */
  costOf(request: Request): i32 {
    const partitioner = this.partitioner;
    if (request.needsShape) return partitioner.leastCost(request.demandOn(partitioner));
    return !request.wantsAll ? 0 : partitioner.takenFraction > 0 ? IMPOSSIBLE : partitioner.room;
  }

  /** @param key The same for the same demands in any order. */
  fits(demands: Demand[], key: u64, lean: bool, effort: Effort): bool {
    const question = mix(key + <u64>lean);
    if (this.fitting.has(question)) return true;
    if (this.failing.has(question)) return false;
    const fits = this.partitioner.fits(demands, lean, effort);
    (fits ? this.fitting : this.failing).add(question);
    return fits;
  }
}

/** One GPU and the tenants now on it. They leave in the reverse order of their coming. */
export class Gpu {
  readonly tenants: Request[] = [];
  /** Of those tenants that need a shape. */
  readonly demands: Demand[] = [];
  /** The sum of their least costs. */
  load: i32 = 0;
  memoryUsed: f64 = 0;
  /** How much of it is in use, where each tenant without a slice counts as a whole GPU. */
  busyness: f64 = 0;
  /** The part of its room that `load` leaves. */
  freeFraction: f64 = 0;
  /** Equal for GPUs that are interchangeable from here on. */
  signature: u64 = 0;
  private demandsKey: u64 = 0;

  constructor(
    readonly model: Model,
    readonly memory: f64,
  ) {
    this.sumUp();
  }

  get partitioner(): Partitioner {
    return this.model.partitioner;
  }

  isLastTenant(request: Request): bool {
    return this.tenants.length > 0 && this.tenants[this.tenants.length - 1] === request;
  }

  /**
   * A quick test by sums alone. `fits` has the last word.
   * @param cost From its model's `costOf`.
   */
  @inline
  hasRoomFor(request: Request, cost: i32): bool {
    return this.load + cost <= this.partitioner.room && this.memoryUsed + request.memory <= this.memory;
  }

  fits(lean: bool, effort: Effort): bool {
    return this.model.fits(this.demands, this.demandsKey, lean, effort);
  }

  add(request: Request): void {
    this.tenants.push(request);
    this.memoryUsed += request.memory;
    if (request.needsShape) {
      const demand = request.demandOn(this.partitioner);
      this.demands.push(demand);
      this.load += this.partitioner.leastCost(demand);
      this.demandsKey += mix(demand);
    } else this.load += this.model.costOf(request);
    this.sumUp();
  }

  removeLast(): void {
    const request = this.tenants.pop();
    this.memoryUsed -= request.memory;
    if (request.needsShape) {
      const demand = this.demands.pop();
      this.load -= this.partitioner.leastCost(demand);
      this.demandsKey -= mix(demand);
    } else this.load -= this.model.costOf(request);
    this.sumUp();
  }

  clear(): void {
    while (this.tenants.length > 0) this.removeLast();
  }

  /** A search reads these figures of every GPU for each one that it changes. */
  private sumUp(): void {
    const partitioner = this.partitioner;
    const sliced = (<f64>this.load * partitioner.step) / partitioner.units + partitioner.takenFraction;
    this.busyness = sliced + <f64>(this.tenants.length - this.demands.length);
    this.freeFraction = <f64>(partitioner.room - this.load) / <f64>max(1, partitioner.room);
    this.signature = mixPair(
      this.demandsKey + this.model.id + ((<u64>this.load) << 32),
      reinterpret<u64>(this.memory - this.memoryUsed),
    );
  }
}
