import { inputIsValid } from "../job";
import { Bits } from "../mask/bits";
import { Demand, Effort, Grant, IMPOSSIBLE, Partitioner } from "../plan/partitioner";
import { DiePacker } from "./die-packer";
import { countOn, EngineCounts, enginesTouched, onEngine } from "./engine-counts";
import { Tail } from "./tail";
import { Topology } from "./topology";

/** Nodes that one question about one die may take. */
const NODES: i64 = 20_000;
const UNLIMITED: i64 = 1 << 60;
const ANY_WASTE = IMPOSSIBLE;

/** Divides an AMD GPU. The slowest die sets a tenant's pace, so each tenant gets its steps on every die. */
export class AmdPartitioner extends Partitioner {
  /** By die. Dies that are alike share one. */
  private readonly packers: DiePacker[] = [];
  /** Each packer once, the one with least room first. */
  private readonly distinct: DiePacker[] = [];

  /** Input: a topology, and the mask of CUs that are already taken. Null if the input is bad. */
  static read(): AmdPartitioner | null {
    const topology = Topology.read();
    const taken = Bits.read();
    return inputIsValid() ? new AmdPartitioner(topology, taken) : null;
  }

  constructor(
    private readonly topology: Topology,
    taken: Bits,
  ) {
    super();
    this.taken = taken;
    this.hasShapes = true;
    for (let die = 0; die < topology.dies; die++) this.packers.push(this.packerFor(die));
    this.units = topology.cus;
    this.capacity = topology.effectiveCus(null);
    this.step = topology.step;
    this.room = this.distinct[0].room;
    this.takenFraction = min(1, <f64>taken.count() / this.units);
  }

  withTaken(taken: Bits): Partitioner {
    return new AmdPartitioner(this.topology, taken);
  }

  leastCost(demand: Demand): i32 {
    for (let index = 1; index < this.distinct.length; index++) {
      if (this.distinct[index].leastCost(demand) === IMPOSSIBLE) return IMPOSSIBLE;
    }
    return this.distinct[0].leastCost(demand);
  }

  attainable(steps: i32): i32 {
    const engines = this.topology.engines;
    const deepest = this.topology.maskablePlaces(0) / engines;
    let least = IMPOSSIBLE;
    for (let width = 1; width <= engines; width++) {
      const depth = (steps + width - 1) / width;
      if (depth <= deepest) least = min(least, width * depth);
    }
    return least === IMPOSSIBLE ? steps : least;
  }

  fits(demands: Demand[], lean: bool, effort: Effort): bool {
    for (let index = 0; index < this.distinct.length; index++) {
      if (!this.distinct[index].pack(demands, lean ? 0 : ANY_WASTE, NODES, effort)) return false;
    }
    return true;
  }

  assign(demands: Demand[], effort: Effort): Grant[] {
    for (let index = 0; index < this.distinct.length; index++)
      packTightly(this.distinct[index], demands, effort);
    const masks: Bits[] = [];
    for (let index = 0; index < demands.length; index++) masks.push(new Bits(this.topology.cus + 1));
    for (let die = 0; die < this.topology.dies; die++) this.dealPlaces(die, masks);
    const grants: Grant[] = [];
    for (let index = 0; index < masks.length; index++) {
      grants.push(new Grant(masks[index], this.topology.effectiveCus(masks[index])));
    }
    return grants;
  }

  private packerFor(die: i32): DiePacker {
    const topology = this.topology;
    const harvests = topology.harvests[die];
    const isLikeFirst = die > 0 && harvests === topology.harvests[0];
    const tail = isLikeFirst
      ? this.packers[0].tail
      : Tail.of(harvests, topology.engines, topology.maskablePlaces(die));
    let free: EngineCounts = 0;
    let freeTail = 0;
    for (let place = 0; place < tail.start + tail.length; place++) {
      if (topology.enables(this.taken, die, place)) continue;
      if (place < tail.start) free += onEngine(harvests[0].engineAt[place], 1);
      else freeTail |= 1 << (place - tail.start);
    }
    for (let index = 0; index < this.distinct.length; index++) {
      const known = this.distinct[index];
      if (known.free === free && known.freeTail === freeTail) return known;
    }
    const packer = new DiePacker(topology.engines, tail, free, freeTail);
    if (this.distinct.length > 0 && packer.room < this.distinct[0].room) this.distinct.unshift(packer);
    else this.distinct.push(packer);
    return packer;
  }

  /** Turns the packed shapes into bits. Slices go first, so that each is one run of bits. */
  private dealPlaces(die: i32, masks: Bits[]): void {
    const packer = this.packers[die];
    const start = packer.tail.start;
    const engineAt = this.topology.harvests[die][0].engineAt;
    const dealt = new Bits(start);
    for (let turn = 0; turn < 2 * masks.length; turn++) {
      const tenant = turn % masks.length;
      let missing = packer.certain[tenant];
      const isSlice = enginesTouched(missing) === this.topology.engines;
      if (isSlice !== turn < masks.length) continue;
      for (let place = 0; missing !== 0; place++) {
        if (dealt.has(place) || countOn(missing, engineAt[place]) === 0) continue;
        if (this.topology.enables(this.taken, die, place)) continue;
        missing -= onEngine(engineAt[place], 1);
        dealt.setRange(place, place);
        this.enable(masks[tenant], die, place);
      }
      for (let rest = packer.tails[tenant]; rest !== 0; rest &= rest - 1) {
        this.enable(masks[tenant], die, start + ctz(rest));
      }
    }
  }

  private enable(mask: Bits, die: i32, place: i32): void {
    const bit = this.topology.bitAt(die, place);
    mask.setRange(bit, bit + this.topology.granule - 1);
  }
}

/**
 * Leaves the packer with the least wasteful packing that it finds. A search that succeeded once succeeds again,
 * no slower, which is why it needs no limit then.
 */
function packTightly(packer: DiePacker, demands: Demand[], effort: Effort): void {
  if (packer.pack(demands, 0, NODES, effort)) return;
  let allowed = ANY_WASTE;
  packer.pack(demands, allowed, UNLIMITED, effort);
  for (
    let less = packer.waste() - 1;
    less > 0 && packer.pack(demands, less, NODES, effort);
    less = packer.waste() - 1
  ) {
    allowed = less;
  }
  packer.pack(demands, allowed, UNLIMITED, effort);
}
