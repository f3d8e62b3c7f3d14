// From what the core counted to a tenant's figures.
import type { Diagnostic } from "../../base/diagnostic.ts";
import { type StreamSummary, Wait } from "../../core/simulation.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import type { Observer } from "./observer.ts";
import type { SimulatedTenant } from "./result.ts";

/** A tenant's results on one GPU. */
export type Figures = Omit<SimulatedTenant, "mask" | "units">;

export interface PartOptions {
  readonly kernels: boolean;
  readonly timeline: boolean;
  readonly observers: readonly Observer[];
}

/** What the launches of one GPU, or its requests, came to. */
export interface GpuPart {
  readonly tenants: readonly Figures[];
  readonly endUs: number;
  /** The time for which the whole GPU would have been busy. */
  readonly busyUs: number;
  readonly units: number;
  readonly figures?: Readonly<Record<string, number>> | undefined;
  readonly diagnostics: readonly Diagnostic[];
}

/** @param due How many of what the summary counts were to end. */
export function figuresOf(
  { name, deadlineUs }: PlacedTenant,
  gpu: number,
  due = 0,
  stream: Partial<StreamSummary> = {},
): Figures {
  const { launches = 0, timedOut = 0, missedDeadlines = 0, firstSubmitUs = 0, lastEndUs = 0 } = stream;
  const latency = (value?: number): number | null => (launches > 0 ? (value ?? null) : null);
  // Work can be too short for the clock to see.
  const rate = ((launches - timedOut) * 1e6) / (lastEndUs - firstSubmitUs);
  const perLaunch = (total = 0): number => total / Math.max(1, launches);
  const unfinished = due - launches;
  const p99Us = latency(stream.p99Us);
  return {
    name,
    gpu,
    launches,
    timedOut,
    unfinished,
    p50Us: latency(stream.p50Us),
    p99Us,
    p99RangeUs: p99Us === null ? null : [p99Us, p99Us],
    maxUs: latency(stream.maxUs),
    meanUs: latency(stream.meanUs),
    launchesPerSecond: rate > 0 && Number.isFinite(rate) ? rate : 0,
    load: null,
    missedDeadlines: deadlineUs === undefined ? null : missedDeadlines + unfinished,
    waits: {
      backlogUs: perLaunch(stream.backlogUs),
      ownBlocksUs: perLaunch(stream.waitedUs?.[Wait.OwnBlocks]),
      otherTenantsUs: perLaunch(stream.waitedUs?.[Wait.OtherTenant]),
      otherProcessesUs: perLaunch(stream.waitedUs?.[Wait.OtherProcess]),
      fullEngineUs: perLaunch(stream.waitedUs?.[Wait.FullEngine]),
      allUnitsUs: perLaunch(stream.waitedUs?.[Wait.AllUnits]),
    },
    waitedFor: null,
    kernels: [],
  };
}

/** Whether work arrives at least as fast as it is served. Even arrivals can just be kept up with. */
export const isOverloaded = (load: number | null): boolean => load !== null && load > 1 + 1e-9;

/** How bad a result is: a launch that fails counts for more than any latency. */
export const badness = ({
  p99Us,
  unfinished,
  timedOut,
}: Pick<Figures, "p99Us" | "unfinished" | "timedOut">): number =>
  unfinished + timedOut > 0 ? Number.POSITIVE_INFINITY : (p99Us ?? 0);
