import { setImmediate } from "node:timers/promises";
import { CoremaskError } from "../../base/errors.ts";
import { cancelled } from "../../base/steps.ts";
import type { LoadedProbe } from "../../driver/backend/probe.ts";
import type { DeviceEvent, Queue } from "../../driver/backend/types.ts";
import type { SimulatedLaunch } from "../../engine/predict/result.ts";
import type { CheckedKernel } from "../../model/scenario.ts";
import type { Percentiles } from "./result.ts";

/** A turn of the event loop can take this long, so none is taken when a submission is due sooner. */
const BUSY_WAIT_US = 300;
const CLOCK_TRIPS = 50;
const WARM_UP_LAUNCHES = 50;

export interface Player {
  readonly queue: Queue;
  readonly probe: LoadedProbe;
  readonly kernels: readonly CheckedKernel[];
  /** From the simulation, so that random arrivals are the same in both. */
  readonly launches: readonly SimulatedLaunch[];
}

/** One kernel's repeats. */
interface Series {
  readonly kernel: CheckedKernel;
  readonly launches: readonly SimulatedLaunch[];
  readonly player: Player;
  readonly submitted: { readonly atUs: number; readonly end: DeviceEvent }[];
  /** Undefined while it waits for its last launch to end, and infinite once all are submitted. */
  dueUs: number | undefined;
}

const nowUs = (): number => performance.now() * 1000;

/** By nearest rank, as in a simulation. */
export function percentilesOf(latencies: readonly number[]): Percentiles {
  const sorted = Float64Array.from(latencies).sort();
  const at = (percent: number): number =>
    sorted[Math.ceil((sorted.length * percent) / 100) - 1] ?? Number.NaN;
  return { p50Us: at(50), p99Us: at(99) };
}

/** An event, and the host's time at it to within a few microseconds: the quickest of several round trips. */
function tieClocks(queue: Queue): { readonly event: DeviceEvent; readonly hostUs: number } {
  const trips = Array.from({ length: CLOCK_TRIPS }, () => {
    const beforeUs = nowUs();
    const event = queue.record();
    event.waitSync();
    const tripUs = nowUs() - beforeUs;
    return { event, hostUs: beforeUs + tripUs / 2, tripUs };
  });
  return trips.reduce((quickest, trip) => (trip.tripUs < quickest.tripUs ? trip : quickest));
}

function submit(series: Series, atUs: number): void {
  const { kernel, launches, player, submitted } = series;
  player.probe.launch(kernel);
  submitted.push({ atUs, end: player.queue.record() });
  const next = launches[submitted.length];
  if (next === undefined) series.dueUs = Number.POSITIVE_INFINITY;
  else series.dueUs = kernel.everyUs === undefined ? undefined : next.submitUs;
}

/** The pause that the simulation left between the last launch's end and the next submission. */
function pauseBeforeNext({ launches, submitted }: Series): number {
  return (launches[submitted.length]?.submitUs ?? 0) - (launches[submitted.length - 1]?.endUs ?? 0);
}

/**
 * Runs tenants of one GPU side by side, and returns each one's latencies: from just before the launch call until
 * the device passes an event after the kernel.
 */
export async function measureLatencies(
  players: readonly Player[],
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<number[][]> {
  const all = players.flatMap((player) => {
    const byKernel = player.kernels.map((): SimulatedLaunch[] => []);
    for (const launch of player.launches) byKernel[launch.kernel]?.push(launch);
    return player.kernels.map((kernel, index): Series => {
      const launches = byKernel[index] ?? [];
      return {
        kernel,
        launches,
        player,
        submitted: [],
        dueUs: launches[0]?.submitUs ?? Number.POSITIVE_INFINITY,
      };
    });
  });
  const { queue } = players[0] as Player;
  for (const player of players) {
    for (let left = WARM_UP_LAUNCHES; left > 0; left--) player.probe.launch({ blocks: 1, blockUs: 1 });
    await player.queue.synchronize({ timeoutMs, signal });
  }
  const origin = tieClocks(queue);
  const originUs = origin.hostUs;

  for (
    let open = all;
    open.length > 0;
    open = open.filter(({ dueUs }) => dueUs !== Number.POSITIVE_INFINITY)
  ) {
    let soonestUs = Number.POSITIVE_INFINITY;
    for (const series of open) {
      if (series.dueUs === undefined && series.submitted.at(-1)?.end.isDone()) {
        series.dueUs = nowUs() - originUs + pauseBeforeNext(series);
      }
      const atUs = nowUs() - originUs;
      if (series.dueUs !== undefined && series.dueUs <= atUs) submit(series, atUs);
      soonestUs = Math.min(soonestUs, series.dueUs ?? Number.POSITIVE_INFINITY);
    }
    const elapsedUs = nowUs() - originUs;
    if (signal?.aborted) throw cancelled(signal);
    if (elapsedUs > timeoutMs * 1000)
      throw new CoremaskError("timeout", `The scenario did not end within ${timeoutMs} ms.`);
    if (soonestUs - elapsedUs > BUSY_WAIT_US) await setImmediate();
  }
  for (const player of players) await player.queue.synchronize({ timeoutMs, signal });
  // The two clocks drift apart by microseconds in each second, so they are tied again at the end.
  const finish = tieClocks(queue);
  const rate = (finish.hostUs - originUs) / finish.event.elapsedUs(origin.event);
  return players.map((player) =>
    all.flatMap((series) =>
      series.player === player
        ? series.submitted.map(({ atUs, end }) => rate * end.elapsedUs(origin.event) - atUs)
        : [],
    ),
  );
}
