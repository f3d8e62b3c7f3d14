// The usual case, quickly: up to four servers of one process, on units of their own. Whether an event is an arrival or
// an end follows no pattern, so this does what `Cohort` does for all four at once, without a branch.
import { Process } from "./process";

export const LANES = 4;
/** A float for each lane, as two vectors. */
const ROW = 32;
const LEFT = memory.data(32, 16);
const SINCE = memory.data(32, 16);
const SERVICE = memory.data(32, 16);
/** The arrival of the request after the present one. */
const NEXT = memory.data(32, 16);
const DUE = memory.data(32, 16);
/** For each lane, the address of its next arrival, and the last that this may become. */
const CURSORS = memory.data(32);
/** A row for each set of busy lanes: what a request takes. */
const SPEEDS = memory.data(32 << LANES, 16);
/** From the offset of a lane's float back from the fourth, a row in which only that lane has its bits set. */
const LANE_MASKS = memory.data<i64>([0, 0, 0, -1, 0, 0, 0]);

export class Quartet {
  /** By lane, the requests that the last run ended. When they did is noted beside the server's arrivals. */
  readonly ended: StaticArray<i32> = new StaticArray<i32>(LANES);
  /** False after a server's scale has changed, or its requests have run out. */
  knowsSpeeds: bool = false;

  constructor(private readonly process: Process) {}

  /** Handles up to `budget` events, and returns how many. It stops before the end of a request that is not plain. */
  run(budget: i32): i32 {
    if (!this.knowsSpeeds) this.learnSpeeds();
    this.takeOver();
    const endOffset = this.process.followed[0].first.endOffset;
    let busy = this.process.busyBits;
    let low = v128.load(DUE);
    let high = v128.load(DUE, 16);
    let left = budget;
    for (; left > 0; left--) {
      const least = f64x2.pmin(low, high);
      const now = f64x2.pmin(least, f64x2.shuffle(least, least, 1, 0));
      const due = inline.always(lanesOf(f64x2.eq(low, now), f64x2.eq(high, now)));
      const drained = inline.always(
        lanesOf(f64x2.gt(v128.load(NEXT), now), f64x2.gt(v128.load(NEXT, 16), now)),
      );
      const lane = ctz(due);
      const cursors = CURSORS + lane * 8;
      const cursor = load<usize>(cursors);
      const moved = cursor + ((busy >> lane) & 1) * 8;
      if (moved > load<usize>(cursors, 4)) break;
      v128.store_lane<f64>(cursor + endOffset, now, 0);
      store<usize>(cursors, moved);
      busy ^= due & -due & (drained | ~busy);
      const speeds = SPEEDS + busy * ROW;
      const mask = LANE_MASKS + (LANES - 1 - lane) * 8;
      const arrival = v128.load_splat<f64>(moved);
      low = inline.always(updatePair(0, low, now, speeds, mask, arrival));
      high = inline.always(updatePair(16, high, now, speeds, mask, arrival));
    }
    v128.store(DUE, low);
    v128.store(DUE, high, 16);
    this.handBack(busy);
    return budget - left;
  }

  private learnSpeeds(): void {
    for (let busy = 0; busy < 1 << LANES; busy++) {
      for (let lane = 0; lane < LANES; lane++)
        store<f64>(SPEEDS + busy * ROW + lane * 8, this.process.serviceUsAmong(busy, lane));
    }
    this.knowsSpeeds = true;
  }

  private takeOver(): void {
    const cohorts = this.process.followed;
    for (let lane = 0; lane < LANES; lane++) {
      const at = <usize>lane * 8;
      store<f64>(DUE + at, Infinity);
      store<f64>(SERVICE + at, Infinity);
      if (lane >= cohorts.length) continue;
      const cohort = cohorts[lane];
      const server = cohort.first;
      if (!server.isBusy) server.startUs = server.arrivalUs;
      store<f64>(LEFT + at, cohort.left);
      store<f64>(SINCE + at, cohort.sinceUs);
      store<f64>(SERVICE + at, cohort.serviceUs);
      store<f64>(NEXT + at, load<f64>(server.nextArrival));
      store<f64>(DUE + at, server.dueUs);
      store<usize>(CURSORS + at, server.nextArrival);
      store<usize>(CURSORS + at, server.nextArrival + server.plainRequests * 8, 4);
    }
  }

  private handBack(busy: i32): void {
    const cohorts = this.process.followed;
    for (let lane = 0; lane < cohorts.length; lane++) {
      const at = <usize>lane * 8;
      const cohort = cohorts[lane];
      const server = cohort.first;
      const isBusy = ((busy >> lane) & 1) !== 0;
      if (isBusy !== server.isBusy) this.process.countBusy(cohort, isBusy ? 1 : -1);
      server.isBusy = isBusy;
      server.dueUs = load<f64>(DUE + at);
      cohort.head = isBusy && server.hasRequests ? server : null;
      cohort.left = load<f64>(LEFT + at);
      cohort.sinceUs = load<f64>(SINCE + at);
      cohort.serviceUs = load<f64>(SERVICE + at);
      this.ended[lane] = <i32>((load<usize>(CURSORS + at) - server.nextArrival) / 8);
    }
  }
}

/** Gives two lanes their new speeds, and returns when they are due. The lane of the event starts afresh, or goes idle. */
function updatePair(at: usize, due: v128, now: v128, speeds: usize, mask: usize, arrival: v128): v128 {
  const isOwn = v128.load(mask + at);
  const service = v128.load(speeds + at);
  const before = v128.load(SERVICE + at);
  const since = v128.load(SINCE + at);
  const left = v128.load(LEFT + at);
  const changes = v128.or(isOwn, f64x2.ne(service, before));
  const rest = f64x2.pmax(f64x2.sub(left, f64x2.div(f64x2.sub(now, since), before)), f64x2.splat(0));
  const nowLeft = v128.bitselect(f64x2.splat(1), rest, isOwn);
  v128.store(SERVICE + at, service);
  v128.store(SINCE + at, v128.bitselect(now, since, changes));
  v128.store(LEFT + at, v128.bitselect(nowLeft, left, changes));
  const next = v128.load(NEXT + at);
  v128.store(NEXT + at, v128.bitselect(arrival, next, isOwn));
  const moves = v128.andnot(changes, f64x2.eq(service, f64x2.splat(Infinity)));
  return v128.bitselect(f64x2.add(now, f64x2.mul(nowLeft, service)), v128.bitselect(next, due, isOwn), moves);
}

function lanesOf(low: v128, high: v128): i32 {
  return i32x4.bitmask(i32x4.shuffle(low, high, 0, 2, 4, 6));
}
