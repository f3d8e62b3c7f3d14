// Applying a plan to one GPU, and finding out what each tenant got.

import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { CoremaskError } from "../../base/errors.ts";
import { checkLimit } from "../../base/limits.ts";
import { complete } from "../../base/steps.ts";
import { counted, quote } from "../../base/text.ts";
import { LoadedProbe } from "../../driver/backend/probe.ts";
import type { OpenDevice } from "../../driver/backend/types.ts";
import type { Simulation } from "../../engine/predict/result.ts";
import { launchesOf } from "../../engine/predict/run.ts";
import { Mask } from "../../model/mask.ts";
import type { Registration } from "../../vendors/backends.node.ts";
import type { Arrangement } from "../plan/plan.ts";
import { simulateSlices } from "../simulate/simulate.ts";
import { measureLatencies, type Player, percentilesOf } from "./latency.node.ts";
import type { VerifiedSlice } from "./result.ts";

/** Where the runtime or the hardware gave a tenant another number of units than the plan. */
function countFindings(
  unit: string,
  { name, gpu, plannedUnits, granted, reached }: VerifiedSlice,
): Diagnostic[] {
  const place = { tenant: name, gpu };
  const planned = `The plan gives ${quote(name)} ${counted(plannedUnits, unit)}`;
  if (granted.units !== plannedUnits)
    return [error("not-granted", `${planned}, but the runtime granted ${granted.units}.`, place)];
  if (reached === null || reached.length === plannedUnits) return [];
  return [error("not-obeyed", `${planned}, but its blocks ran on ${reached.length}.`, place)];
}

/** @param slices Those of one GPU that are meant to be confined. */
function overlapFindings(unit: string, slices: readonly VerifiedSlice[]): Diagnostic[] {
  const masks = slices.map(({ reached }) => Mask.fromIndexes(reached ?? []));
  return slices.flatMap(({ name, gpu }, index) =>
    slices.slice(0, index).flatMap((other, earlier) => {
      const shared = (masks[index] as Mask).and(masks[earlier] as Mask);
      if (shared.isEmpty()) return [];
      const message = `${quote(other.name)} and ${quote(name)} both ran on ${counted(shared.count(), unit)}: ${shared}.`;
      return [error("units-shared", message, { tenant: name, gpu })];
    }),
  );
}

const PROBE_TIMEOUT_MS = 30_000;
const LONGEST_RUN_S = 600;
/** Each launch holds one of the driver's events until the run ends. */
const MOST_LAUNCHES = 100_000;

export interface Job extends Arrangement {
  readonly latency?: boolean;
  readonly signal?: AbortSignal;
  readonly chosen: Registration;
}

/** As verify runs them: streams of one process, and without requests, which are not replayed. */
function predict({ planning, granted }: Job, gpu: number): Simulation {
  const here = granted.map((tenant) => ({
    ...tenant,
    process: "",
    ...(tenant.requests && { requests: undefined, kernels: [] }),
    slices: tenant.slices.filter((slice) => slice.gpu === gpu),
  }));
  checkLimit(
    "launches to measure",
    here.reduce((sum, tenant) => sum + launchesOf(tenant) * tenant.slices.length, 0),
    MOST_LAUNCHES,
  );
  const simulation = complete(simulateSlices(planning, here, { kernels: true, timeline: false }));
  checkLimit("seconds to measure", Math.ceil((simulation.gpus[0]?.endUs ?? 0) / 1e6), LONGEST_RUN_S);
  return simulation;
}

export async function verifyGpu(
  job: Job,
  device: OpenDevice,
): Promise<{ slices: VerifiedSlice[]; diagnostics: Diagnostic[] }> {
  const { plan, granted, planning, chosen, latency, signal } = job;
  const gpu = device.info.index;
  const simulation = latency && chosen.probe ? predict(job, gpu) : undefined;
  const diagnostics: Diagnostic[] = [];
  const applied: { index: number; slice: VerifiedSlice; player?: Player }[] = [];
  for (const [index, { name, slices }] of plan.tenants.entries()) {
    const planned = slices.find((slice) => slice.gpu === gpu);
    if (planned === undefined) continue;
    try {
      const queue = device.createQueue(planned.controls);
      const probe = chosen.probe && new LoadedProbe(queue, chosen.probe);
      const reached = (await probe?.unitsReached({ timeoutMs: PROBE_TIMEOUT_MS, signal })) ?? null;
      const launches = simulation?.tenants[index]?.kernels ?? [];
      applied.push({
        index,
        slice: { name, gpu, plannedUnits: planned.units, granted: queue.granted(), reached },
        ...(probe &&
          launches.length > 0 && {
            player: { queue, probe, launches, kernels: granted[index]?.kernels ?? [] },
          }),
      });
    } catch (cause) {
      if (!(cause instanceof CoremaskError) || cause.code === "cancelled") throw cause;
      diagnostics.push(error("not-applied", cause.message, { tenant: name, gpu }));
    }
  }
  const isConfined = (index: number): boolean =>
    granted[index]?.slices.every(({ mask }) => mask !== null) === true;
  diagnostics.push(
    ...applied.flatMap(({ slice }) => countFindings(planning.unit, slice)),
    ...overlapFindings(
      planning.unit,
      applied.flatMap(({ index, slice }) => (isConfined(index) ? [slice] : [])),
    ),
  );

  const players = applied.flatMap(({ player }) => player ?? []);
  const timeoutMs = PROBE_TIMEOUT_MS + (10 * (simulation?.gpus[0]?.endUs ?? 0)) / 1000;
  const latencies = players.length > 0 ? await measureLatencies(players, timeoutMs, signal) : [];
  const slices = applied.map(({ slice, player }) => {
    if (player === undefined) return slice;
    const predicted = percentilesOf(player.launches.map(({ submitUs, endUs }) => endUs - submitUs));
    return {
      ...slice,
      latency: { measured: percentilesOf(latencies[players.indexOf(player)] ?? []), predicted },
    };
  });
  return { slices, diagnostics };
}
