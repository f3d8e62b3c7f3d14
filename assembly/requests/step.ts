// A step alone on a slice: its launches in their streams, behind the host that launches them.
import { LaunchKind, SLOWDOWNS } from "../abi/requests";
import { extendResult } from "../job";
import { Card } from "./card";
import { CROWD_LOSS, StepCost, slowdownAt } from "./cost";
import { Launch, PIPELINED_BYTES_PER_US } from "./launch";

/** Between two replays of a graph, beyond the gaps between its kernels. */
const REPLAY_US = 3.0;
/** A kernel that is launched by itself follows the last one this many times later than in a graph. */
const EAGER_GAPS = 4.0;
const LEAST_KERNEL_US = 0.001;
/** What follows memory's latency: a part of any kernel, more of one that loads at a unit's limit, and of the fixed times. */
const LEAST_SENSITIVITY = 0.33;
const INTENSE_SENSITIVITY = 0.48;
const FIXED_SENSITIVITY = 0.62;
/** A kernel that leaves room on its units has too few warps to hide a longer wait, for memory or for the cache. */
const EXPOSED_SENSITIVITY = 0.13;
const EXPOSED_CROWD_LOSS = 0.39;

export class Step {
  /** On the slice that was last asked for, once `work` is done. */
  cost: StepCost = new StepCost();
  /** How far `work` has come: through its passes, and through the launches in a pass that times them. */
  private pass: i32 = 0;
  private placed: i32 = 0;
  /** The time for which the launches would fill the slice if they were packed. */
  private filledUs: f64 = 0;
  private crowding: f64 = 0;
  private readonly endsUs: StaticArray<f64>;
  private readonly streamEndsUs: StaticArray<f64>;

  constructor(
    private readonly card: Card,
    /** The units of each trace, the most first. */
    private readonly sizes: f64[],
    private readonly launches: Launch[],
    /** What the host's times are multiplied by. */
    private readonly hostScale: f64,
    /** The launches that are timed in one go. That is far more work than any other pass through them. */
    private readonly atOnce: i32,
  ) {
    let streams = 0;
    for (let index = 0; index < launches.length; index++) streams = max(streams, launches[index].stream + 1);
    this.endsUs = new StaticArray<f64>(launches.length);
    this.streamEndsUs = new StaticArray<f64>(streams);
  }

  /** Does a part of the work for `cost`, and tells whether more remains. After the last, it starts afresh. */
  work(units: f64): bool {
    const index = this.pass - 2;
    if (this.pass === 0) {
      this.cost = new StepCost();
      this.crowding = f64(this.streamEndsUs.length > 1);
      // Streams overlap only while the slice has room. Traced times already hold the crowding that the trace had.
      if (this.crowding > 0 && this.launches[0].isTraced) {
        if (this.placeMore(this.sizes[0])) return true;
        this.crowding = min(1, this.run(1, false) / this.filledUs);
      }
    } else if (this.pass === 1) {
      if (this.placeMore(units)) return true;
    } else if (index < SLOWDOWNS) {
      const slowdown = slowdownAt(index);
      this.cost.us[index] = max(this.run(slowdown, false), slowdown * this.crowding * this.filledUs);
    } else this.sumUp(units);
    this.pass = index < SLOWDOWNS ? this.pass + 1 : 0;
    return this.pass > 0;
  }

  private sumUp(units: f64): void {
    const cost = this.cost;
    const card = this.card;
    let launches = 0.0;
    let busyUs = 0.0;
    let waveUs = 0.0;
    let workingUs = 0.0;
    let sensitiveUs = 0.0;
    let exposedUs = 0.0;
    // Bursts of traffic pass through the caches, so the mean is that of square roots.
    let rootDemandUs = 0.0;
    for (let index = 0; index < this.launches.length; index++) {
      const launch = this.launches[index];
      const repeats = launch.repeats;
      launches += repeats;
      busyUs += repeats * (launch.us + card.gapUs);
      waveUs += (repeats * launch.us) / Math.ceil(launch.wavesOn(units));
      if (launch.demand < 0) continue;
      const workUs = launch.us - launch.fixedUs;
      const unitLimit = min(units, launch.blocks) * card.unitWidth * PIPELINED_BYTES_PER_US;
      const intensity = min(1, (launch.demand * card.own.bytesPerUs) / unitLimit);
      workingUs += repeats * (launch.us + card.gapUs);
      sensitiveUs +=
        repeats *
        (INTENSE_SENSITIVITY * intensity * workUs + FIXED_SENSITIVITY * (launch.fixedUs + card.gapUs));
      exposedUs += repeats * workUs * (1 - min(1, launch.wavesOn(units)));
      rootDemandUs += repeats * Math.sqrt(launch.demand) * workUs;
    }
    cost.duty = min(1, busyUs / cost.us[0]);
    cost.crowdLoss = (CROWD_LOSS * workingUs + EXPOSED_CROWD_LOSS * exposedUs) / busyUs;
    cost.sensitivity =
      (LEAST_SENSITIVITY * workingUs + EXPOSED_SENSITIVITY * exposedUs + sensitiveUs) / busyUs;
    cost.demand = cost.duty * (rootDemandUs / busyUs) * (rootDemandUs / busyUs);
    cost.cardShare = (cost.duty * (workingUs / busyUs) * units) / card.own.units;
    cost.kernelUs = max(LEAST_KERNEL_US, this.filledUs / launches);
    cost.waveUs = waveUs / launches;
  }

  /** The time until all launches have ended. If `lists`, it writes when each is launched, starts and ends. */
  run(slowdown: f64, lists: bool): f64 {
    const streamEndsUs = this.streamEndsUs;
    streamEndsUs.fill(-Infinity);
    const listed = lists ? extendResult(<usize>this.launches.length * 24) : 0;
    let lastEndUs = 0.0;
    let launchedUs = 0.0;
    let lastAtUs = 0.0;
    for (let index = 0; index < this.launches.length; index++) {
      const launch = this.launches[index];
      const hostUs = this.hostScale * (launch.atUs - lastAtUs);
      if (launch.afterWaitUs < 0 || this.hostScale === 0) launchedUs += hostUs;
      else launchedUs = max(launchedUs, lastEndUs) + this.hostScale * launch.afterWaitUs;
      lastAtUs = launch.atUs;
      const gapUs = slowdown * this.card.gapUs * (hostUs > 0 ? EAGER_GAPS : 1);
      let readyUs = streamEndsUs[launch.stream];
      for (let at = 0; at < launch.waitCount; at++) readyUs = max(readyUs, this.endsUs[launch.awaited(at)]);
      const startUs = max(launchedUs, readyUs + gapUs);
      const us = launch.us * (launch.kind === LaunchKind.HostCopy ? 1 : slowdown);
      const endUs = startUs + launch.repeats * (us + gapUs) - gapUs;
      this.endsUs[index] = streamEndsUs[launch.stream] = endUs;
      lastEndUs = max(lastEndUs, endUs);
      if (!lists) continue;
      store<f64>(listed + <usize>index * 24, launchedUs);
      store<f64>(listed + <usize>index * 24, startUs, 8);
      store<f64>(listed + <usize>index * 24, endUs, 16);
    }
    return lastEndUs + (this.launches[0].isTraced ? slowdown * REPLAY_US : 0);
  }

  /** Times the next launches, and tells whether more remain. */
  private placeMore(units: f64): bool {
    const end = min(this.launches.length, this.placed + this.atOnce);
    if (this.placed === 0) this.filledUs = 0;
    for (let index = this.placed; index < end; index++) {
      const launch = this.launches[index];
      launch.place(this.card, this.sizes, units);
      if (launch.kind !== LaunchKind.HostCopy)
        this.filledUs += launch.repeats * launch.us * min(1, launch.wavesOn(units));
    }
    this.placed = end % this.launches.length;
    return this.placed > 0;
  }
}
