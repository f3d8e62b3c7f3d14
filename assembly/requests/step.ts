// A step alone on a slice: its launches in their streams, behind the host that launches them.
import { MAX_MASK_BITS } from "../abi/limits";
import { LaunchKind, MAX_STEP_POINTS, SLOWDOWNS } from "../abi/requests";
import { MAX_KERNELS } from "../abi/simulate";
import { Status } from "../abi/status";
import { beginJob, inputIsValid, readFlag, readFloat, readInt, writeFloat } from "../job";
import { bracketOf, Card, placeBetween } from "./card";
import { CROWD_LOSS, StepCost, slowdownAt } from "./cost";
import { Launch, PIPELINED_BYTES_PER_US } from "./launch";
import { MeasuredTimes } from "./measured";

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

class Step {
  private readonly endsUs: StaticArray<f64>;
  private readonly streamEndsUs: StaticArray<f64>;

  constructor(
    private readonly card: Card,
    /** The units of each trace, the most first. */
    private readonly sizes: f64[],
    private readonly launches: Launch[],
    /** What the host's times are multiplied by. */
    private readonly hostScale: f64,
  ) {
    let streams = 0;
    for (let index = 0; index < launches.length; index++) streams = max(streams, launches[index].stream + 1);
    this.endsUs = new StaticArray<f64>(launches.length);
    this.streamEndsUs = new StaticArray<f64>(streams);
  }

  costOn(units: f64): StepCost {
    const crowding = this.streamEndsUs.length > 1 ? this.crowdingWeight() : 0;
    const filledUs = this.place(units);
    const cost = new StepCost();
    for (let index = 0; index < SLOWDOWNS; index++) {
      const slowdown = slowdownAt(index);
      cost.us[index] = max(this.run(slowdown, false), slowdown * crowding * filledUs);
    }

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
    cost.kernelUs = max(LEAST_KERNEL_US, filledUs / launches);
    cost.waveUs = waveUs / launches;
    return cost;
  }

  /** The time until all launches have ended. If `lists`, it writes when each is launched, starts and ends. */
  run(slowdown: f64, lists: bool): f64 {
    const streamEndsUs = this.streamEndsUs;
    streamEndsUs.fill(-Infinity);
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
      for (let at = 0; at < launch.after.length; at++) readyUs = max(readyUs, this.endsUs[launch.after[at]]);
      const startUs = max(launchedUs, readyUs + gapUs);
      const us = launch.us * (launch.kind === LaunchKind.HostCopy ? 1 : slowdown);
      const endUs = startUs + launch.repeats * (us + gapUs) - gapUs;
      this.endsUs[index] = streamEndsUs[launch.stream] = endUs;
      lastEndUs = max(lastEndUs, endUs);
      if (!lists) continue;
      writeFloat(launchedUs);
      writeFloat(startUs);
      writeFloat(endUs);
    }
    return lastEndUs + (this.launches[0].isTraced ? slowdown * REPLAY_US : 0);
  }

  /** Times each launch, and gives the time for which they would fill the slice if they were packed. */
  private place(units: f64): f64 {
    let filledUs = 0.0;
    for (let index = 0; index < this.launches.length; index++) {
      const launch = this.launches[index];
      launch.place(this.card, this.sizes, units);
      if (launch.kind !== LaunchKind.HostCopy)
        filledUs += launch.repeats * launch.us * min(1, launch.wavesOn(units));
    }
    return filledUs;
  }

  /** Streams overlap only while the slice has room. Traced times already hold the crowding that the trace had. */
  private crowdingWeight(): f64 {
    if (!this.launches[0].isTraced) return 1;
    const filledUs = this.place(this.sizes[0]);
    return min(1, this.run(1, false) / filledUs);
  }
}

/**
 * Predicts one step alone on a slice.
 *
 * Input: the slice's effective units; the host's scale as a float; a flag to list the launches; a `Card`;
 * `MeasuredTimes`; a count of traces and their units, which must fall; a count of launches, and each `Launch`.
 * Result: a `StepCost`; then, if asked for, when each launch is launched, starts and ends, as floats.
 */
export function stepCost(): Status {
  beginJob();
  const units: f64 = readInt(1, MAX_MASK_BITS);
  const hostScale = readFloat(0, 1000);
  const lists = readFlag();
  const card = Card.read();
  const measured = MeasuredTimes.read();
  const sizes: f64[] = [];
  for (let left = readInt(1, MAX_STEP_POINTS), size = MAX_MASK_BITS + 1; left > 0; left--) {
    size = readInt(1, size - 1);
    sizes.push(size);
  }
  const launches: Launch[] = [];
  for (
    let left = readInt(<i32>(measured.sizes.length === 0), MAX_KERNELS);
    left > 0 && inputIsValid();
    left--
  )
    launches.push(Launch.read(launches.length, sizes.length));
  if (!inputIsValid()) return Status.BadArgument;

  if (launches.length === 0) {
    measured.costOn(card, units).write();
    return Status.Ok;
  }
  const step = new Step(card, sizes, launches, hostScale);
  // Measured times set the level, and the kernels the shape between them.
  let correction = 1.0;
  if (measured.sizes.length > 0) {
    const at = bracketOf(measured.sizes, units);
    correction = measured.us[at] / step.costOn(measured.sizes[at]).us[0];
    if (at + 1 < measured.sizes.length) {
      const other = measured.us[at + 1] / step.costOn(measured.sizes[at + 1]).us[0];
      correction *= (other / correction) ** placeBetween(measured.sizes[at], measured.sizes[at + 1], units);
    }
  }
  const cost = step.costOn(units);
  for (let index = 0; index < SLOWDOWNS; index++) cost.us[index] *= correction;
  cost.write();
  if (lists) step.run(1, true);
  return Status.Ok;
}
