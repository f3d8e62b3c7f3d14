/** SMs come in pairs (TPCs). Neither a green context nor an MPS percentage divides one. */
export const SMS_PER_PAIR = 2;

/** The characters of a UUID after `GPU-`. */
export const CUDA_UUID_BYTES = 36;

/** What the driver makes of one entry of `CUDA_VISIBLE_DEVICES`. From `Empty` on, the entry ends the list. */
export enum EntryKind {
  Clean = 0,
  /** It names a GPU, but has text after its digits or more than 32 bits. */
  Misread = 1,
  /** A UUID that only a GPU of unknown UUID can have. The first free one is taken. */
  Assumed = 2,
  Empty = 3,
  NotAnIndex = 4,
  OutOfRange = 5,
  /** `cuInit` fails. */
  Repeated = 6,
  UnmatchedUuid = 7,
  AmbiguousUuid = 8,
  /** An index among UUIDs, or the reverse. */
  Mixed = 9,
  MigInstance = 10,
}

/** An SM hands out threads in whole warps, and shared memory in multiples of this many bytes. */
export const WARP_THREADS = 32;
export const SHARED_GRAIN = 128;

/** MPS percentages are booked in hundredths. */
export const WHOLE_CEILING = 10_000;
