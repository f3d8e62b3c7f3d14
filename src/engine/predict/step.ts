// A step alone on a slice: the core's prediction, what that rests on, and how far to trust it.

import { complete, type Steps } from "../../base/steps.ts";
import { blocksThatFit } from "../../core/occupancy.ts";
import {
  type Capacity,
  CoreStep,
  LaunchKind,
  type LaunchTimes,
  type StepCost,
  type StepInput,
} from "../../core/requests.ts";
import type { StepTraits } from "../../driver/simulator.ts";
import type { Device } from "../../model/device.ts";
import type { Step } from "../../model/scenario.ts";
import { bandwidthOf, lookUpDevice } from "../../vendors/devices.ts";
import { vendorOf } from "../../vendors/registry.ts";
import type { Basis } from "./result.ts";

export const BOUNDS = ["low", "likely", "high"] as const;
export type Bound = (typeof BOUNDS)[number];

/** For a card of unknown bandwidth. The catalogue's have from 5 to 52 GB/s for each unit. */
const ASSUMED_BYTES_PER_UNIT = 20e9;

/**
 * The part by which a step can be off: on a size that was seen, and further for one that was not.
 * They cover nine in ten of the errors on the models that the constants were fitted to.
 */
const MARGIN_WHERE_SEEN = 0.04;
const MARGINS = {
  trace: 0.105,
  noGrids: 0.3,
  traces: 0.055,
  measured: 0.08,
  oneTime: 0.25,
  written: 0.1,
};
/** No measurement backs these three. */
const UNCALIBRATED_FACTOR = 2;
const MARGIN_ON_A_SIBLING = 0.08;
const MARGIN_ON_ANOTHER_CARD = 0.6;
/** The profiler's overhead differs by this factor from one program to the next. */
const OVERHEAD_SPREAD = 1.4;

const KINDS = { streaming: LaunchKind.Streaming, copy: LaunchKind.Kernel, transfer: LaunchKind.HostCopy };

export interface StepOnSlice {
  readonly cost: StepCost;
  /** What its time is to be multiplied by. */
  readonly scale: number;
}

function capacityOf(device: Device): Capacity {
  const units = vendorOf(device).planner({}).capacity(device);
  return { units, bytesPerSecond: bandwidthOf(device) ?? units * ASSUMED_BYTES_PER_UNIT };
}

const traitsOf = (device: Device): StepTraits => vendorOf(device).simulator({}).stepTraits(device);

function* launchesOf({ kernels }: Step, { room }: StepTraits): StepInput["launches"] {
  let atUs = 0;
  for (const kernel of kernels) {
    const { kind, blocks, count, stream = 0, blockUs, bytes, afterWaitUs, tracedUs, after } = kernel;
    atUs = Math.max(atUs, kernel.atUs);
    yield {
      kind: kind === undefined ? LaunchKind.Kernel : KINDS[kind],
      blocks,
      // On another card, a library would have chosen blocks that fit.
      blocksPerUnit: Math.max(1, blocksThatFit(room, kernel)),
      repeats: count,
      ...{ stream, blockUs, bytes, atUs, afterWaitUs, tracedUs, after },
    };
  }
}

/** One step on one model of card. */
class StepModel {
  readonly basis: Basis;
  readonly isCalibrated: boolean;
  /** The card of the traces, if that is another. */
  readonly tracedOn: Device | undefined;
  /** False for kernels with neither times nor bytes, which hold their units and touch no memory. */
  readonly isReal: boolean;
  readonly capacity: Capacity;
  readonly #input: () => StepInput;
  #core: CoreStep | undefined;
  readonly #step: Step;
  /** The times that were seen, the most units first. Those of traces are 0. */
  readonly #seen: Step["measured"];
  readonly #margin: number;
  readonly #cardMargin: number;
  readonly #hasHost: boolean;
  readonly #costs = new Map<string, StepCost>();

  constructor(step: Step, device: Device) {
    const { kernels, traced } = step;
    const traits = traitsOf(device);
    const source =
      (traced?.device !== device.name && traced?.device && lookUpDevice(traced.device)) || device;
    this.tracedOn = source === device ? undefined : source;
    this.capacity = capacityOf(device);
    const tracedCapacity = this.tracedOn ? capacityOf(source) : this.capacity;
    // An AMD card has more CUs than it is worth, and a user may give either number for all of it.
    const worth = (units: number, card: Device, capacity: Capacity) =>
      units >= capacity.units && units <= card.units ? capacity.units : units;
    const measured = falling(
      step.measured.map(({ units, us }) => ({ units: worth(units, device, this.capacity), us })),
    );
    const tracedUnits = traced?.units ?? [tracedCapacity.units];
    const isTraced = kernels.some(({ tracedUs }) => tracedUs !== undefined);
    this.#seen = measured.length > 0 || !isTraced ? measured : tracedUnits.map((units) => ({ units, us: 0 }));
    this.basis =
      measured.length > 0 ? "measured" : !isTraced ? "kernels" : tracedUnits.length > 1 ? "traces" : "trace";
    this.isReal = this.basis !== "kernels" || kernels.some(({ bytes }) => bytes);
    this.isCalibrated = traits.isCalibrated === true;
    this.#step = step;
    this.#hasHost =
      !step.graph && kernels.some(({ atUs, afterWaitUs }) => atUs > 0 || afterWaitUs !== undefined);
    this.#margin = this.#marginWhereUnseen(isTraced) * (this.isCalibrated ? 1 : UNCALIBRATED_FACTOR);
    const isSibling = traitsOf(source).architecture === traits.architecture;
    const isForeign =
      measured.length > 0 ? (measured[0]?.units ?? 0) > device.units : this.tracedOn !== undefined;
    this.#cardMargin = !isForeign
      ? 0
      : isSibling && this.tracedOn
        ? MARGIN_ON_A_SIBLING
        : MARGIN_ON_ANOTHER_CARD;

    this.#input = () => ({
      own: this.capacity,
      traced: tracedCapacity,
      unitWidth: traits.unitWidth ?? 1,
      gapUs: traits.gapUs ?? 0,
      profilerBlockUs: traits.profilerBlockUs ?? 0,
      hasWholeCardGrids: traits.hasWholeCardGrids ?? false,
      measured,
      tracedUnits,
      launchCount: kernels.length,
      launches: launchesOf(step, traits),
    });
  }

  #marginWhereUnseen(isTraced: boolean): number {
    const { traced } = this.#step;
    if (this.basis === "kernels") return this.isReal ? MARGINS.written : 0;
    if (this.#seen.length > 1) return this.basis === "traces" ? MARGINS.traces : MARGINS.measured;
    if (!isTraced) return MARGINS.oneTime;
    return traced?.guessedGrids ? MARGINS.noGrids : MARGINS.trace;
  }

  /** The profiler only ever slows a host, so at worst it launches as it did in the trace. */
  #hostScale(bound: Bound): number {
    const overhead = this.#step.traced?.hostOverhead ?? 1;
    if (!this.#hasHost) return 0;
    if (overhead <= 1 || bound === "likely") return 1 / overhead;
    return bound === "high" ? 1 : 1 / (overhead * OVERHEAD_SPREAD);
  }

  *predict(units: number, bound: Bound): Steps<StepCost> {
    const hostScale = this.#hostScale(bound);
    const key = `${units} ${hostScale}`;
    this.#core ??= yield* CoreStep.of(this.#input());
    const cost = this.#costs.get(key) ?? (yield* this.#core.on(units, hostScale));
    this.#costs.set(key, cost);
    return cost;
  }

  /** Quick once `predict` has run. */
  on(units: number, bound: Bound): StepOnSlice {
    const cost = complete(this.predict(units, bound));
    if (bound === "likely") return { cost, scale: 1 };
    const factor = this.#factorOn(units, cost.us);
    return { cost, scale: bound === "high" ? factor : 1 / factor };
  }

  #factorOn(units: number, us: number): number {
    const [largest, smallest] = [this.#seen[0], this.#seen.at(-1)];
    if (largest === undefined || smallest === undefined) return 1 + this.#margin;
    const octaves = Math.min(...this.#seen.map((point) => Math.abs(Math.log2(point.units / units))));
    // Most of the error comes with the first step away, as the last wave changes. Far away it grows again.
    const distance = Math.min(1, 2 * octaves) * (this.#seen.length > 1 ? Math.max(1, octaves) : 1);
    const factor = 1 + Math.hypot(MARGIN_WHERE_SEEN, this.#margin * distance, this.#cardMargin);
    if (this.#step.kernels.length > 0) return factor;
    // Times alone say nothing past their ends. Fewer units may cost in proportion, and more may gain nothing.
    const worstUs =
      units < smallest.units
        ? (smallest.us * smallest.units) / units
        : units > largest.units
          ? largest.us
          : 0;
    return Math.max(factor, worstUs / us);
  }

  /** Each of the step's kernels, from the step's start. */
  *launchesOn(units: number): Steps<LaunchTimes[]> {
    this.#core ??= yield* CoreStep.of(this.#input());
    return (yield* this.#core.on(units, this.#hostScale("likely"), true)).launches;
  }
}

function falling(points: Step["measured"]): Step["measured"] {
  return points.filter(({ units }, index) => units !== points[index - 1]?.units);
}

const models = new WeakMap<Step, Map<Device, StepModel>>();

export function modelOf(step: Step, device: Device): StepModel {
  const byDevice = models.get(step) ?? new Map<Device, StepModel>();
  const model = byDevice.get(device) ?? new StepModel(step, device);
  models.set(step, byDevice.set(device, model));
  return model;
}
