import { Bits } from "../mask/bits";

/** What a tenant needs of one GPU: a number of steps, shifted left by one, and a bit for "exactly that many". */
export type Demand = i32;

export function demandOf(steps: i32, exactly: bool): Demand {
  return (steps << 1) | <i32>exactly;
}

export function stepsOf(demand: Demand): i32 {
  return demand >> 1;
}

export function isExact(demand: Demand): bool {
  return (demand & 1) !== 0;
}

/** The cost of a demand that cannot be met. Adding a GPU's load to it cannot overflow. */
export const IMPOSSIBLE: i32 = 1 << 29;

/** Bounds a search by counting its nodes, never by time, so that every host gets the same plan. */
export class Effort {
  spent: i64 = 0;
  /** Whether any search gave up, so that a better plan may exist. */
  gaveUp: bool = false;
}

export class Grant {
  constructor(
    readonly mask: Bits,
    readonly effectiveUnits: i32,
  ) {}

  /** For a tenant that needs no slice. */
  static none(): Grant {
    return new Grant(new Bits(0), 0);
  }
}

/** How one kind of GPU can be divided. The planner knows nothing else about a vendor. */
export abstract class Partitioner {
  units: f64 = 0;
  /** Effective units with no mask: what a share is a fraction of. */
  capacity: f64 = 0;
  /** Effective units come in multiples of this. */
  step: f64 = 1;
  /** Steps left to hand out. */
  room: i32 = 0;
  /** The units that fixed masks and leases hold, and their part of the GPU. */
  taken: Bits = new Bits(0);
  takenFraction: f64 = 0;
  /** Whether it matters to later slices which units an earlier one got. */
  hasShapes: bool = false;
  /** How many of the GPU's units one of these is, where the books are finer than the hardware. */
  scale: f64 = 1;

  /** The least of `room` that the demand uses up, or `IMPOSSIBLE`. */
  abstract leastCost(demand: Demand): i32;

  /** The least number from `steps` on that a slice can be worth exactly. */
  abstract attainable(steps: i32): i32;

  /** Whether all can be met together; if `lean`, each at its least cost. */
  abstract fits(demands: Demand[], lean: bool, effort: Effort): bool;

  /** The slices with the fewest units, in the order of `demands`, which must fit. */
  abstract assign(demands: Demand[], effort: Effort): Grant[];

  /** The same GPU, with these units taken and no others. */
  abstract withTaken(taken: Bits): Partitioner;

  /** An ask for so many of the GPU's units, in those of the books. */
  inBooks(units: f64): f64 {
    return units;
  }

  /** Every unit, also those that add nothing to its speed: a neighbour there would still slow it. */
  whole(): Grant {
    const mask = new Bits(<i32>this.units);
    mask.setRange(0, <i32>this.units - 1);
    return new Grant(mask, <i32>this.capacity);
  }

  /** Only such GPUs can give a tenant equal slices. */
  isSameModel(other: Partitioner): bool {
    return (
      this.units === other.units &&
      this.capacity === other.capacity &&
      this.step === other.step &&
      this.scale === other.scale
    );
  }
}
