import { EventHeap } from "../simulate/heap";
import { Launch } from "./task";

/**
 * The launches that have started, by when they time out. Nearly all end long before, so a stream's next launch makes
 * do with an earlier entry of the last one.
 */
export class Timeouts {
  private readonly checks: EventHeap = new EventHeap();
  /** By arrival. */
  private readonly expired: EventHeap = new EventHeap();

  /** @param launches By stream. */
  constructor(private readonly launches: Launch[]) {}

  /** No launch times out before this. */
  get safeUntilUs(): f64 {
    return this.checks.firstTime;
  }

  watch(launch: Launch): void {
    if (launch.expiresUs >= launch.checkedUs) return;
    launch.checkedUs = launch.expiresUs;
    this.checks.push(launch.expiresUs, launch.stream.index);
  }

  /** The launch that times out first. That makes `safeUntilUs` exact. */
  first(): Launch | null {
    while (this.checks.size > 0) {
      const launch = this.launches[<i32>this.checks.firstPayload];
      const atUs = this.checks.firstTime;
      if (launch.stream.isActive && launch.expiresUs === atUs && launch.checkedUs === atUs) return launch;
      this.checks.pop();
      if (launch.checkedUs !== atUs) continue;
      launch.checkedUs = Infinity;
      if (launch.stream.isActive) this.watch(launch);
    }
    return null;
  }

  /** Takes out the oldest launch whose time is up. */
  takeExpired(now: f64): Launch | null {
    for (let launch = this.first(); launch !== null && launch.expiresUs <= now; launch = this.first()) {
      this.checks.pop();
      launch.checkedUs = Infinity;
      this.expired.push(launch.stream.arrival, launch.stream.index);
    }
    if (this.expired.size === 0) return null;
    const oldest = this.launches[<i32>this.expired.firstPayload];
    this.expired.pop();
    return oldest;
  }
}
