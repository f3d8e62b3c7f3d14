import { MAX_TENANTS } from "../abi/limits";
import { MAX_SIMULATION_BYTES, MAX_STEP_EVENTS, Recording } from "../abi/simulate";
import { Status } from "../abi/status";
import {
  beginJob,
  clearResult,
  closeRecord,
  heapGeneration,
  inputBytes,
  nextRecord,
  openRecord,
  readInt,
  rejectInput,
  useSizedRecords,
  writeFloat,
  writeInt,
} from "../job";
import { Engine } from "./engine";
import { Intake } from "./intake";
import { Policy } from "./policy";

let intake: Intake | null = null;
let engine: Engine | null = null;
let runGeneration: i64 = -1;

/** Null after `reserve` or another job, which frees it. */
function currentEngine(): Engine | null {
  return runGeneration === heapGeneration() ? engine : null;
}

/**
 * Begins to read the simulation of one device. All times are microseconds.
 *
 * Input: `Recording` flags; a seed; a count of streams, and for each what `Stream.read` reads;
 * a `PolicyKind`, and what that policy reads of the device; then for each stream what its `readStream` reads, and for
 * each kernel of that what its `readKernel` reads.
 */
export function openSimulation(isSized: bool): void {
  beginJob();
  if (isSized) useSizedRecords();
  if (inputBytes() > <usize>MAX_SIMULATION_BYTES) rejectInput();
  nextRecord();
  const recording = readInt(0, Recording.Launches | Recording.Blocks);
  const seed = readInt(i32.MIN_VALUE, i32.MAX_VALUE);
  intake = new Intake(recording, seed, readInt(1, MAX_TENANTS));
  engine = null;
  runGeneration = heapGeneration();
}

/**
 * Reads about `budget` more kernels of what `openSimulation` began. It returns `Running` while more remain, and `Ok`
 * once the run has started.
 */
export function readSimulation(budget: i32, readPolicy: (engine: Engine) => Policy | null): Status {
  const current = runGeneration === heapGeneration() ? intake : null;
  if (current === null || budget < 1) return Status.BadArgument;
  if (current.read(budget, readPolicy)) return Status.Running;
  intake = null;
  engine = current.start();
  return engine === null ? Status.BadArgument : Status.Ok;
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
