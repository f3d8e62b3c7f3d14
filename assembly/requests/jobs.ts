import { MAX_STEP_EVENTS } from "../abi/simulate";
import { Status } from "../abi/status";
import { beginJob, clearResult, heapGeneration, inputIsValid, writeFloat, writeInt } from "../job";
import { NOBODY } from "../simulate/circle";
import { Service } from "./service";

let service: Service | null = null;
let serviceGeneration: i64 = -1;

/** Null after `reserve` or another job, which frees it. */
function currentService(): Service | null {
  clearResult();
  return serviceGeneration === heapGeneration() ? service : null;
}

/**
 * Begins to serve requests on one card.
 *
 * Input: a `Listing`; a flag to keep timelines; a seed; as floats, the scales of the losses to neighbours and to sharing, a
 * process's turn and the switch after it; a count of servers, and each `Server`.
 */
export function requestsBegin(): Status {
  beginJob();
  const begun = Service.read();
  if (!inputIsValid()) return Status.BadArgument;
  begun.begin();
  service = begun;
  serviceGeneration = heapGeneration();
  return Status.Running;
}

/**
 * Handles `budget` events, and returns `Running` if more remain. Result: for each listed request that ended,
 * its server, and as floats when it arrived, started and ended.
 */
export function requestsStep(budget: i32): Status {
  const current = currentService();
  if (current === null || budget < 1) return Status.BadArgument;
  return current.advance(min(budget, MAX_STEP_EVENTS)) ? Status.Running : Status.Ok;
}

/** Result: all the requests that count and have ended, as a float; then one server's, and its missed deadlines. */
export function requestsProgress(index: i32): Status {
  const current = currentService();
  if (current === null || <u32>index >= <u32>current.servers.length) return Status.BadArgument;
  writeFloat(current.ended);
  writeInt(current.servers[index].tally.latencies.count);
  writeInt(current.servers[index].tally.missedDeadlines);
  return Status.Ok;
}

/** How a server has fared so far. Result: a timeline's stretch as a float, then the server's `Tally`, with a culprit only if it `blames`. */
export function requestsSummary(index: i32, blames: bool): Status {
  const current = currentService();
  if (current === null || <u32>index >= <u32>current.servers.length) return Status.BadArgument;
  const server = current.servers[index];
  writeFloat(server.tally.running.reach(current.now));
  server.tally.write(current.now, blames ? current.culpritOf(server) : NOBODY);
  return Status.Ok;
}
