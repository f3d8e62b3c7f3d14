import { EventHeap } from "../simulate/heap";
import { later } from "../simulate/time";
import { Server } from "./server";

/**
 * Servers that their neighbours slow by the same factor, so that one change of speed does for them all. The first
 * stands for the others. Work is counted in its requests.
 */
export class Cohort {
  size: i32 = 0;
  /** Stands for the others as a rival of the first. */
  second: Server | null = null;
  /** Members that are busy. */
  busy: i32 = 0;
  /** Among its process's cohorts, and among those that are followed. */
  index: i32 = 0;
  place: i32 = 0;
  /** By cohort of its process: what a busy member of that one costs each of its own. Negative until it is needed. */
  losses: StaticArray<f64> = new StaticArray<f64>(0);
  /** The summed losses to the busy servers that share a member's units. */
  sharingLoss: f64 = 0;
  /** A unit of work takes the first member's step multiplied by this, and then its `addedUs`. */
  scale: f64;
  /** The member whose request ends first. */
  head: Server | null = null;

  /** What a unit of work takes at the present speed. Infinite while another process has the card. */
  serviceUs: f64 = Infinity;
  /** What was left of the head's request at `sinceUs`, and the work that will have been done at its end. */
  left: f64 = 1;
  sinceUs: f64 = 0;
  private doneAtEnd: f64 = 0;
  /** The other members with a request under way, by the same measure. */
  private readonly others: EventHeap = new EventHeap();
  /** Since it last had no request: the time in which another process had the card. */
  private stoppedUs: f64 = 0;

  constructor(
    readonly first: Server,
    readonly key: u64,
    private readonly servers: Server[],
  ) {
    this.scale = first.scale;
  }

  /** Takes over a member's scale, at first and when it has changed. */
  weigh(server: Server): void {
    if (this.size === 1) this.scale = server.scale;
    else server.work = (server.scale * server.cost.us[0]) / (this.scale * this.first.cost.us[0]);
  }

  @inline
  start(server: Server, now: f64): void {
    server.startUs = now;
    if (this.head === null) {
      this.stoppedUs = server.stoppedBeforeUs = 0;
      this.sinceUs = now;
      this.lead(server, server.work, server.work, now);
    } else this.startBeside(server, now);
  }

  /** Ends the head's request, and returns the time of it in which another process had the card. */
  @inline
  end(now: f64): f64 {
    const stoppedUs = this.stoppedUs - (this.head as Server).stoppedBeforeUs;
    const others = this.others;
    this.head = null;
    if (others.size > 0) {
      this.sinceUs = now;
      this.lead(
        this.servers[<i32>others.firstPayload],
        others.firstTime,
        others.firstTime - this.doneAtEnd,
        now,
      );
      others.pop();
    }
    return stoppedUs;
  }

  /** Only while it has a head. */
  @inline
  changeSpeed(now: f64, serviceUs: f64): void {
    if (serviceUs === this.serviceUs) return;
    this.catchUp(now);
    this.serviceUs = serviceUs;
    (this.head as Server).dueUs = this.left > 0 ? now + this.left * serviceUs : now;
  }

  /** Its speed is no longer kept up to date. */
  rest(): void {
    this.serviceUs = Infinity;
  }

  @inline
  private catchUp(now: f64): void {
    if (this.serviceUs === Infinity) this.stoppedUs += now - this.sinceUs;
    else this.left = later(0, this.left - (now - this.sinceUs) / this.serviceUs);
    this.sinceUs = now;
  }

  private startBeside(server: Server, now: f64): void {
    this.catchUp(now);
    const doneAtEnd = later(0, this.doneAtEnd + (server.work - this.left));
    let behind = server;
    server.stoppedBeforeUs = this.stoppedUs;
    if (doneAtEnd < this.doneAtEnd) {
      behind = this.head as Server;
      this.others.push(this.doneAtEnd, behind.index);
      this.lead(server, doneAtEnd, server.work, now);
    } else this.others.push(doneAtEnd, server.index);
    behind.dueUs = Infinity;
  }

  @inline
  private lead(server: Server, doneAtEnd: f64, left: f64, now: f64): void {
    this.head = server;
    this.doneAtEnd = doneAtEnd;
    this.left = left;
    server.dueUs = left > 0 ? now + left * this.serviceUs : now;
  }
}
