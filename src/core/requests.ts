// The core's model of whole steps, and of requests that are served beside each other.
import { type Arrivals, type LaunchKind, Listing, SLOWDOWNS } from "../../assembly/abi/requests.ts";
import { Status } from "../../assembly/abi/status.ts";
import { Pacer, type Steps } from "../base/steps.ts";
import type { Core } from "./instance.ts";
import { JobInput, type JobResult, type Words } from "./job.ts";
import { LongInput } from "./long-input.ts";
import { readStream, returnCore, type StreamCounts, type StreamSummary, takeCore } from "./simulation.ts";

export { Arrivals, LaunchKind, Listing } from "../../assembly/abi/requests.ts";

interface RequestExports {
  _stepCost(atOnce: number): Status;
  _stepResume(): Status;
  _requestsBegin(): Status;
  _requestsStep(budget: number): Status;
  _requestsProgress(server: number): Status;
  _requestsSummary(server: number, blames: boolean): Status;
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
  readonly launchCount: number;
  readonly launches: Iterable<{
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
  }>;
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
const LAUNCHES_AT_ONCE = 16_384;
/** A summary sorts up to 16,384 latencies, and looks at every other server. */
const SUMMARIES_AT_ONCE = 32;
/** A listener may record a block on each unit for every one. */
const REQUESTS_AT_ONCE = 16;

/** A step on one card. It is encoded once, since a search asks for many slices. */
export class CoreStep {
  readonly #input = new LongInput();

  private constructor() {}

  static *of(step: StepInput): Steps<CoreStep> {
    const encoded = new CoreStep();
    const input = encoded.#input;
    for (const { units, bytesPerSecond } of [step.own, step.traced])
      input.ints(units).floats(Math.min(1e12, Math.max(1, bytesPerSecond / 1e6)));
    input.floats(step.unitWidth, step.gapUs, step.profilerBlockUs).ints(step.hasWholeCardGrids);
    input.ints(step.measured.length);
    for (const { units, us } of step.measured) input.ints(units).floats(us);
    input.ints(step.tracedUnits.length, ...step.tracedUnits, step.launchCount);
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
      if (input.endPart()) yield 0;
    }
    return encoded;
  }

  /** @param hostScale What the host's times are multiplied by. */
  *on(
    units: number,
    hostScale: number,
    lists = false,
  ): Steps<StepCost & { readonly launches: LaunchTimes[] }> {
    const core = takeCore<RequestExports>();
    yield* this.#input.loadInto(core, new JobInput().ints(units).floats(hostScale).ints(lists).words);
    let status = core.exports._stepCost(LAUNCHES_AT_ONCE);
    for (; status === Status.Running; status = core.exports._stepResume()) yield 0;
    const result = core.result(status);
    const figures = Array.from({ length: SLOWDOWNS + FURTHER_FIGURES }, () => result.float());
    const launches: LaunchTimes[] = [];
    while (!result.done) if (launches.push(readTimes(result)) % LAUNCHES_AT_ONCE === 0) yield 0;
    returnCore(core);
    const [us, duty, waveUs] = [figures[0], figures[DUTY], figures[WAVE_US]] as [number, number, number];
    return { us, duty, waveUs, figures, launches };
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
  readonly units: Words;
  /** Whether the user chose its units, and whether its work can get past them. */
  readonly isChosen: boolean;
  readonly leaks: boolean;
  readonly arrivals: Arrivals;
  /** Each arrival of a log, or else the mean time between two. */
  readonly timesUs: Iterable<number>;
}

export interface ServiceInput {
  /** What a listener hears of. */
  readonly listing: Listing;
  readonly keepsTimelines: boolean;
  readonly seed: number;
  /** What the losses to neighbours, and to those on the same units, are multiplied by. */
  readonly neighbourScale: number;
  readonly sharingScale: number;
  readonly turnUs: number;
  readonly switchUs: number;
  readonly servers: readonly ServerInput[];
}

/** Its `launches` count requests. */
export type ServerSummary = StreamSummary & { readonly bucketUs: number };

export type RequestListener = (server: number, request: LaunchTimes) => void;

/** The requests of one card. */
export class CoreService {
  readonly #core: Core<RequestExports> = takeCore();
  readonly #onRequest: RequestListener | undefined;

  private constructor(onRequest: RequestListener | undefined) {
    this.#onRequest = onRequest;
  }

  static *begin(service: ServiceInput, onRequest?: RequestListener): Steps<CoreService> {
    const input = new LongInput().ints(
      onRequest ? service.listing : Listing.None,
      service.keepsTimelines,
      service.seed,
    );
    input.floats(service.neighbourScale, service.sharingScale, service.turnUs, service.switchUs);
    input.ints(service.servers.length);
    for (const server of service.servers) {
      input.ints(server.count).floats(...server.cost.figures);
      input.ints(server.seed, server.process, server.priority, server.extra, server.staysBusy);
      input.floats(server.deadlineUs, server.scale, server.addedUs, server.stretch);
      input.mask(server.units).ints(server.isChosen, server.leaks, server.arrivals);
      for (const timeUs of server.timesUs) if (input.floats(timeUs).endPart()) yield 0;
    }
    const begun = new CoreService(onRequest);
    yield* input.loadInto(begun.#core);
    begun.#core.check(begun.#core.exports._requestsBegin());
    return begun;
  }

  /** Handles `budget` events, and tells whether more remain. It pauses while the listener hears of many. */
  *step(budget: number): Generator<void, boolean> {
    const status = this.#core.exports._requestsStep(budget);
    const result = this.#core.result(status);
    for (let heard = 1; !result.done; heard++) {
      this.#onRequest?.(result.int(), readTimes(result));
      if (heard % REQUESTS_AT_ONCE === 0) yield;
    }
    return status === Status.Running;
  }

  /** One server's counts, and the requests of all that count and have ended. */
  progress(server: number): StreamCounts & { readonly ofAll: number } {
    const result = this.#core.result(this.#core.exports._requestsProgress(server));
    return { ofAll: result.float(), launches: result.int(), missedDeadlines: result.int() };
  }

  /** Ends it wherever it is, and sums up these servers. Finding each one's `culprit` takes a look at all others. */
  *finish(servers: readonly number[], blames: boolean): Steps<ServerSummary[]> {
    const summaries: ServerSummary[] = [];
    const pacer = new Pacer(SUMMARIES_AT_ONCE);
    for (const server of servers) {
      const result = this.#core.result(this.#core.exports._requestsSummary(server, blames));
      summaries.push({ bucketUs: result.float(), ...readStream(result) });
      if (pacer.isDue()) yield 1;
    }
    returnCore(this.#core);
    return summaries;
  }
}
