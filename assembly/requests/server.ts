import { MAX_TENANTS } from "../abi/limits";
import { Arrivals, MAX_LOGGED_REQUESTS } from "../abi/requests";
import { MAX_SIMULATED_BLOCKS, MAX_TIME_US } from "../abi/simulate";
import { mixPair } from "../hash";
import { inputIsValid, readFlag, readFloat, readInt } from "../job";
import { Latencies } from "../simulate/latencies";
import { Random } from "../simulate/random";
import { Tally } from "../simulate/tally";
import { readFigure, StepCost } from "./cost";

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
  /** By server: the part of this one's units that the other also has, and after `Service` has begun, the loss to it. */
  readonly sharing: f64[] = [];

  served: i32 = 0;
  isBusy: bool = false;
  /** Of the request that is being served, or that comes next. */
  arrivalUs: f64 = 0;
  startUs: f64 = 0;
  /** What a whole request takes at the present speed. Infinite while another process has the card. */
  serviceUs: f64 = Infinity;
  /** The part of the request that was left at `sinceUs`. */
  left: f64 = 1;
  sinceUs: f64 = 0;
  /** When it next starts or ends a request. */
  dueUs: f64 = 0;
  /** The time of this request in which another process had the card. */
  stoppedUs: f64 = 0;
  /** The summed losses to the busy servers that share its units. */
  sharingLoss: f64 = 0;
  busyUs: f64 = 0;
  readonly tally: Tally;

  private arrivals: Arrivals = Arrivals.BackToBack;
  private everyUs: f64 = 0;
  private readonly logUs: f64[] = [];

  constructor(
    readonly index: i32,
    /** Requests that count. */
    readonly count: i32,
    readonly cost: StepCost,
    private readonly random: Random,
  ) {
    this.tally = new Tally(new Latencies(count, false));
  }

  /**
   * Input: requests that count, a `StepCost` and a seed; process, priority, extra requests and the flag to stay busy;
   * as floats, a deadline or 0, the scale, the added time, the stretch, and `sharing`; then `Arrivals` and, as floats,
   * each time of a log, rising, or else the mean time between arrivals.
   */
  static read(index: i32, servers: i32, seed: u64): Server {
    const count = readInt(1, MAX_SIMULATED_BLOCKS);
    const cost = StepCost.read();
    const server = new Server(
      index,
      count,
      cost,
      new Random(mixPair(seed, readInt(i32.MIN_VALUE, i32.MAX_VALUE))),
    );
    server.process = readInt(0, MAX_TENANTS - 1);
    server.priority = readInt(0, i32.MAX_VALUE);
    server.extra = readInt(0, MAX_SIMULATED_BLOCKS);
    server.staysBusy = readFlag();
    server.deadlineUs = readFloat(0, f64.MAX_VALUE);
    server.scale = readFigure();
    server.addedUs = readFloat(0, MAX_TIME_US);
    server.stretch = readFigure(1);
    for (let left = servers; left > 0; left--) server.sharing.push(readFloat(0, 1));
    server.arrivals = readInt(
      Arrivals.BackToBack,
      count <= MAX_LOGGED_REQUESTS ? Arrivals.Logged : Arrivals.Poisson,
    );
    if (server.arrivals === Arrivals.Logged) {
      server.extra = 0;
      for (let left = count, atUs = 0.0; left > 0 && inputIsValid(); left--) {
        atUs = readFloat(atUs, MAX_TIME_US);
        server.logUs.push(atUs);
      }
      if (inputIsValid()) server.dueUs = server.arrivalUs = server.logUs[0];
    } else server.everyUs = readFigure(0);
    return server;
  }

  get hasRequests(): bool {
    return this.served < this.count + this.extra;
  }

  /** Moves on to the request after the one that ended `now`. */
  takeNext(now: f64): void {
    if (this.served === this.count) {
      this.everyUs *= this.stretch;
      this.scale *= this.stretch;
    }
    if (this.arrivals === Arrivals.BackToBack) this.arrivalUs = now;
    else if (this.arrivals === Arrivals.Logged) this.arrivalUs = this.logUs[this.served];
    else if (this.arrivals === Arrivals.Poisson)
      this.arrivalUs -= this.everyUs * Math.log(1 - this.random.next());
    else if (this.served >= this.count) this.arrivalUs += this.everyUs;
    // A product, because a running sum would drift.
    else this.arrivalUs = this.served * this.everyUs;
  }

  start(now: f64): void {
    this.startUs = this.sinceUs = now;
    this.left = 1;
    this.stoppedUs = 0;
    this.dueUs = now + this.serviceUs;
  }

  changeSpeed(now: f64, serviceUs: f64): void {
    if (serviceUs === this.serviceUs) return;
    if (this.serviceUs === Infinity) this.stoppedUs += now - this.sinceUs;
    else this.left = max(0, this.left - (now - this.sinceUs) / this.serviceUs);
    this.sinceUs = now;
    this.serviceUs = serviceUs;
    this.dueUs = this.left > 0 ? now + this.left * serviceUs : now;
  }
}
