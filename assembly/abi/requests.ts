/** How a tenant's requests come. */
export enum Arrivals {
  /** Each as the last one ends. */
  BackToBack = 0,
  Periodic = 1,
  Poisson = 2,
  /** At the times of a list. */
  Logged = 3,
}

/** Which requests a run reports as they end. */
export enum Listing {
  None = 0,
  /** Each tenant's first. */
  First = 1,
  All = 2,
}

export enum LaunchKind {
  Kernel = 0,
  /** A kernel that is taken to stream through memory, where its bytes are not known. */
  Streaming = 1,
  /** A copy over the bus, which takes its time on any slice. */
  HostCopy = 2,
}

/** A step's time is worked out for this many slowdowns of its kernels, since its host does not slow with them. */
export const SLOWDOWNS = 6;
export const MAX_STEP_POINTS = 64;
export const MAX_LAUNCH_WAITS = 16;
export const MAX_STEP_STREAMS = 65_536;
export const MAX_LOGGED_REQUESTS = 10_000_000;
