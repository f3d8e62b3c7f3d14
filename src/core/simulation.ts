import {
  type LaunchStatus,
  MAX_SIMULATION_BYTES,
  type PolicyKind,
  Recording,
  RecordKind,
  TIMELINE_BUCKETS,
  WAIT_KINDS,
} from "../../assembly/abi/simulate.ts";
import { Status } from "../../assembly/abi/status.ts";
import { checkLimit } from "../base/limits.ts";
import { Pacer, type Steps } from "../base/steps.ts";
import { simulatorBytes } from "./binary.ts";
import { Core } from "./instance.ts";
import { JobInput, type JobResult } from "./job.ts";
import { LongInput } from "./long-input.ts";

export { LaunchStatus, PolicyKind, Wait } from "../../assembly/abi/simulate.ts";

interface SimulateExports {
  _simulateOpen(): Status;
  _simulateRead(budget: number): Status;
  simulateStep(budget: number): Status;
  simulateProgress(): Status;
  simulateFinish(): Status;
}

/** A dispatch policy and its parameters, as the core reads them. */
export type PolicyInput = readonly number[];

export const policyInput = (kind: PolicyKind): JobInput => new JobInput().ints(kind);

/** Times are microseconds. */
export interface KernelInput {
  readonly blocks: number;
  readonly threads?: number | undefined;
  readonly sharedBytes?: number;
  readonly blocksPerUnit?: number;
  readonly blockUs: number;
  readonly blockJitter?: number;
  readonly count: number;
  readonly atUs: number;
  readonly everyUs?: number;
  readonly arrivals?: "periodic" | "poisson";
  readonly pauseUs?: number;
  readonly jitterUs?: number;
}

export interface StreamInput {
  readonly seed: number;
  /** Higher is more urgent. */
  readonly priority: number;
  /** 0 for none. */
  readonly deadlineUs: number;
  readonly kernels: readonly KernelInput[];
}

export interface LaunchRecord {
  readonly stream: number;
  readonly kernel: number;
  readonly status: LaunchStatus;
  readonly submitUs: number;
  readonly startUs: number;
  readonly endUs: number;
}

export interface BlockRecord {
  readonly stream: number;
  readonly unit: number;
  readonly index: number;
  readonly startUs: number;
  readonly endUs: number;
}

/** Something that only a policy and its vendor understand. */
export interface NoteRecord {
  readonly kind: number;
  /** -1 if it concerns no stream. */
  readonly stream: number;
  readonly first: number;
  readonly second: number;
  readonly atUs: number;
}

/** Launches and blocks are recorded only if there is a listener for them. Each comes when it ends. */
export interface Listeners {
  readonly onLaunch?: ((launch: LaunchRecord) => void) | undefined;
  readonly onBlock?: ((block: BlockRecord) => void) | undefined;
  onNote(note: NoteRecord): void;
}

export interface StreamCounts {
  readonly launches: number;
  readonly missedDeadlines: number;
}

export interface StreamSummary extends StreamCounts {
  readonly timedOut: number;
  /** The stream that it waited for most, or -1. */
  readonly culprit: number;
  readonly meanUs: number;
  readonly p50Us: number;
  readonly p99Us: number;
  readonly maxUs: number;
  readonly firstSubmitUs: number;
  readonly lastEndUs: number;
  /** Summed over launches, as are the waits. */
  readonly backlogUs: number;
  /** Indexed by `Wait`. */
  readonly waitedUs: readonly number[];
  readonly waiting: readonly number[];
  readonly running: readonly number[];
}

export interface RunSummary {
  readonly units: number;
  readonly endUs: number;
  readonly busyUs: number;
  readonly bucketUs: number;
  readonly streams: readonly StreamSummary[];
}

/** WASM memory never shrinks, so an instance that grew past this is kept only until the collector wants it. */
const MOST_SPARE_BYTES = 16 * 1024 * 1024;
let spare: Core | undefined;
let largeSpare: WeakRef<Core> | undefined;

/** An instance for one run, so that other jobs can go on between its steps. */
export function takeCore<Exports>(): Core<Exports> {
  const core = spare ?? largeSpare?.deref() ?? new Core(simulatorBytes);
  spare = largeSpare = undefined;
  return core as Core<Exports>;
}

export function returnCore(core: Core): void {
  if (core.words.byteLength <= MOST_SPARE_BYTES) spare = core;
  else largeSpare = new WeakRef(core);
}

const KERNELS_READ_AT_ONCE = 16_384;
/** A listener may write each into a trace. */
const RECORDS_AT_ONCE = 2048;

function* encode(streams: readonly StreamInput[], policy: PolicyInput): Steps<LongInput> {
  const input = new LongInput();
  for (const stream of streams) {
    input.ints(stream.seed, stream.priority).floats(stream.deadlineUs).ints(stream.kernels.length);
    for (const kernel of stream.kernels) {
      const { blocks, threads = 1, sharedBytes = 0, blocksPerUnit = 0, count, arrivals } = kernel;
      const { blockUs, blockJitter = 0, atUs, everyUs = 0, pauseUs = 0, jitterUs = 0 } = kernel;
      input.ints(blocks, threads, sharedBytes, blocksPerUnit, count, arrivals === "poisson");
      input.floats(blockUs, blockJitter, atUs, everyUs, pauseUs, jitterUs);
      if (input.endPart()) yield 0;
    }
  }
  for (let at = 0; at < policy.length; at++) {
    input.words.push(policy[at] as number);
    if (input.endPart()) yield 0;
  }
  return input;
}

export function readStream(result: JobResult): StreamSummary {
  const floats = (length: number): number[] => {
    const values = [];
    while (values.length < length) values.push(result.float());
    return values;
  };
  return {
    launches: result.int(),
    missedDeadlines: result.int(),
    timedOut: result.int(),
    culprit: result.int(),
    meanUs: result.float(),
    p50Us: result.float(),
    p99Us: result.float(),
    maxUs: result.float(),
    firstSubmitUs: result.float(),
    lastEndUs: result.float(),
    backlogUs: result.float(),
    waitedUs: [0, ...floats(WAIT_KINDS - 1)],
    waiting: floats(TIMELINE_BUCKETS),
    running: floats(TIMELINE_BUCKETS),
  };
}

/** One device's simulation, block by block. */
export class CoreSimulation {
  readonly #core: Core<SimulateExports> = takeCore();
  readonly #listeners: Listeners;
  readonly #streamCount: number;

  private constructor(streamCount: number, listeners: Listeners) {
    this.#listeners = listeners;
    this.#streamCount = streamCount;
  }

  static *begin(
    streams: readonly StreamInput[],
    policy: PolicyInput,
    seed: number,
    listeners: Listeners,
  ): Steps<CoreSimulation> {
    const input = yield* encode(streams, policy);
    const recording =
      (listeners.onLaunch ? Recording.Launches : 0) | (listeners.onBlock ? Recording.Blocks : 0);
    const head = [recording, seed, streams.length];
    checkLimit("bytes for the kernels of one GPU", 4 * head.length + input.bytes, MAX_SIMULATION_BYTES);
    const simulation = new CoreSimulation(streams.length, listeners);
    const core = simulation.#core;
    yield* input.loadInto(core, head);
    core.exports._simulateOpen();
    while (core.check(core.exports._simulateRead(KERNELS_READ_AT_ONCE)) === Status.Running) yield 0;
    return simulation;
  }

  /** Handles about `budget` events, and tells whether more remain. It pauses while the listeners hear of many. */
  *step(budget: number): Generator<void, boolean> {
    const status = this.#core.exports.simulateStep(budget);
    const result = this.#core.result(status);
    const { onLaunch, onBlock, onNote } = this.#listeners;
    const pacer = new Pacer(RECORDS_AT_ONCE);
    while (!result.done) {
      if (pacer.isDue()) yield;
      const kind = result.int();
      const [a, b, c] = [result.int(), result.int(), result.int()];
      if (kind === RecordKind.Launch) {
        onLaunch?.({
          stream: a,
          kernel: b,
          status: c,
          submitUs: result.float(),
          startUs: result.float(),
          endUs: result.float(),
        });
      } else if (kind === RecordKind.Block) {
        onBlock?.({ stream: a, unit: b, index: c, startUs: result.float(), endUs: result.float() });
      } else onNote({ kind: a, stream: b, first: c, second: result.int(), atUs: result.float() });
    }
    return status === Status.Running;
  }

  /** Call `countsOf` before the next step, if at all. */
  progress(): { readonly blocksEnded: number; countsOf(stream: number): StreamCounts } {
    const result = this.#core.result(this.#core.exports.simulateProgress());
    return {
      blocksEnded: result.float(),
      countsOf: (stream) => ({
        launches: result.intBefore(-2 * stream),
        missedDeadlines: result.intBefore(-2 * stream - 1),
      }),
    };
  }

  /** Ends it wherever it is. `figures` are the policy's own. */
  finish(): RunSummary & { readonly figures: readonly number[] } {
    const result = this.#core.result(this.#core.exports.simulateFinish());
    const summary = {
      units: result.int(),
      endUs: result.float(),
      busyUs: result.float(),
      bucketUs: result.float(),
      streams: Array.from({ length: this.#streamCount }, () => readStream(result)),
      figures: result.rest(() => result.float()),
    };
    returnCore(this.#core);
    return summary;
  }
}
