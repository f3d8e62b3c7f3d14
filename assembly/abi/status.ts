/** Raised when public exports are added. Those of an earlier version never change. */
export const ABI_VERSION = 3;

/** What a job returns. Exports that return a count use the same negative values for failure. */
export enum Status {
  Ok = 0,
  /** A resumable job has more to do. */
  Running = 1,
  BadArgument = -1,
  /** The text is malformed. The result holds a `TextFault`, then its first byte and the byte after its last. */
  BadText = -2,
}
