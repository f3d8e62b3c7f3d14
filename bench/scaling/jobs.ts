import { leaseJobs } from "./leases.ts";
import { planJobs } from "./plans.ts";
import { readerJobs } from "./readers.ts";
import { simulations } from "./simulations.ts";

export interface Job {
  readonly name: string;
  /** The smaller of the two that are run. */
  readonly size: number;
  /** Whether it records nothing, so that its memory should not grow. */
  readonly isFlat?: boolean;
  /** Whether it is large enough for its memory to show. */
  readonly isLarge?: boolean;
  /** Makes the input, and returns the work that is timed. */
  prepare(size: number): () => unknown;
}

export const jobs: readonly Job[] = [...simulations, ...planJobs, ...readerJobs, ...leaseJobs];
