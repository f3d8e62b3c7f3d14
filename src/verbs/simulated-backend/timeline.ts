// One device's virtual time. The simulator takes whole workloads, so a wait replays the work since the device was last
// idle, with all that has been launched meanwhile. The clock moves only when the program waits.

import { InputError, inputError } from "../../base/errors.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { complete } from "../../base/steps.ts";
import { type LaunchRecord, LaunchStatus } from "../../core/simulation.ts";
import { messagesOf, type Placement } from "../../driver/runtime-model.ts";
import type { Simulator } from "../../driver/simulator.ts";
import { type GpuOutcome, runGpu } from "../../engine/predict/run.ts";
import type { Device } from "../../model/device.ts";
import type { CheckedKernel } from "../../model/scenario.ts";
import { looseTenant, type TenantOnGpu } from "../../model/tenant.ts";

/** Of the work that has ended while the device stays busy, a replay covers this much. Past it, half is forgotten. */
const HISTORY = { launches: 128, blocks: 65_536 } as const;
/** A launch past this many waits for half of them, as on a driver whose queues are full. */
const MOST_LAUNCHES = 65_536;
/** Odd and large, so that the seeds of one backend are not those of its neighbours. */
const SEED_STEP = 0x9e3779b9;

/** A queue for as long as its controls stay the same. */
export interface Lane extends Placement {
  readonly name: string;
}

export type Workload = Omit<CheckedKernel, "atUs" | "count">;

export interface Stop {
  /** Otherwise it timed out. */
  readonly isEndless: boolean;
  readonly reason: string;
}

export interface Job {
  readonly lane: Lane;
  readonly workload: Workload;
  /** Called once, if it did not complete. */
  readonly onStop: (stop: Stop) => void;
  atUs: number;
  /** By the latest replay. */
  forecast?:
    | { readonly startUs: number; readonly endUs: number; readonly stop: Stop | undefined }
    | undefined;
  /** Set for good once the clock has passed it. */
  endUs?: number;
}

export class Timeline {
  readonly #device: Device;
  readonly #simulator: Simulator;
  #seed: number;
  #nowUs = 0;
  /** In order of submission. */
  #jobs: Job[] = [];
  #lanes = new Set<Lane>();
  #blocks = 0;
  /** Up to here the forecasts tell what every lane is doing. */
  #foreseenUs = Number.NEGATIVE_INFINITY;

  constructor(device: Device, simulator: Simulator, seed: number) {
    this.#device = device;
    this.#simulator = simulator;
    this.#seed = seed;
  }

  get nowUs(): number {
    return this.#nowUs;
  }

  /** @throws InputError if the device could never run it. */
  check(lane: Lane, workload: Workload): void {
    checkLimit("blocks in a simulated launch", workload.blocks, limits.simulatedBlocks);
    try {
      complete(
        this.#simulator.begin(this.#device, [this.#tenant(lane, [{ ...workload, atUs: 0, count: 1 }])]),
      );
    } catch (failure) {
      // Its places are those of a scenario, and there is none here.
      throw failure instanceof InputError
        ? inputError(failure.code, messagesOf(failure.diagnostics))
        : failure;
    }
  }

  submit(lane: Lane, workload: Workload, onStop: Job["onStop"]): Job {
    if (this.#jobs.length >= MOST_LAUNCHES) {
      for (const job of this.#jobs.slice(0, MOST_LAUNCHES / 2).reverse()) this.finish(job);
    }
    const hasNoLane = this.#lanes.size >= limits.tenants && !this.#lanes.has(lane);
    if (hasNoLane || this.#blocks + workload.blocks > limits.simulatedBlocks) {
      for (const job of this.#jobs.toReversed()) this.finish(job);
    }
    const job = { lane, workload, onStop, atUs: this.#nowUs };
    this.#add(job);
    this.#foreseenUs = Number.NEGATIVE_INFINITY;
    return job;
  }

  /** Moves the clock on to the job's end, if that is still to come, and returns the end. */
  finish(job: Job): number {
    if (job.endUs !== undefined) return job.endUs;
    if (!job.forecast || job.forecast.endUs >= this.#foreseenUs) this.#replay(job);
    const earlierUs = this.#nowUs;
    this.#nowUs = Math.max(earlierUs, job.forecast?.endUs ?? 0);
    let [launches, blocks] = [0, 0];
    for (const other of this.#jobs) {
      if (other.endUs === undefined) {
        if (!other.forecast || other.forecast.endUs > this.#nowUs) continue;
        other.endUs = Math.max(earlierUs, other.forecast.endUs);
        if (other.forecast.stop) other.onStop(other.forecast.stop);
      }
      launches++;
      blocks += other.workload.blocks;
    }
    if (launches === this.#jobs.length || launches > HISTORY.launches || blocks > HISTORY.blocks)
      this.#forget();
    return this.#nowUs;
  }

  #add(job: Job): void {
    this.#jobs.push(job);
    this.#lanes.add(job.lane);
    this.#blocks += job.workload.blocks;
  }

  #tenant({ name, mask, controls }: Lane, kernels: readonly CheckedKernel[]): TenantOnGpu {
    return { ...looseTenant(this.#device, kernels, mask), name, path: name, controls };
  }

  /** Forecasts up to the end of `awaited`, and on each lane the job that is under way or next then. */
  #replay(awaited: Job): void {
    const byLane = new Map([...this.#lanes].map((lane) => [lane, [] as Job[]]));
    let originUs = this.#nowUs;
    for (const job of this.#jobs) {
      byLane.get(job.lane)?.push(job);
      originUs = Math.min(originUs, job.atUs);
      job.forecast = undefined;
    }
    const streams = [...byLane.values()];
    const tenants = [...byLane].map(([lane, jobs]) => {
      // A stream takes launches by their times, so those must not fall.
      let atUs = 0;
      const kernels = jobs.map((job) => {
        atUs = Math.min(Math.max(atUs, job.atUs - originUs), limits.timeUs);
        return { ...job.workload, atUs, count: 1 };
      });
      return this.#tenant(lane, kernels);
    });
    const records = new Map<Job | undefined, LaunchRecord>();
    const testbed = { simulator: this.#simulator, devices: [this.#device], seed: this.#seed };
    const reachedUs = streams.map(() => Number.NEGATIVE_INFINITY);
    let isCutShort = false;
    const steps = runGpu(testbed, 0, tenants, {
      onLaunch(record) {
        const jobs = streams[record.stream] as Job[];
        records.set(jobs[record.kernel], record);
        reachedUs[record.stream] = record.kernel === jobs.length - 1 ? Infinity : record.endUs;
      },
      isEnough: () => {
        const neededUs = Math.max(records.get(awaited)?.endUs ?? Infinity, this.#nowUs - originUs);
        isCutShort = Math.min(...reachedUs) > neededUs;
        return isCutShort;
      },
    });
    this.#forecast(records, complete(steps), originUs, !records.has(awaited));
    this.#foreseenUs = isCutShort ? originUs + Math.min(...reachedUs) : Infinity;
  }

  /** @param isStuck The run ended with jobs left, which are then given up all at once. */
  #forecast(
    records: Map<Job | undefined, LaunchRecord>,
    outcome: GpuOutcome,
    originUs: number,
    isStuck: boolean,
  ): void {
    const reason = messagesOf(outcome.diagnostics.filter(({ severity }) => severity === "error"));
    const stuck = { startUs: outcome.endUs, endUs: outcome.endUs, status: undefined };
    for (const job of this.#jobs) {
      const record = records.get(job) ?? (isStuck ? stuck : undefined);
      if (record === undefined) continue;
      const stop =
        record.status === LaunchStatus.Completed ? undefined : { isEndless: record === stuck, reason };
      job.forecast = { startUs: originUs + record.startUs, endUs: originUs + record.endUs, stop };
    }
  }

  #forget(): void {
    const ended = this.#jobs.filter(({ endUs }) => endUs !== undefined);
    const isIdle = ended.length === this.#jobs.length;
    // Or every busy period would have the same jitter.
    if (isIdle) this.#seed = (this.#seed + SEED_STEP) >>> 0;
    let blocks = 0;
    const forgotten = new Set(
      ended
        .sort((a, b) => (b.endUs as number) - (a.endUs as number))
        .filter(({ workload }, age) => {
          blocks += workload.blocks;
          return isIdle || age >= HISTORY.launches / 2 || blocks > HISTORY.blocks / 2;
        }),
    );
    const kept = this.#jobs.filter((job) => !forgotten.has(job));
    [this.#jobs, this.#lanes, this.#blocks] = [[], new Set(), 0];
    for (const job of kept) {
      // What held it back may be forgotten, so a lane's first job is held to the start that it had.
      if (!this.#lanes.has(job.lane) && job.forecast) job.atUs = Math.min(job.forecast.startUs, this.#nowUs);
      this.#add(job);
    }
  }
}
