// Serves the requests of one GPU.
import { sum } from "../../base/numbers.ts";
import { Pacer, type Steps, scaled } from "../../base/steps.ts";
import { CoreService, type ServerInput, type ServerSummary } from "../../core/requests.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import { isServing, type ServingTenant } from "./neighbours.ts";
import { type ServeOptions, serviceOf, steadyRateOf } from "./requests.ts";
import { mayMiss, type Testbed } from "./run.ts";

/** Events in one step, times the tenants whose speed each can change: about a millisecond of work at most. */
const STEP_WORK = 32_768;
const LEAST_EVENTS = 256;

export interface Served extends ServerSummary {
  readonly tenant: ServingTenant;
  /** The name of the neighbour that cost it most. Null at the ends of the range. */
  readonly waitedFor: string | null;
  /** False if the run was given up first. */
  readonly isComplete: boolean;
  /** The time spent serving, added up. */
  readonly busyUs: number;
  /** The rate of arrivals times the mean time to serve one. Null without a rate. */
  readonly load: number | null;
}

/** Yields the part of all requests that have ended, and gives the last such part. */
function* runUntilServed(
  service: CoreService,
  servers: readonly ServerInput[],
  awaited: readonly number[],
  mayGiveUp: boolean,
): Steps<number> {
  const total = sum(servers.map(({ count }) => count));
  const budget = Math.ceil(STEP_WORK / servers.length);
  const pacer = new Pacer(LEAST_EVENTS);
  let done = 0;
  for (let isRunning = true, served = 0; isRunning; ) {
    isRunning = yield* scaled(service.step(budget), () => done);
    for (; served < awaited.length; served++) {
      const server = awaited[served] as number;
      const { count } = servers[server] as ServerInput;
      const { launches, missedDeadlines, ofAll } = service.progress(server);
      done = ofAll / total;
      if (mayGiveUp && missedDeadlines > mayMiss(count)) isRunning = false;
      if (launches < count) break;
    }
    isRunning &&= served < awaited.length;
    if (pacer.isDue(budget) || !isRunning) yield done;
  }
  return done;
}

/**
 * Yields the part of the requests that have ended, and gives the results of the tenants that have requests.
 * @param here All with a slice of the GPU, whatever their work.
 */
export function* serve(
  testbed: Testbed,
  gpu: number,
  here: readonly TenantOnGpu[],
  options: ServeOptions,
): Generator<number, Served[]> {
  const { bound, onRequest, subject } = options;
  const input = yield* serviceOf(testbed, gpu, here, options);
  const { servers, tenants } = input;
  const service = yield* CoreService.begin(input, onRequest);
  const own = here.filter(isServing).length;
  const awaited = [...tenants.keys()].filter((index) =>
    subject === undefined ? index < own : tenants[index]?.name === subject,
  );
  const done = yield* runUntilServed(service, servers, awaited, subject !== undefined);
  const summaries = yield* scaled(service.finish(awaited, bound === "likely"), () => done);
  return summaries.map((summary, at) => {
    const index = awaited[at] as number;
    const tenant = tenants[index] as ServingTenant;
    const { launches, meanUs, backlogUs, culprit } = summary;
    const busyUs = launches * meanUs - backlogUs;
    const perSecond = steadyRateOf(tenant);
    return {
      ...summary,
      tenant,
      waitedFor: tenants[culprit]?.name ?? null,
      isComplete: launches === servers[index]?.count,
      busyUs,
      load: perSecond === null ? null : (perSecond * busyUs) / Math.max(1, launches) / 1e6,
    };
  });
}
