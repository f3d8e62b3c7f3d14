import { MAX_TENANTS } from "../abi/limits";
import { Arrivals, MAX_LOGGED_REQUESTS } from "../abi/requests";
import { MAX_SIMULATED_BLOCKS, MAX_TIME_US } from "../abi/simulate";
import { mixPair } from "../hash";
import { inputIsValid, readFlag, readFloat, readInt, readPointer, rejectInput } from "../job";
import { Bits } from "../mask/bits";
import { Random } from "../simulate/random";
import { Tally } from "../simulate/tally";
import { readFigure, StepCost } from "./cost";

/** What two faulty masks share at least, where they reach each other's units without having the same bits. */
const HIDDEN_OVERLAP = 0.5;

/** A tenant that serves its requests one at a time, in order. Arrivals are made as needed, so a backlog takes no memory. */
export class Server {
  /** Servers of different processes take turns on the card. */
  process: i32 = 0;
  priority: i32 = 0;
  deadlineUs: f64 = 0;
  /** A request takes the step's time multiplied by this, and then `addedUs`. */
  scale: f64 = 1;
  addedUs: f64 = 0;
  /** Requests that it serves after those that count, to keep its neighbours company. */
  extra: i32 = 0;
  /** Those come this many times as seldom and take as many times as long, which keeps its load with fewer events. */
  stretch: f64 = 1;
  /** Whether it then stays busy for ever. */
  staysBusy: bool = false;
  units: Bits = new Bits(0);
  /** Whether the user chose its units, and whether its work can get past them. */
  isChosen: bool = false;
  leaks: bool = false;

  served: i32 = 0;
  isBusy: bool = false;
  /** Of the request that is being served, or that comes next. */
  arrivalUs: f64 = 0;
  startUs: f64 = 0;
  /** The length of its requests, and its cohort's `stoppedUs` at the start of this one. */
  work: f64 = 1;
  stoppedBeforeUs: f64 = 0;
  /** When it next starts or ends a request. */
  dueUs: f64 = 0;
  busyUs: f64 = 0;
  readonly tally: Tally = new Tally();

  private arrivals: Arrivals = Arrivals.BackToBack;
  private everyUs: f64 = 0;
  /** The arrivals of a batch of requests, and room for the end of the request before each. */
  private readonly upcoming: usize;
  /** The address of a log's times. */
  private log: usize = 0;

  constructor(
    readonly index: i32,
    /** Requests that count. */
    readonly count: i32,
    readonly cost: StepCost,
    private readonly random: Random,
    /** The arrivals that are made at once: a power of two. */
    private readonly batch: i32,
  ) {
    this.upcoming = heap.alloc(<usize>(2 * batch + 1) * 8);
    this.tally.latencies.expect(count, false);
  }

  /**
   * Input: requests that count, a `StepCost` and a seed; process, priority, extra requests and the flag to stay busy;
   * as floats, a deadline or 0, the scale, the added time, and the stretch; its units, and the flags `isChosen` and `leaks`;
   * then `Arrivals` and, as floats, each time of a log, rising, or else the mean time between arrivals.
   */
  static read(index: i32, seed: u64, batch: i32): Server {
    const count = readInt(1, MAX_SIMULATED_BLOCKS);
    const cost = StepCost.read();
    const server = new Server(
      index,
      count,
      cost,
      new Random(mixPair(seed, readInt(i32.MIN_VALUE, i32.MAX_VALUE))),
      batch,
    );
    server.process = readInt(0, MAX_TENANTS - 1);
    server.priority = readInt(0, i32.MAX_VALUE);
    server.extra = readInt(0, MAX_SIMULATED_BLOCKS);
    server.staysBusy = readFlag();
    server.deadlineUs = readFloat(0, f64.MAX_VALUE);
    server.scale = readFigure();
    server.addedUs = readFloat(0, MAX_TIME_US);
    server.stretch = readFigure(1);
    server.units = Bits.read();
    if (server.units.count() === 0) rejectInput();
    server.isChosen = readFlag();
    server.leaks = readFlag();
    server.arrivals = readInt(
      Arrivals.BackToBack,
      count <= MAX_LOGGED_REQUESTS ? Arrivals.Logged : Arrivals.Poisson,
    );
    if (server.arrivals === Arrivals.Logged) {
      server.extra = 0;
      server.log = readPointer();
      for (let left = count, atUs = 0.0; left > 0 && inputIsValid(); left--)
        atUs = inline.always(readFloat(atUs, MAX_TIME_US));
      if (inputIsValid()) server.dueUs = server.arrivalUs = server.loggedUs(0);
    } else server.everyUs = readFigure(0);
    return server;
  }

  get hasRequests(): bool {
    return this.served < this.count + this.extra;
  }

  /** The address of the arrival after the present request's. */
  get nextArrival(): usize {
    return this.upcoming + (this.served & (this.batch - 1)) * 8;
  }

  /** From an arrival's address to the room for the end of the request before it. */
  get endOffset(): usize {
    return this.batch * 8;
  }

  /** The requests, from the present one on, after which the next has its arrival ready, and is like the last. */
  get plainRequests(): i32 {
    const last = this.served < this.count ? this.count : this.count + this.extra;
    return max(0, min(-this.served & (this.batch - 1), last - 1 - this.served));
  }

  /** Moves on to the request after the one that ended `now`. */
  @inline
  takeNext(now: f64): void {
    const at = (this.served - 1) & (this.batch - 1);
    if (at === 0) this.makeArrivals();
    if (this.served === this.count) this.scale *= this.stretch;
    this.arrivalUs = this.arrivals === Arrivals.BackToBack ? now : load<f64>(this.upcoming + at * 8);
  }

  /** The part by which a busy rival of its process makes its kernels longer, by sharing its units. */
  lossSharingWith(rival: Server): f64 {
    let part = <f64>this.units.countShared(rival.units) / this.units.count();
    if (part === 0 && (this.isChosen || rival.isChosen) && (this.leaks || rival.leaks)) part = HIDDEN_OVERLAP;
    return part > 0 ? this.cost.lossSharingWith(rival.cost, part, this.priority - rival.priority) : 0;
  }

  /** From the present request on. */
  private makeArrivals(): void {
    let atUs = this.arrivalUs;
    const end = min(this.served + this.batch, this.count + this.extra);
    for (let request = this.served, to = this.upcoming; request < end; request++, to += 8) {
      const everyUs = request < this.count ? this.everyUs : this.everyUs * this.stretch;
      if (this.arrivals === Arrivals.Poisson) atUs -= everyUs * Math.log(1 - this.random.next());
      else if (this.arrivals === Arrivals.BackToBack) atUs = 0;
      else if (this.arrivals === Arrivals.Logged) atUs = this.loggedUs(request);
      else if (request >= this.count) atUs += everyUs;
      // A product, because a running sum would drift.
      else atUs = request * everyUs;
      store<f64>(to, atUs);
    }
  }

  /** Times are ordered by their bits, which would put -0 last. */
  private loggedUs(request: i32): f64 {
    return abs(load<f64>(this.log + <usize>request * 8));
  }
}
