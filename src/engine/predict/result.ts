import type { Diagnostic } from "../../base/diagnostic.ts";
import type { Recording } from "./recording.ts";

/** Plain data, equal to what `coremask simulate --json` prints. Times are microseconds from the start of the run. */
export interface Simulation {
  /** Those that had work. */
  readonly gpus: readonly SimulatedGpu[];
  /** In the scenario's order. Empty if its request cannot be met. */
  readonly tenants: readonly SimulatedTenant[];
  readonly diagnostics: readonly Diagnostic[];
}

export interface SimulatedGpu {
  readonly index: number;
  /** The device's name. */
  readonly device: string;
  /** When its last launch ended. */
  readonly endUs: number;
  /** The mean part of its units that held a block, from 0 to 1. */
  readonly utilisation: number;
  /** The vendor's own results, such as an Adreno's `relativeEnergy`. */
  readonly figures: Readonly<Record<string, number>>;
  /** Only with the option `record`. */
  readonly recording?: Recording;
}

/**
 * Latencies, waits and deadlines are those of requests where the tenant has any, and else of launches.
 * A tenant on several GPUs is described by the one with the highest p99.
 */
export interface SimulatedTenant {
  readonly name: string;
  readonly gpu: number;
  /** As in a plan. */
  readonly mask: string | null;
  readonly units: number;
  /** Those that ended, whether they completed or timed out. */
  readonly launches: number;
  readonly timedOut: number;
  /** Those that never end, because of a deadlock. They are in no latency figure. */
  readonly unfinished: number;
  /** Null if no launch ended. Percentiles are by nearest rank. */
  readonly p50Us: number | null;
  readonly p99Us: number | null;
  /** Where the real p99 is likely to lie. Without requests both ends are `p99Us`, as the kernels are taken as given. */
  readonly p99RangeUs: readonly [low: number, high: number] | null;
  readonly maxUs: number | null;
  readonly meanUs: number | null;
  /** Completed launches, from its first submission to its last end. */
  readonly launchesPerSecond: number;
  /** The rate of its arrivals over that of its service. Above 1 is the error `overloaded`. Null without a rate. */
  readonly load: number | null;
  /** Null if it has neither `deadlineUs` nor `targetP99Us`. */
  readonly missedDeadlines: number | null;
  readonly waits: Waits;
  /** The tenant that held it up for longest, if any did. */
  readonly waitedFor: string | null;
  /**
   * One for each launch that ended, in order of submission; with requests, those of the first step only.
   * Empty if the option `kernels` is false.
   */
  readonly kernels: readonly SimulatedLaunch[];
  /** Only with requests: that step's copies and memsets, which are not among `kernels`. */
  readonly copies?: readonly SimulatedLaunch[];
  /** Only for a tenant that has requests. */
  readonly requests?: SimulatedRequests;
  /** Only with the option `timeline`. */
  readonly timeline?: Timeline;
}

/** One trace, several on slices of different sizes, measured step times, or kernels that were written by hand. */
export type Basis = "trace" | "traces" | "measured" | "kernels";

export interface SimulatedRequests {
  readonly count: number;
  /** Served, from the first arrival to the last end. */
  readonly perSecond: number;
  /** One step alone on the slice. */
  readonly stepUs: number;
  /** What the prediction rests on. */
  readonly basis: Basis;
  /** Whether real models were measured on this model of card. */
  readonly isCalibrated: boolean;
}

/** The mean time for which a launch or request was held up, by cause. Its earlier blocks may have been running meanwhile. */
export interface Waits {
  /** Behind the tenant's own earlier launches. */
  readonly backlogUs: number;
  /** Its units were full of its own blocks. */
  readonly ownBlocksUs: number;
  /** Another tenant's blocks held its units, or another's kernel was ahead. For a request: all that busy neighbours cost it. */
  readonly otherTenantsUs: number;
  /** Another process had the GPU. */
  readonly otherProcessesUs: number;
  /** A lopsided AMD mask made it wait for a full engine or die while its other CUs stood idle. */
  readonly fullEngineUs: number;
  /** It could start only with enough units idle at once, as in Ascend's batch mode. */
  readonly allUnitsUs: number;
}

export interface SimulatedLaunch {
  /** An index into the tenant's `kernels` in the scenario. */
  readonly kernel: number;
  readonly submitUs: number;
  /** When its first block started. */
  readonly startUs: number;
  readonly endUs: number;
  readonly timedOut?: true;
}

/** For each stretch of `bucketUs`, the part of it in which a launch was waiting for its first block, or running. */
export interface Timeline {
  readonly bucketUs: number;
  readonly waiting: readonly number[];
  readonly running: readonly number[];
}
