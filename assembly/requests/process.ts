// The servers of one process, which run at once and slow each other.
import { Cohort } from "./cohort";
import { Server } from "./server";

/** Up to here it is quicker to follow every server all the time than to keep track of the busy ones. */
export const FEW_SERVERS = 8;

export class Process {
  /** Servers that are busy. */
  busy: i32 = 0;
  /** The cohorts whose `sharingLoss` is up to date: those with a busy member, or all if the servers are few. */
  readonly followed: Cohort[] = [];
  private readonly cohorts: Cohort[] = [];
  /** All its servers, counted before the first `admit`. */
  size: i32 = 0;
  sharesUnits: bool = true;
  /** With few servers: a bit for each that is busy. */
  busyBits: i32 = 0;
  /** For each value of `busyBits` and each cohort, what a request takes, or 0. It is of use if no units are shared. */
  private remembered: StaticArray<f64> = new StaticArray<f64>(0);

  /** @param neighbourScale What the losses to neighbours are multiplied by, as `sharingScale` is for those on the same units. */
  constructor(
    private readonly servers: Server[],
    private readonly neighbourScale: f64,
    private readonly sharingScale: f64,
  ) {}

  get isFew(): bool {
    return this.size <= FEW_SERVERS;
  }

  /** Servers with the same key join one cohort. */
  admit(server: Server, key: u64): Cohort {
    const cohorts = this.cohorts;
    let index = 0;
    while (index < cohorts.length && cohorts[index].key !== key) index++;
    if (index === cohorts.length) cohorts.push(new Cohort(server, key, this.servers));
    const cohort = cohorts[index];
    cohort.index = index;
    if (++cohort.size === 2) cohort.second = server;
    return cohort;
  }

  /** Comes after the last `admit`. */
  begin(): void {
    const cohorts = this.cohorts;
    this.sharesUnits = !this.isFew;
    for (let index = 0; index < cohorts.length && this.isFew; index++) {
      this.followed.push(cohorts[index]);
      for (let other = 0; other < cohorts.length; other++)
        if (this.lossOf(cohorts[index], cohorts[other]) > 0) this.sharesUnits = true;
    }
    if (!this.sharesUnits) this.remembered = new StaticArray<f64>(cohorts.length << cohorts.length);
  }

  /** One of the cohort's members has become busy, or with -1 idle. */
  @inline
  countBusy(cohort: Cohort, change: i32): void {
    this.busy += change;
    cohort.busy += change;
    this.busyBits ^= 1 << cohort.index;
    if (this.sharesUnits) this.updateLosses(cohort, change);
  }

  /** A member's scale has changed. */
  weigh(cohort: Cohort, server: Server): void {
    cohort.weigh(server);
    this.remembered.fill(0);
  }

  @inline
  setSpeeds(now: f64): void {
    const followed = this.followed;
    if (this.sharesUnits) {
      this.workOutSpeeds(now);
      return;
    }
    const row = this.busyBits * followed.length;
    for (let bits = this.busyBits; bits !== 0; bits &= bits - 1) {
      const cohort = followed[ctz(bits)];
      if (cohort.head === null) continue;
      const serviceUs = this.remembered[row + ctz(bits)];
      if (serviceUs === 0) {
        this.workOutSpeeds(now);
        return;
      }
      cohort.changeSpeed(now, serviceUs);
    }
  }

  /** Another process gets the card. */
  stop(now: f64): void {
    for (let index = 0; index < this.followed.length; index++)
      if (this.followed[index].head !== null) this.followed[index].changeSpeed(now, Infinity);
  }

  /** What a busy member of `other` costs a member of `cohort`, other than itself, by sharing its units. */
  lossOf(cohort: Cohort, other: Cohort): f64 {
    if (cohort.losses.length === 0) cohort.losses = new StaticArray<f64>(this.cohorts.length).fill(-1);
    if (cohort.losses[other.index] < 0) {
      const rival = other === cohort ? cohort.second : other.first;
      cohort.losses[other.index] = rival === null ? 0 : cohort.first.lossSharingWith(rival);
    }
    return cohort.losses[other.index];
  }

  /** Of few servers that share no units: what one's request takes while these are busy. Infinite if it has none. */
  serviceUsAmong(busyBits: i32, index: i32): f64 {
    const cohorts = this.cohorts;
    if (busyBits >> cohorts.length || !((busyBits >> index) & 1) || !cohorts[index].first.hasRequests)
      return Infinity;
    let demand = 0.0;
    let cardShare = 0.0;
    for (let bits = busyBits; bits !== 0; bits &= bits - 1) {
      demand += cohorts[ctz(bits)].first.cost.demand;
      cardShare += cohorts[ctz(bits)].first.cost.cardShare;
    }
    return this.serviceUsOf(cohorts[index], demand, cardShare);
  }

  /** The figures are summed over all busy servers. */
  private serviceUsOf(cohort: Cohort, demand: f64, cardShare: f64): f64 {
    const cost = cohort.first.cost;
    // The rule for shared units was fitted with the memory's part in it.
    const loss = max(
      this.neighbourScale * cost.lossBeside(demand - cost.demand, cardShare - cost.cardShare),
      this.sharingScale * cohort.sharingLoss,
    );
    return cohort.scale * cost.usWhenSlowedBy(1 + loss) + cohort.first.addedUs;
  }

  private updateLosses(cohort: Cohort, change: i32): void {
    const followed = this.followed;
    for (let index = 0; index < followed.length; index++)
      followed[index].sharingLoss += change * this.lossOf(followed[index], cohort);
    if (this.isFew) return;
    if (cohort.busy === 0) {
      const last = followed.pop();
      last.place = cohort.place;
      if (last !== cohort) followed[last.place] = last;
    } else if (change > 0 && cohort.busy === 1) {
      cohort.sharingLoss = 0;
      for (let index = 0; index < followed.length; index++)
        cohort.sharingLoss += followed[index].busy * this.lossOf(cohort, followed[index]);
      cohort.place = followed.push(cohort) - 1;
    }
  }

  private workOutSpeeds(now: f64): void {
    const followed = this.followed;
    let demand = 0.0;
    let cardShare = 0.0;
    for (let index = 0; index < followed.length; index++) {
      const cohort = followed[index];
      demand += cohort.busy * cohort.first.cost.demand;
      cardShare += cohort.busy * cohort.first.cost.cardShare;
    }
    for (let index = 0; index < followed.length; index++) {
      const cohort = followed[index];
      if (cohort.head === null) continue;
      const serviceUs = this.serviceUsOf(cohort, demand, cardShare);
      if (!this.sharesUnits) this.remembered[this.busyBits * followed.length + index] = serviceUs;
      cohort.changeSpeed(now, serviceUs);
    }
  }
}
