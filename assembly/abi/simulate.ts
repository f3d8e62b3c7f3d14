export enum PolicyKind {
  Amd = 1,
  Cuda = 2,
  Ascend = 3,
  Adreno = 4,
}

/** What `simulateStep` reports as it goes. Flags, to be combined. */
export enum Recording {
  Launches = 1,
  Blocks = 2,
}

/** The first word of each record in a step's result. */
export enum RecordKind {
  /** Stream, kernel, `LaunchStatus`; then, as floats, when it was submitted, started and ended. */
  Launch = 1,
  /** Stream, unit, block index; then, as floats, when it started and ended. */
  Block = 2,
  /** A kind that the policy defines, stream or -1, and two values; then the time as a float. */
  Note = 3,
}

export enum LaunchStatus {
  Completed = 0,
  TimedOut = 1,
}

/** What keeps a launch's next block from starting. */
export enum Wait {
  None = 0,
  /** Every unit that it may use is full of its own blocks. */
  OwnBlocks = 1,
  /** Another stream's blocks hold the units, or its kernel is ahead. */
  OtherTenant = 2,
  /** Another process has the GPU. */
  OtherProcess = 3,
  /** It has idle units, but the next block must go to an engine or die that is full. */
  FullEngine = 4,
  /** It may start only when enough units are idle at once. */
  AllUnits = 5,
}

export const WAIT_KINDS = 6;
export const TIMELINE_BUCKETS = 128;
export const MAX_SIMULATED_BLOCKS = 1_000_000_000;
export const MAX_KERNELS = 1_000_000;
export const MAX_SIMULATION_BYTES = 268_435_456;
/** A step stops here whatever its budget, which bounds its time and its records. */
export const MAX_STEP_EVENTS = 1_000_000;
/** About 11 days. Times up to here keep a precision far below a nanosecond. */
export const MAX_TIME_US = 1e12;
