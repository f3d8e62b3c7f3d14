// What the option `record` gives: a run in columns, which cross to another thread without being copied.

/** Stretches of time in tracks. Within a track, both the starts and the ends rise. */
export interface Intervals {
  readonly startUs: Float64Array;
  readonly endUs: Float64Array;
  /** An index into the simulation's `tenants`. */
  readonly tenant: Uint16Array;
}

/** All that happened on one GPU, sorted for drawing. */
export interface Recording {
  readonly units: readonly RecordedUnit[];
  /** `index` counts the blocks of a launch. */
  readonly blocks: Intervals & { readonly index: Uint32Array };
  /** The times at which a tenant had any block on a unit. */
  readonly spells: Intervals;
  /** For each of the simulation's tenants. */
  readonly launches: readonly RecordedLaunches[];
  readonly marks: readonly RecordedMark[];
  /** Null unless the run outgrew `limits.recordedBlocks`. What ended later may be missing. */
  readonly cutAtUs: number | null;
}

/** Track `i` of a list of bounds is the entries from `bounds[i]` up to `bounds[i + 1]`. */
export interface RecordedUnit {
  readonly name: string;
  /** Bounds in `blocks`. A unit has a lane for each block that it holds at once. */
  readonly lanes: readonly number[];
  /** Bounds in `spells`, with a track for each tenant that ran here, the busiest first. */
  readonly tenants: readonly number[];
}

/** One tenant's launches, in order of submission. */
export interface RecordedLaunches {
  /** An index into the tenant's `kernels` in the scenario. */
  readonly kernel: Uint32Array;
  readonly submitUs: Float64Array;
  readonly startUs: Float64Array;
  readonly endUs: Float64Array;
  /** The latency at each percentile from 0 to 100, by nearest rank. Empty if no launch ended. */
  readonly percentilesUs: readonly number[];
}

/** An instant, such as a deadlock, or with a `value` the change of a quantity, such as the clock. */
export interface RecordedMark {
  readonly name: string;
  readonly value?: number;
  readonly atUs: number;
  /** Null if it concerns the whole device. */
  readonly tenant: number | null;
}
