import { AskKind } from "../abi/plan";
import { KeySet, mix, mixPair } from "../hash";
import { rankDescending } from "../ranking";
import { Gpu, Model } from "./gpu";
import { Effort } from "./partitioner";
import { ANY_GPU, Request } from "./request";

/** Nodes that one pass may spend after its first dead end. */
const BACKTRACKING_NODES = 6000;
const NONE = -1;
const TOLERANCE = 1e-9;

/** Decides which GPU each slice goes to: largest first, backtracking, and never through the same state twice. */
export class Placement {
  /** One entry for each slice, in the order of placing. A tenant's slices are adjacent. */
  private readonly slices: Request[] = [];
  private readonly chosen: i32[] = [];
  /** From each slice on, the least that is still needed, and the smallest slice, in fractions of a GPU. */
  private readonly stillNeeded: f64[] = [];
  private readonly smallestLeft: f64[] = [];
  private readonly order: i32[] = [];
  private readonly sizes: f64[] = [];
  private readonly deadEnds: KeySet = new KeySet();
  private hasDeadEnds: bool = false;
  /** By GPU: the requests that `settle` found there. */
  private readonly settled: Request[][] = [];
  private probes: u64 = 0;
  private lean: bool = false;
  private ranOut: bool = false;

  constructor(
    readonly models: Model[],
    readonly gpus: Gpu[],
    readonly requests: Request[],
    readonly effort: Effort,
  ) {}

  get sliceCount(): i32 {
    return this.slices.length;
  }

  /** Finds GPUs for all requests at their present levels. On failure they stay where they were. */
  place(lean: bool): bool {
    this.lean = lean;
    this.probes++;
    this.hasDeadEnds = false;
    this.orderSlices();
    // Filling GPUs in turn keeps whole ones free. Spreading solves many cases that filling cannot.
    if (this.search(false) || (this.ranOut && this.search(true))) return true;
    if (this.ranOut) this.effort.gaveUp = true;
    return false;
  }

  /** Whether all requests fit, at their present levels, where they are. */
  holds(lean: bool): bool {
    this.settle();
    for (let index = 0; index < this.gpus.length; index++) if (!this.refill(index)) return false;
    for (let index = 0; index < this.gpus.length; index++) {
      if (!this.gpus[index].fits(lean, this.effort)) return false;
    }
    return true;
  }

  /** Notes where each request is, for `holdsAround`. */
  settle(): void {
    while (this.settled.length < this.gpus.length) this.settled.push([]);
    for (let index = 0; index < this.gpus.length; index++) this.settled[index].length = 0;
    for (let index = 0; index < this.requests.length; index++) {
      const request = this.requests[index];
      for (let slice = 0; slice < request.gpus.length; slice++)
        this.settled[request.gpus[slice]].push(request);
    }
  }

  /** As `holds`, where only the GPUs of this request are in doubt. */
  holdsAround(request: Request): bool {
    const gpus = request.gpus;
    for (let slice = 0; slice < gpus.length; slice++) if (!this.refill(gpus[slice])) return false;
    for (let slice = 0; slice < gpus.length; slice++) {
      if (!this.gpus[gpus[slice]].fits(false, this.effort)) return false;
    }
    return true;
  }

  /** False if the sums show that the GPU's settled requests do not fit. */
  private refill(index: i32): bool {
    const gpu = this.gpus[index];
    const requests = this.settled[index];
    gpu.clear();
    for (let at = 0; at < requests.length; at++) {
      if (!gpu.hasRoomFor(requests[at], gpu.model.costOf(requests[at]))) return false;
      gpu.add(requests[at]);
    }
    return true;
  }

  private clear(): void {
    for (let index = 0; index < this.gpus.length; index++) this.gpus[index].clear();
  }

  private leastFraction(request: Request): f64 {
    if (request.kind === AskKind.Whole) return 0;
    let least = f64.MAX_SAFE_INTEGER;
    for (let index = 0; index < this.models.length; index++) {
      const model = this.models[index];
      least = min(least, <f64>model.costOf(request) / <f64>max(1, model.partitioner.room));
    }
    return least;
  }

  /** Pinned tenants come first, and those without a slice last, when it is known which GPUs are idle. */
  private orderSlices(): void {
    let mostMemory: f64 = 1;
    for (let index = 0; index < this.gpus.length; index++)
      mostMemory = max(mostMemory, this.gpus[index].memory);
    this.sizes.length = 0;
    for (let index = 0; index < this.requests.length; index++) {
      const request = this.requests[index];
      const size = max(this.leastFraction(request), request.memory / mostMemory) * request.gpus.length;
      const rank = request.kind === AskKind.Whole ? size - this.gpus.length - 1 : size;
      this.sizes.push(request.pin === ANY_GPU ? rank : f64.MAX_VALUE);
    }
    rankDescending(this.sizes, this.sizes.length, this.order);

    this.slices.length = 0;
    for (let index = 0; index < this.order.length; index++) {
      const request = this.requests[this.order[index]];
      for (let slice = 0; slice < request.gpus.length; slice++) this.slices.push(request);
    }
    const count = this.slices.length;
    this.chosen.length = this.stillNeeded.length = this.smallestLeft.length = count + 1;
    this.stillNeeded[count] = 0;
    this.smallestLeft[count] = f64.MAX_VALUE;
    for (let slice = count - 1; slice >= 0; slice--) {
      const fraction = this.leastFraction(this.slices[slice]);
      this.stillNeeded[slice] = this.stillNeeded[slice + 1] + fraction;
      this.smallestLeft[slice] = min(this.smallestLeft[slice + 1], fraction > 0 ? fraction : f64.MAX_VALUE);
    }
  }

  /** A loop, because a plan can have more slices than the stack has frames. */
  private search(spread: bool): bool {
    this.clear();
    this.ranOut = false;
    if (!this.hasMemoryInTotal()) return false;
    let limit = i64.MAX_VALUE;
    let slice = 0;
    this.chosen[0] = NONE;
    while (slice < this.slices.length) {
      const last = this.chosen[slice];
      if (last !== NONE) this.gpus[last].removeLast();
      const worthTrying =
        last !== NONE ||
        (this.hasRoomInTotal(slice) && !(this.hasDeadEnds && this.deadEnds.has(this.state(slice))));
      this.chosen[slice] = worthTrying ? this.addToNextGpu(slice, last, spread) : NONE;
      if (this.chosen[slice] !== NONE) {
        this.chosen[++slice] = NONE;
        continue;
      }
      this.hasDeadEnds = true;
      this.deadEnds.add(this.state(slice));
      if (--slice < 0) return false;
      limit = min(limit, this.effort.spent + BACKTRACKING_NODES);
      this.ranOut = this.effort.spent > limit;
      if (this.ranOut) return false;
    }
    this.recordChoices();
    return true;
  }

  private addToNextGpu(slice: i32, after: i32, spread: bool): i32 {
    const request = this.slices[slice];
    const idlestFirst = spread || request.kind === AskKind.Whole;
    // With one GPU there is nothing to choose, so only the full set of tenants needs the costly test.
    const isFinal = this.gpus.length > 1 || slice === this.slices.length - 1;
    const sibling = this.siblingOf(slice);
    for (let at = 0; at < this.models.length; at++)
      this.models[at].sliceCost = this.models[at].costOf(request);
    let index = after;
    while (true) {
      index = idlestFirst
        ? this.nextIdlest(index, request, sibling)
        : this.nextInOrder(index, request, sibling);
      if (index === this.gpus.length) return NONE;
      const gpu = this.gpus[index];
      this.effort.spent++;
      gpu.add(request);
      if (!isFinal || gpu.fits(this.lean, this.effort)) return index;
      gpu.removeLast();
    }
  }

  /** The GPU of the same tenant's slice before this one. */
  private siblingOf(slice: i32): Gpu | null {
    return slice > 0 && this.slices[slice - 1] === this.slices[slice]
      ? this.gpus[this.chosen[slice - 1]]
      : null;
  }

  @inline
  private mayTake(index: i32, request: Request, sibling: Gpu | null): bool {
    const gpu = this.gpus[index];
    return (
      gpu.hasRoomFor(request, gpu.model.sliceCost) &&
      (request.pin === ANY_GPU || request.pin === index) &&
      (sibling === null || (!gpu.isLastTenant(request) && gpu.partitioner.isSameModel(sibling.partitioner)))
    );
  }

  /** The first GPU past `after` that may take the request; the number of GPUs if there is none. */
  private nextInOrder(after: i32, request: Request, sibling: Gpu | null): i32 {
    let index = after + 1;
    while (index < this.gpus.length && !this.mayTake(index, request, sibling)) index++;
    return index;
  }

  /** The same, in order of busyness, then of index. */
  private nextIdlest(after: i32, request: Request, sibling: Gpu | null): i32 {
    const floor = after === NONE ? -1 : this.gpus[after].busyness;
    let next = this.gpus.length;
    let least = f64.MAX_VALUE;
    for (let index = 0; index < this.gpus.length; index++) {
      const busyness = this.gpus[index].busyness;
      if (busyness >= least || busyness < floor || (busyness === floor && index <= after)) continue;
      if (!this.mayTake(index, request, sibling)) continue;
      least = busyness;
      next = index;
    }
    return next;
  }

  /** The same for states that differ only by swapping like GPUs or like tenants. */
  private state(slice: i32): u64 {
    const request = this.slices[slice];
    let sum: u64 = 0;
    for (let index = 0; index < this.gpus.length; index++) sum += this.gpus[index].signature;
    // The GPUs of the tenant's other slices are not like the rest.
    for (let other = slice - 1; other >= 0 && this.slices[other] === request; other--)
      sum += mix(this.gpus[this.chosen[other]].signature);
    return mixPair(sum + slice, this.probes);
  }

  private hasRoomInTotal(slice: i32): bool {
    const smallest = this.smallestLeft[slice];
    let usable: f64 = 0;
    for (let index = 0; index < this.gpus.length; index++) {
      const left = this.gpus[index].freeFraction;
      if (left + TOLERANCE >= smallest) usable += left;
    }
    return usable + TOLERANCE >= this.stillNeeded[slice];
  }

  private hasMemoryInTotal(): bool {
    let spare: f64 = 0;
    for (let index = 0; index < this.gpus.length; index++) spare += this.gpus[index].memory;
    for (let slice = 0; slice < this.slices.length; slice++) spare -= this.slices[slice].memory;
    return spare >= 0;
  }

  private recordChoices(): void {
    for (let slice = 0; slice < this.slices.length; ) {
      const gpus = this.slices[slice].gpus;
      for (let index = 0; index < gpus.length; index++) gpus[index] = this.chosen[slice++];
    }
  }
}
