// The core's model of whole steps, and of requests that are served beside each other.
import { type Arrivals, type LaunchKind, SLOWDOWNS } from "../../assembly/abi/requests.ts";
import { Status } from "../../assembly/abi/status.ts";
import type { Core } from "./instance.ts";
import { JobInput, type JobResult } from "./job.ts";
import { readStream, returnCore, type StreamCounts, type StreamSummary, takeCore } from "./simulation.ts";

export { Arrivals, LaunchKind } from "../../assembly/abi/requests.ts";

interface RequestExports {
  _stepCost(): Status;
  _requestsBegin(): Status;
  _requestsStep(budget: number): Status;
  _requestsProgress(): Status;
  _requestsFinish(): Status;
}

export interface Capacity {
  /** Effective ones. */
  readonly units: number;
  readonly bytesPerSecond: number;
}

export interface StepInput {
  readonly own: Capacity;
  readonly traced: Capacity;
  readonly unitWidth: number;
  readonly gapUs: number;
  readonly profilerBlockUs: number;
  readonly hasWholeCardGrids: boolean;
  /** Here and in `tracedUnits`, the most units come first. */
  readonly measured: readonly { readonly units: number; readonly us: number }[];
  readonly tracedUnits: readonly number[];
  readonly launches: readonly {
    readonly kind: LaunchKind;
    readonly blocks: number;
    readonly blocksPerUnit: number;
    readonly repeats: number;
    readonly stream: number;
    readonly blockUs: number;
    readonly bytes: number | undefined;
    /** It never falls from one launch to the next. */
    readonly atUs: number;
    readonly afterWaitUs: number | undefined;
    readonly tracedUs: readonly number[] | undefined;
    readonly after: readonly number[] | undefined;
  }[];
}

/** A step alone on a slice. */
export interface StepCost {
  readonly us: number;
  /** The part of the step in which a kernel runs. */
  readonly duty: number;
  /** The mean time of one wave of blocks. */
  readonly waveUs: number;
  /** All of it, for the core to read again. */
  readonly figures: readonly number[];
}

export interface LaunchTimes {
  readonly submitUs: number;
  readonly startUs: number;
  readonly endUs: number;
}

function readTimes(result: JobResult): LaunchTimes {
  return { submitUs: result.float(), startUs: result.float(), endUs: result.float() };
}

/** The members of the core's `StepCost` after its times. */
const FURTHER_FIGURES = 7;
const [DUTY, WAVE_US] = [SLOWDOWNS + 4, SLOWDOWNS + 6];
const UNKNOWN = -1;

/** A step on one card. It is encoded once, since a search asks for many slices. */
export class CoreStep {
  readonly #words: Int32Array;

  constructor(step: StepInput) {
    const input = new JobInput();
    for (const { units, bytesPerSecond } of [step.own, step.traced])
      input.ints(units).floats(Math.min(1e12, Math.max(1, bytesPerSecond / 1e6)));
    input.floats(step.unitWidth, step.gapUs, step.profilerBlockUs).ints(step.hasWholeCardGrids);
    input.ints(step.measured.length);
    for (const { units, us } of step.measured) input.ints(units).floats(us);
    input.ints(step.tracedUnits.length, ...step.tracedUnits, step.launches.length);
    const untraced = step.tracedUnits.map(() => 0);
    for (const launch of step.launches) {
      const {
        blockUs,
        bytes = UNKNOWN,
        atUs,
        afterWaitUs = UNKNOWN,
        tracedUs = untraced,
        after = [],
      } = launch;
      input.ints(launch.kind, launch.blocks, launch.blocksPerUnit, launch.repeats, launch.stream);
      input.floats(blockUs, bytes, atUs, afterWaitUs, ...tracedUs).ints(after.length, ...after);
    }
    this.#words = Int32Array.from(input.words);
  }

  /** @param hostScale What the host's times are multiplied by. */
  on(units: number, hostScale: number, lists = false): StepCost & { readonly launches: LaunchTimes[] } {
    const core = takeCore<RequestExports>();
    core.load(new JobInput().ints(units).floats(hostScale).ints(lists), this.#words);
    const result = core.result(core.exports._stepCost());
    const figures = Array.from({ length: SLOWDOWNS + FURTHER_FIGURES }, () => result.float());
    const cost = {
      us: figures[0] as number,
      duty: figures[DUTY] as number,
      waveUs: figures[WAVE_US] as number,
      figures,
      launches: result.rest(() => readTimes(result)),
    };
    returnCore(core);
    return cost;
  }
}

export interface ServerInput {
  readonly cost: StepCost;
  readonly seed: number;
  /** Counted from 0. Servers of different processes take turns. */
  readonly process: number;
  readonly priority: number;
  /** Requests that count, and those that it serves afterwards while any other server still has some that do. */
  readonly count: number;
  readonly extra: number;
  /** The extra ones come this many times as seldom, and take as many times as long. */
  readonly stretch: number;
  readonly staysBusy: boolean;
  /** 0 for none. */
  readonly deadlineUs: number;
  /** A request takes the step's time multiplied by this, and then `addedUs`. */
  readonly scale: number;
  readonly addedUs: number;
  /** By server: the part of this one's units that the other also has. */
  readonly sharing: readonly number[];
  readonly arrivals: Arrivals;
  /** Each arrival of a log, or else the mean time between two. */
  readonly timesUs: Iterable<number>;
}

export interface ServiceInput {
  readonly seed: number;
  /** What the losses to neighbours, and to those on the same units, are multiplied by. */
  readonly neighbourScale: number;
  readonly sharingScale: number;
  readonly turnUs: number;
  readonly switchUs: number;
  readonly servers: readonly ServerInput[];
}

export interface ServiceSummary {
  readonly bucketUs: number;
  /** Their `launches` count requests. */
  readonly servers: readonly StreamSummary[];
}

export type RequestListener = (server: number, request: LaunchTimes) => void;

/** The requests of one card. */
export class CoreService {
  readonly #core: Core<RequestExports> = takeCore();
  readonly #onRequest: RequestListener | undefined;

  constructor(service: ServiceInput, onRequest?: RequestListener) {
    this.#onRequest = onRequest;
    const input = new JobInput().ints(onRequest !== undefined, service.seed);
    input.floats(service.neighbourScale, service.sharingScale, service.turnUs, service.switchUs);
    input.ints(service.servers.length);
    for (const server of service.servers) {
      input.ints(server.count).floats(...server.cost.figures);
      input.ints(server.seed, server.process, server.priority, server.extra, server.staysBusy);
      input
        .floats(server.deadlineUs, server.scale, server.addedUs, server.stretch, ...server.sharing)
        .ints(server.arrivals);
      for (const timeUs of server.timesUs) input.floats(timeUs);
    }
    this.#core.load(input);
    this.#core.check(this.#core.exports._requestsBegin());
  }

  /** Handles `budget` events, and tells whether more remain. */
  step(budget: number): boolean {
    const status = this.#core.exports._requestsStep(budget);
    const result = this.#core.result(status);
    while (!result.done) this.#onRequest?.(result.int(), readTimes(result));
    return status === Status.Running;
  }

  progress(): StreamCounts[] {
    const result = this.#core.result(this.#core.exports._requestsProgress());
    return result.rest(() => ({ launches: result.int(), missedDeadlines: result.int() }));
  }

  /** Ends it wherever it is. */
  finish(): ServiceSummary {
    const result = this.#core.result(this.#core.exports._requestsFinish());
    const summary = { bucketUs: result.float(), servers: result.rest(() => readStream(result)) };
    returnCore(this.#core);
    return summary;
  }
}
