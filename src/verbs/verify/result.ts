import type { Diagnostic } from "../../base/diagnostic.ts";
import type { Granted } from "../../driver/backend/types.ts";

/**
 * - `held`: a probe kernel showed on the hardware that each tenant has its units, and only its own.
 * - `failed`: the runtime refused the plan, or did not keep to it.
 * - `unproven`: nothing went wrong, but no hardware confirmed it.
 */
export type Verdict = "held" | "failed" | "unproven";

/** Plain data, equal to what `coremask verify --json` prints. */
export interface Verification {
  readonly verdict: Verdict;
  /** Null if none could be used. */
  readonly backend: string | null;
  /** One for each slice that got a queue. */
  readonly tenants: readonly VerifiedSlice[];
  readonly diagnostics: readonly Diagnostic[];
}

export interface VerifiedSlice {
  readonly name: string;
  readonly gpu: number;
  readonly plannedUnits: number;
  /** What the runtime says that it gave. */
  readonly granted: Granted;
  /** The hardware's own ids of the units that its blocks ran on; null without a probe. */
  readonly reached: readonly number[] | null;
  /** Only for a lease: how long the same spinning blocks took in its process. */
  readonly timing?: { readonly aloneUs: number; readonly togetherUs: number };
  /** Only with the option `latency`, and for a tenant with kernels. */
  readonly latency?: { readonly measured: Percentiles; readonly predicted: Percentiles };
}

export interface Percentiles {
  readonly p50Us: number;
  readonly p99Us: number;
}
