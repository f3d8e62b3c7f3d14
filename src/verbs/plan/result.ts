import type { Diagnostic } from "../../base/diagnostic.ts";
import type { StreamControls } from "../../driver/planner.ts";
import type { Tenant } from "../../model/scenario.ts";
import type { SliceData } from "../../model/slice.ts";

/** Plain data, equal to what `coremask plan --json` prints. */
export interface Plan {
  readonly gpus: readonly PlannedGpu[];
  /** In the scenario's order. Empty if the request cannot be met, which includes a missed target. */
  readonly tenants: readonly PlannedTenant[];
  /** False if the search was cut short. The plan is still valid, but a better one may exist. */
  readonly exhaustive: boolean;
  /** Present only if the request cannot be met: the nearest tenants that can be. */
  readonly nearest?: readonly Tenant[];
  readonly diagnostics: readonly Diagnostic[];
}

export interface PlannedGpu {
  readonly index: number;
  /** The device's name. */
  readonly device: string;
  readonly units: number;
  /** With no mask: what a share is a fraction of. */
  readonly effectiveUnits: number;
  /** Units that are in no tenant's slice, and that nobody holds. */
  readonly unassignedUnits: number;
}

export interface PlannedSlice extends SliceData {
  /** For a stream within one process. On AMD, the `hip` and `hsa` word arrays. */
  readonly controls: StreamControls;
}

/** The members that it shares with `PlannedSlice` describe its first slice. */
export interface PlannedTenant extends PlannedSlice {
  readonly name: string;
  /** Effective units that its `units` or `share` asked for; null for any other ask. */
  readonly askedUnits: number | null;
  /** `effectiveUnits - askedUnits`: below zero where rounding cost it something. */
  readonly roundingUnits: number | null;
  /** Its effective units as a fraction of the unmasked GPU's. */
  readonly effectiveShare: number;
  /** What it said that it needs on each GPU. */
  readonly memoryBytes: number;
  /** Only for a latency target: its simulated p99, and the range whose top meets the target. */
  readonly predictedP99Us?: number;
  readonly p99RangeUs?: readonly [low: number, high: number];
  /** Only for a target with requests: the highest rate that its slice keeps within it, beside the others as they are. */
  readonly maxRequestsPerSecond?: number;
  /** One for each GPU that it spans. */
  readonly slices: readonly PlannedSlice[];
  /** Variables that confine a process of its own to its slices. */
  readonly env: Readonly<Record<string, string>>;
}
