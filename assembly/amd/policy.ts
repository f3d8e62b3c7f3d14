import { Wait } from "../abi/simulate";
import { mixPair } from "../hash";
import { inputIsValid, readFlag, readFloat, readInt, rejectInput } from "../job";
import { Bits } from "../mask/bits";
import { Circle } from "../simulate/circle";
import { Engine } from "../simulate/engine";
import { Kernel, WAVE_PARTS } from "../simulate/kernel";
import { Policy } from "../simulate/policy";
import { Random } from "../simulate/random";
import { Stream } from "../simulate/stream";
import { Territories } from "../simulate/territory";
import { Dealer, ShaderEngine, StagingSlot } from "./shader-engine";
import { Topology } from "./topology";

const NO_CU = -1;
/** Below this part of its CUs' worth, a tenant's waits are put down to its mask's shape. */
const LOPSIDED = 0.75;

/** A stream's hardware queue. */
class Queue {
  /** By die. */
  readonly dealers: Dealer[] = [];

  constructor(
    readonly rivals: Circle,
    readonly isLopsided: bool,
  ) {}
}

/**
 * AMD's scheduling, after Otterness and Anderson (RTNS 2021). Blocks go to the dies in turn, and within a die to
 * the shader engines in turn. If an engine's staging slot is full, the die's later blocks wait, however idle the
 * other engines are. An engine places any staged block that fits, so small blocks can starve large ones.
 */
export class AmdPolicy extends Policy {
  private readonly engines: ShaderEngine[] = [];
  private readonly queues: Queue[] = [];
  /** By CU, numbered as mask bits are. Waves are counted in `WAVE_PARTS`. */
  private readonly engineOf: i32[] = [];
  /** Its bit among the engine's CUs. */
  private readonly bitOf: u64[] = [];
  private readonly wavesOn: i32[] = [];
  private readonly sharedBytesOn: i32[] = [];
  /** By kernel. */
  private readonly wavesPerBlock: i32[] = [];
  /** By engine, while a queue is being made: the CUs that its mask enables. */
  private readonly enabled: u64[] = [];
  private waveThreads: i32 = 1;
  private wavesPerCu: i32 = 1;
  private sharedBytesPerCu: i32 = 0;
  private contentionJitter: f64 = 0;
  private firstListed: ShaderEngine | null = null;
  private lastListed: ShaderEngine | null = null;

  constructor(
    private readonly engine: Engine,
    private readonly topology: Topology,
    private readonly territories: Territories,
  ) {
    super();
  }

  /**
   * Input: a topology; threads in a wave; waves and shared bytes on a CU; as a float, the fraction by which block
   * times vary either way between tenants that share CUs; then for each stream a flag, and its mask if that is set.
   */
  static read(engine: Engine): AmdPolicy | null {
    const topology = Topology.read();
    const policy = new AmdPolicy(engine, topology, new Territories(engine.streams.length));
    policy.waveThreads = readInt(1, 1 << 10);
    policy.wavesPerCu = readInt(1, 1 << 10) * WAVE_PARTS;
    policy.sharedBytesPerCu = readInt(0, 1 << 30);
    policy.contentionJitter = readFloat(0, 1);
    if (!inputIsValid()) return null;
    policy.layOutCus(topology);
    return policy;
  }

  readStream(stream: Stream): void {
    this.addQueue(this.topology, stream, readFlag() ? Bits.read() : null);
  }

  readKernel(kernel: Kernel): void {
    const waves = kernel.roomPerBlock(this.waveThreads, this.wavesPerCu);
    if (waves > this.wavesPerCu || kernel.sharedBytes > this.sharedBytesPerCu) rejectInput();
    this.wavesPerBlock.push(waves);
  }

  onStart(): void {
    this.territories.link([]);
  }

  onReady(stream: Stream): void {
    const dealers = this.queues[stream.index].dealers;
    for (let die = 0; die < min(dealers.length, stream.kernel.blocks); die++) {
      const dealer = dealers[die];
      dealer.turn = dealer.first;
      dealer.blocksLeft = (stream.kernel.blocks + dealers.length - 1 - die) / dealers.length;
      this.deal(dealer);
    }
  }

  onBlockEnd(stream: Stream, unit: i32): void {
    this.wavesOn[unit] -= this.wavesPerBlock[stream.kernel.id];
    this.sharedBytesOn[unit] -= stream.kernel.sharedBytes;
    const engine = this.engines[this.engineOf[unit]];
    engine.freed |= this.bitOf[unit];
    this.list(engine);
  }

  dispatch(): void {
    for (let engine = this.firstListed; engine !== null; engine = this.firstListed) {
      this.firstListed = engine.next;
      engine.isListed = false;
      if (this.placeOne(engine)) this.list(engine);
    }
  }

  causeOfWait(stream: Stream, hasRival: bool): Wait {
    return this.queues[stream.index].isLopsided ? Wait.FullEngine : super.causeOfWait(stream, hasRival);
  }

  rivalsOf(stream: Stream): Circle {
    return this.queues[stream.index].rivals;
  }

  private layOutCus(topology: Topology): void {
    for (let die = 0; die < topology.dies; die++) {
      const harvest = topology.harvests[die][0];
      for (let engine = 0; engine < topology.engines; engine++) {
        this.engines.push(new ShaderEngine(this.engines.length, this.engine.streams.length));
        this.enabled.push(0);
      }
      for (let cu = 0; cu < harvest.places * topology.granule; cu++) {
        const place = cu / topology.granule;
        const unit = topology.bitAt(die, place) + (cu % topology.granule);
        const engine = this.engines[die * topology.engines + harvest.engineAt[place]];
        while (this.engineOf.length <= unit) {
          this.engineOf.push(NO_CU);
          this.bitOf.push(0);
        }
        this.engineOf[unit] = engine.index;
        this.bitOf[unit] = (<u64>1) << (engine.cus.push(unit) - 1);
      }
    }
    for (let unit = 0; unit < this.engineOf.length; unit++) {
      this.wavesOn.push(0);
      this.sharedBytesOn.push(0);
    }
    this.engine.useUnits(this.engineOf.length);
  }

  private addQueue(topology: Topology, stream: Stream, mask: Bits | null): void {
    const units = new Bits(this.engineOf.length);
    const enabled = this.enabled.fill(0);
    for (let die = 0; die < topology.dies; die++) {
      const inForce = topology.maskInForce(mask, die);
      for (let place = 0; place < topology.harvests[die][0].places; place++) {
        if (inForce !== null && !topology.enables(inForce, die, place)) continue;
        const first = topology.bitAt(die, place);
        units.setRange(first, first + topology.granule - 1);
        for (let unit = first; unit < first + topology.granule; unit++)
          enabled[this.engineOf[unit]] |= this.bitOf[unit];
      }
    }
    const isLopsided = <f64>topology.effectiveCus(mask) < LOPSIDED * units.count();
    const queue = new Queue(this.territories.add(stream, units).rivals, isLopsided);
    for (let die = 0; die < topology.dies; die++) {
      const dealer = new Dealer(stream, queue.rivals);
      for (let index = (die + 1) * topology.engines - 1; index >= die * topology.engines; index--) {
        if (enabled[index] === 0) continue;
        const slot = new StagingSlot(dealer, this.engines[index], enabled[index]);
        slot.nextInTurn = dealer.first;
        dealer.first = slot;
      }
      queue.dealers.push(dealer);
    }
    this.queues.push(queue);
  }

  private list(engine: ShaderEngine): void {
    if (engine.isListed || engine.count === 0) return;
    engine.isListed = true;
    engine.next = null;
    if (this.firstListed === null) this.firstListed = engine;
    else (this.lastListed as ShaderEngine).next = engine;
    this.lastListed = engine;
  }

  private deal(dealer: Dealer): void {
    const kernel = dealer.stream.kernel;
    for (; dealer.blocksLeft > 0; dealer.blocksLeft--) {
      const slot = dealer.turn as StagingSlot;
      if (slot.isFull) return;
      slot.waves = this.wavesPerBlock[kernel.id];
      slot.sharedBytes = kernel.sharedBytes;
      slot.engine.stage(slot);
      this.list(slot.engine);
      dealer.turn = slot.nextInTurn === null ? dealer.first : slot.nextInTurn;
    }
  }

  private placeOne(engine: ShaderEngine): bool {
    for (let index = 0; index < engine.count; index++) {
      const slot = engine.staged[index];
      const cus = slot.isTried ? slot.cus & engine.freed : slot.cus;
      if (cus === 0) continue;
      const unit = this.roomiestCu(engine, slot, cus);
      slot.isTried = true;
      if (unit === NO_CU) continue;
      const dealer = slot.dealer;
      const stream = dealer.stream;
      this.wavesOn[unit] += slot.waves;
      this.sharedBytesOn[unit] += slot.sharedBytes;
      // Exactly equal times would lock tenants into a rhythm that real kernels never keep.
      const spread = dealer.rivals.size > 1 ? this.contentionJitter * (2 * stream.random.next() - 1) : 0;
      this.engine.startBlock(stream, unit, 0, (1 + spread) * drawBlockUs(slot));
      engine.unstage(index);
      this.deal(dealer);
      return true;
    }
    engine.freed = 0;
    return false;
  }

  /** Which CU the hardware picks is not known. */
  private roomiestCu(engine: ShaderEngine, slot: StagingSlot, cus: u64): i32 {
    const mostSharedBytes = this.sharedBytesPerCu - slot.sharedBytes;
    let fewestWaves = this.wavesPerCu - slot.waves + 1;
    let roomiest = NO_CU;
    for (let left = cus; left !== 0; left &= left - 1) {
      const unit = engine.cus[<i32>ctz(left)];
      if (this.wavesOn[unit] >= fewestWaves || this.sharedBytesOn[unit] > mostSharedBytes) continue;
      fewestWaves = this.wavesOn[unit];
      roomiest = unit;
    }
    return roomiest;
  }
}

function drawBlockUs(slot: StagingSlot): f64 {
  const stream = slot.dealer.stream;
  if (stream.kernel.blockJitter === 0) return stream.kernel.blockUs;
  // Numbers from 0 up seed the stream's kernels.
  if (slot.random === null) slot.random = new Random(mixPair(stream.seed, ~slot.engine.index));
  return stream.drawBlockUs(slot.random as Random);
}
