import { MAX_TENANTS } from "../abi/limits";
import { MAX_SIMULATED_BLOCKS, MAX_SIMULATION_BYTES, MAX_STEP_EVENTS, Recording } from "../abi/simulate";
import { Status } from "../abi/status";
import {
  beginJob,
  clearResult,
  closeRecord,
  heapGeneration,
  inputBytes,
  inputIsValid,
  leaveRecord,
  nextRecord,
  openRecord,
  readInt,
  useSizedRecords,
  writeFloat,
  writeInt,
} from "../job";
import { Engine } from "./engine";
import { Policy } from "./policy";
import { Stream } from "./stream";

/** Exact percentiles keep every latency, so later streams of a run with more launches get approximate ones. */
const MOST_EXACT_LAUNCHES = 16_000_000.0;

let engine: Engine | null = null;
let engineGeneration: i64 = -1;

/** Null after `reserve` or another job, which frees it. */
function currentEngine(): Engine | null {
  return engineGeneration === heapGeneration() ? engine : null;
}

/**
 * Begins to simulate one device. All times are microseconds.
 *
 * Input: `Recording` flags; a seed; a count of streams, and for each what `Stream.read` reads;
 * a `PolicyKind`, and what that policy reads. A policy calls `nextRecord` before each stream and each of its kernels,
 * even if it has no words for them.
 */
export function beginSimulation(readPolicy: (engine: Engine) => Policy | null, isSized: bool): Status {
  beginJob();
  if (isSized) useSizedRecords();
  if (inputBytes() > <usize>MAX_SIMULATION_BYTES) return Status.BadArgument;
  nextRecord();
  const recording = readInt(0, Recording.Launches | Recording.Blocks);
  const seed = readInt(i32.MIN_VALUE, i32.MAX_VALUE);
  const streams: Stream[] = [];
  let kernels = 0;
  let launches: f64 = 0;
  const mostExact = recording & Recording.Launches ? MOST_EXACT_LAUNCHES : 0;
  for (let left = readInt(1, MAX_TENANTS); left > 0 && inputIsValid(); left--) {
    const stream = Stream.read(streams.length, kernels, seed, mostExact - launches);
    for (let at = 0; at < stream.kernels.length; at++) launches += stream.kernels[at].launchesLeft;
    kernels += stream.kernels.length;
    streams.push(stream);
  }
  if (!inputIsValid() || launches > MAX_SIMULATED_BLOCKS) return Status.BadArgument;
  const begun = new Engine(streams, recording);
  nextRecord();
  const policy = readPolicy(begun);
  leaveRecord();
  if (policy === null || !inputIsValid()) return Status.BadArgument;
  begun.start(policy);
  engine = begun;
  engineGeneration = heapGeneration();
  return Status.Running;
}

/** Handles about `budget` events, and returns `Running` if more remain. Result: their records (`RecordKind`). */
export function simulateStep(budget: i32): Status {
  clearResult();
  const current = currentEngine();
  if (current === null || budget < 1 || current.isOutOfTimers) return Status.BadArgument;
  return current.advance(min(budget, MAX_STEP_EVENTS)) ? Status.Running : Status.Ok;
}

/** Result: the blocks that have ended, as a float; then each stream's ended launches and missed deadlines. */
export function simulateProgress(): Status {
  clearResult();
  const current = currentEngine();
  if (current === null) return Status.BadArgument;
  openRecord();
  writeFloat(current.blocksEnded);
  closeRecord();
  for (let index = 0; index < current.streams.length; index++) {
    const tally = current.streams[index].tally;
    openRecord();
    writeInt(tally.latencies.count);
    writeInt(tally.missedDeadlines);
    closeRecord();
  }
  return Status.Ok;
}

/**
 * Ends the simulation wherever it is.
 *
 * Result: the number of units; as floats, the time reached, the units' busy time and the length of a timeline's
 * stretches; for each stream what `Tally.write` writes; then the policy's own figures, as floats.
 */
export function simulateFinish(): Status {
  clearResult();
  const current = currentEngine();
  if (current === null) return Status.BadArgument;
  openRecord();
  writeInt(current.units);
  writeFloat(current.now);
  writeFloat(current.busyUs);
  writeFloat(current.streams[0].tally.running.reach(current.now));
  closeRecord();
  current.writeSummary();
  engine = null;
  return Status.Ok;
}
