// Which GPUs a lease goes on, and which slice of each.
import { MAX_MASK_BITS } from "../abi/limits";
import { AskKind, PlanOutcome } from "../abi/plan";
import { readInt } from "../job";
import { rankDescending } from "../ranking";
import { Gpu, Model } from "./gpu";
import { Effort, Grant, Partitioner } from "./partitioner";
import { ANY_GPU, Request } from "./request";
import { Room } from "./room";
import { Search, Slice } from "./search";
import { LEAST_KEPT, NOISE, Share } from "./share";

const MOST_WORTH = 1 << 16;

/** A GPU that the lease may go on. */
class Site {
  /** What each slice on it is worth. */
  readonly held: i32[] = [];

  constructor(
    readonly gpu: i32,
    readonly room: Room,
  ) {}

  get partitioner(): Partitioner {
    return this.room.partitioner;
  }

  /** What the free units would be worth if they were together. */
  get freeWorth(): f64 {
    let unclaimed = this.partitioner.capacity;
    for (let index = 0; index < this.held.length; index++) unclaimed -= this.held[index];
    return min(unclaimed, <f64>this.room.units);
  }

  /** @param amount For `Units`, in those of the books. */
  carve(kind: AskKind, amount: f64, count: i32): Grant[] {
    const room = this.room;
    if (kind === AskKind.Whole) return new Array<Grant>(count).fill(Grant.none());
    if (kind === AskKind.Share && amount === 1)
      return room.isIdle && count === 1 ? [this.partitioner.whole()] : [];
    if (room.units === 0) return [];
    if (kind === AskKind.Share) return new Share(room, amount).slices(count, this.held);
    const grants = kind === AskKind.Rest ? room.divide(count) : room.fitLeavingMost(amount, count);
    const isAll =
      room.isIdle && grants.length === 1 && grants[0].effectiveUnits === <i32>this.partitioner.capacity;
    return isAll ? [this.partitioner.whole()] : grants;
  }
}

/** Fills the fullest GPUs first, so that whole ones stay free. `Rest` takes the emptiest. */
export class LeaseSearch extends Search {
  private readonly sites: Site[] = [];

  /**
   * Reads, for each GPU, a count of the slices on it and what each is worth.
   * @param count How many such slices to take of each GPU, as for the ranks of one job.
   */
  constructor(
    models: Model[],
    gpus: Gpu[],
    private readonly request: Request,
    private readonly count: i32,
  ) {
    super(new Effort());
    const rooms: Room[] = [];
    for (let index = 0; index < models.length; index++)
      rooms.push(new Room(models[index].partitioner, this.effort));
    for (let gpu = 0; gpu < gpus.length; gpu++) {
      const site = new Site(gpu, rooms[gpus[gpu].model.id]);
      for (let left = readInt(0, MAX_MASK_BITS); left > 0; left--) site.held.push(readInt(0, MOST_WORTH));
      const isAllowed = request.pin === ANY_GPU || request.pin === gpu;
      if (isAllowed && request.memory * count <= gpus[gpu].memory) this.sites.push(site);
    }
  }

  advance(): void {
    const request = this.request;
    if (request.kind === AskKind.Rest) this.takeRest(this.sites);
    else if (!this.takeFirst(inOrder(this.sites, false), request.kind, request.amount)) this.roundToFit();
    if (this.slices.length === 0) this.outcome = PlanOutcome.NoRoom;
    this.isDone = true;
  }

  private takeRest(sites: Site[]): void {
    const ordered = inOrder(sites, true);
    if (!this.takeFirst(ordered, AskKind.Rest, 0) || this.request.gpus.length === 1) return;
    let least = MOST_WORTH;
    for (let at = 0; at < this.slices.length; at++) least = min(least, this.slices[at].grant.effectiveUnits);
    this.takeAlike(ordered, this.siteOf(this.slices[0]), AskKind.Units, least);
  }

  /** For a share that is within what a GPU has left, but finds no shape there. */
  private roundToFit(): void {
    if (!this.request.isRounded || this.count > 1) return;
    const roomy: Site[] = [];
    for (let index = 0; index < this.sites.length; index++) {
      const site = this.sites[index];
      const asked = this.request.amount * site.partitioner.capacity;
      if (site.freeWorth + NOISE >= asked && site.room.worth >= LEAST_KEPT * asked) roomy.push(site);
    }
    this.takeRest(roomy);
  }

  /** The first GPUs of one model on which the ask fits. */
  private takeFirst(sites: Site[], kind: AskKind, amount: f64): bool {
    for (let index = 0; index < sites.length; index++) {
      const site = sites[index];
      let first = 0;
      while (!sites[first].partitioner.isSameModel(site.partitioner)) first++;
      const asked = kind === AskKind.Units ? site.partitioner.inBooks(amount) : amount;
      if (first === index && this.takeAlike(sites, site, kind, asked)) return true;
    }
    return false;
  }

  private takeAlike(sites: Site[], model: Site, kind: AskKind, amount: f64): bool {
    const slices: Slice[] = [];
    const wanted = this.request.gpus.length * this.count;
    for (let index = 0; index < sites.length && slices.length < wanted; index++) {
      const site = sites[index];
      if (!site.partitioner.isSameModel(model.partitioner)) continue;
      const grants = site.carve(kind, amount, this.count);
      for (let at = 0; at < grants.length; at++) slices.push(new Slice(at, site.gpu, grants[at]));
    }
    if (slices.length < wanted) return false;
    this.slices = slices.sort(
      (a: Slice, b: Slice): i32 => (a.gpu === b.gpu ? a.tenant - b.tenant : a.gpu - b.gpu),
    );
    return true;
  }

  private siteOf(slice: Slice): Site {
    let index = 0;
    while (this.sites[index].gpu !== slice.gpu) index++;
    return this.sites[index];
  }
}

function inOrder(sites: Site[], emptiestFirst: bool): Site[] {
  const keys: f64[] = [];
  for (let index = 0; index < sites.length; index++) {
    const site = sites[index];
    keys.push(emptiestFirst ? site.partitioner.scale * site.room.worth : site.partitioner.takenFraction);
  }
  const order: i32[] = [];
  rankDescending(keys, keys.length, order);
  const ordered: Site[] = [];
  for (let index = 0; index < sites.length; index++) ordered.push(sites[order[index]]);
  return ordered;
}
