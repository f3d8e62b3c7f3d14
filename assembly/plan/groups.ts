import { MAX_MASK_BITS } from "../abi/limits";
import { inputIsValid, readInt } from "../job";
import { Bits } from "../mask/bits";
import { Demand, Effort, Grant, IMPOSSIBLE, isExact, Partitioner, stepsOf } from "./partitioner";

const NOBODY = -1;

function greatestCommonDivisor(a: i32, b: i32): i32 {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}

/**
 * Divides a device that is cut once into equal groups and a remainder, of which a tenant may join any.
 * Units are numbered group by group, with the remainder last. Plain counts are groups of one.
 */
export class GroupPartitioner extends Partitioner {
  /** In steps. The remainder is 0 if there is none, or if a fixed mask touches it. */
  private groupSteps: i32 = 1;
  private remainderSteps: i32 = 0;
  private readonly freeGroups: i32[] = [];

  /** Input: groups, units in each, units in the remainder, and the mask of those already taken. Null if it is bad. */
  static read(remainderGroups: i32): GroupPartitioner | null {
    const groups = readInt(1, MAX_MASK_BITS);
    const groupSize = readInt(1, MAX_MASK_BITS / groups);
    const remainder = readInt(0, MAX_MASK_BITS - groups * groupSize);
    const taken = Bits.read();
    return inputIsValid() ? new GroupPartitioner(groups, groupSize, remainder, remainderGroups, taken) : null;
  }

  constructor(
    private readonly groups: i32,
    private readonly groupSize: i32,
    private readonly remainder: i32,
    /** The fewest groups that go with the remainder. */
    private readonly remainderGroups: i32,
    taken: Bits,
  ) {
    super();
    const step = greatestCommonDivisor(groupSize, remainder);
    for (let group = 0; group < groups; group++) {
      const next = taken.next(group * groupSize);
      if (next < 0 || next >= (group + 1) * groupSize) this.freeGroups.push(group);
    }
    this.groupSteps = groupSize / step;
    const isUsable = taken.next(groups * groupSize) < 0 && this.freeGroups.length >= remainderGroups;
    this.remainderSteps = isUsable ? remainder / step : 0;
    this.units = this.capacity = groups * groupSize + remainder;
    this.step = step;
    this.room = this.freeGroups.length * this.groupSteps + this.remainderSteps;
    this.taken = taken;
    this.takenFraction = min(1, <f64>taken.count() / this.units);
    this.hasShapes = remainder > 0;
  }

  withTaken(taken: Bits): Partitioner {
    return new GroupPartitioner(this.groups, this.groupSize, this.remainder, this.remainderGroups, taken);
  }

  leastCost(demand: Demand): i32 {
    const cost = min(this.costOf(demand, false), this.costOf(demand, true));
    return cost <= this.room ? cost : IMPOSSIBLE;
  }

  /** Whole groups are preferred, since the remainder may be free on one GPU only. */
  attainable(steps: i32): i32 {
    const remainder = this.remainder / <i32>this.step;
    const inGroups = this.inWholeGroups(steps);
    if (inGroups <= <i32>(this.units / this.step) - remainder) return inGroups;
    return this.inWholeGroups(max(0, steps - remainder)) + remainder;
  }

  fits(demands: Demand[], lean: bool, _effort: Effort): bool {
    const cost = this.totalCost(demands, this.remainderOwner(demands));
    let least = 0;
    for (let index = 0; index < demands.length && lean; index++) least += this.leastCost(demands[index]);
    return cost !== IMPOSSIBLE && (!lean || cost === least);
  }

  assign(demands: Demand[], _effort: Effort): Grant[] {
    const owner = this.remainderOwner(demands);
    const units = <i32>this.units;
    const grants: Grant[] = [];
    let nextGroup = 0;
    for (let index = 0; index < demands.length; index++) {
      const mask = new Bits(units);
      const groups = this.groupsFor(demands[index], index === owner);
      // The remainder's owner takes the last groups, so that its units are one run.
      const firstGroup = index === owner ? this.freeGroups.length - groups : nextGroup;
      for (let group = firstGroup; group < firstGroup + groups; group++) {
        const first = this.freeGroups[group] * this.groupSize;
        mask.setRange(first, first + this.groupSize - 1);
      }
      if (index === owner) mask.setRange(units - this.remainder, units - 1);
      else nextGroup += groups;
      grants.push(new Grant(mask, mask.count()));
    }
    return grants;
  }

  private inWholeGroups(steps: i32): i32 {
    return ((steps + this.groupSteps - 1) / this.groupSteps) * this.groupSteps;
  }

  private groupsFor(demand: Demand, withRemainder: bool): i32 {
    const missing = max(0, stepsOf(demand) - (withRemainder ? this.remainderSteps : 0));
    return max(withRemainder ? this.remainderGroups : 0, this.inWholeGroups(missing) / this.groupSteps);
  }

  private costOf(demand: Demand, withRemainder: bool): i32 {
    const groups = this.groupsFor(demand, withRemainder);
    const cost = groups * this.groupSteps + (withRemainder ? this.remainderSteps : 0);
    return groups > this.freeGroups.length || (isExact(demand) && cost !== stepsOf(demand))
      ? IMPOSSIBLE
      : cost;
  }

  private totalCost(demands: Demand[], owner: i32): i32 {
    let cost = 0;
    for (let index = 0; index < demands.length && cost < IMPOSSIBLE; index++) {
      cost += this.costOf(demands[index], index === owner);
    }
    const inGroups = cost - (owner === NOBODY ? 0 : this.remainderSteps);
    return inGroups <= this.freeGroups.length * this.groupSteps ? cost : IMPOSSIBLE;
  }

  /** The remainder has weaker guarantees than a group. On a tie it goes to nobody, or else to the largest tenant. */
  private remainderOwner(demands: Demand[]): i32 {
    let owner = NOBODY;
    let least = this.totalCost(demands, NOBODY);
    for (let index = 0; index < demands.length && this.remainderSteps > 0; index++) {
      const cost = this.totalCost(demands, index);
      const winsTie = cost === least && owner !== NOBODY && demands[index] >= demands[owner];
      if (cost >= least && !winsTie) continue;
      least = cost;
      owner = index;
    }
    return owner;
  }
}
