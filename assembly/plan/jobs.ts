import { MAX_DEVICES, MAX_TENANTS } from "../abi/limits";
import { PlanMode } from "../abi/plan";
import { Status } from "../abi/status";
import { beginJob, clearResult, heapGeneration, inputIsValid, readFloat, readInt, writeInt } from "../job";
import { Gpu, Model } from "./gpu";
import { LeaseSearch } from "./lease";
import { Effort, Partitioner } from "./partitioner";
import { Request } from "./request";
import { PlanSearch, Search } from "./search";

/** So many nodes of a search take a few milliseconds. */
const NODES_PER_STEP = 8192;

let search: Search | null = null;
let searchGeneration: i64 = -1;

/** Null after `reserve` or another job, which frees it. */
function currentSearch(): Search | null {
  return searchGeneration === heapGeneration() ? search : null;
}

function areAlike(requests: Request[]): bool {
  for (let index = 1; index < requests.length; index++)
    if (!requests[index].isLike(requests[0])) return false;
  return requests.length > 0;
}

/**
 * Input:
 * - a `PlanMode`;
 * - a count of models, and for each a `PartitionerKind` and what that partitioner reads;
 * - a count of GPUs, and for each its model's index and, as a float, its free bytes of memory;
 * - a count of tenants, and for each what `Request.read` reads. For a lease they must all be alike;
 * - for a lease, what `LeaseSearch` reads.
 */
export function beginPlan(readPartitioner: () => Partitioner | null): Status {
  beginJob();
  search = null;
  const mode = readInt(PlanMode.Plan, PlanMode.Lease);
  const nearest = mode === PlanMode.Nearest;
  const models: Model[] = [];
  for (let left = readInt(1, MAX_DEVICES); left > 0; left--) {
    const partitioner = readPartitioner();
    if (partitioner === null) return Status.BadArgument;
    models.push(new Model(models.length, partitioner));
  }
  const gpus: Gpu[] = [];
  for (let left = readInt(1, MAX_DEVICES); left > 0; left--) {
    const model = models[readInt(0, models.length - 1)];
    gpus.push(new Gpu(model, readFloat(0, f64.MAX_SAFE_INTEGER)));
  }
  const requests: Request[] = [];
  for (let left = readInt(0, MAX_TENANTS); left > 0; left--)
    requests.push(Request.read(gpus.length, nearest));
  if (!inputIsValid() || (mode === PlanMode.Lease && !areAlike(requests))) return Status.BadArgument;
  const begun: Search =
    mode === PlanMode.Lease
      ? <Search>new LeaseSearch(models, gpus, requests[0], requests.length)
      : <Search>new PlanSearch(models, gpus, requests, nearest, new Effort());
  if (!inputIsValid()) return Status.BadArgument;
  search = begun;
  searchGeneration = heapGeneration();
  return Status.Running;
}

/** Tries at most `budget` candidate plans, and fewer if they are hard. Returns `Running` until the search is over. */
export function planStep(budget: i32): Status {
  clearResult();
  const current = currentSearch();
  if (current === null || budget < 1) return Status.BadArgument;
  const most = current.effort.spent + NODES_PER_STEP;
  for (let left = budget; left > 0 && !current.isDone && current.effort.spent < most; left--)
    current.advance();
  return current.isDone ? Status.Ok : Status.Running;
}

/**
 * Ends a search that is over.
 *
 * Result: a `PlanOutcome`, and a flag that says whether the search was exhaustive. Then for each slice
 * its tenant, GPU, effective units and mask. A tenant that asked for no slice has zero and an empty mask.
 */
export function planFinish(): Status {
  clearResult();
  const current = currentSearch();
  if (current === null || !current.isDone) return Status.BadArgument;
  search = null;
  writeInt(current.outcome);
  writeInt(<i32>!current.effort.gaveUp);
  for (let index = 0; index < current.slices.length; index++) {
    const slice = current.slices[index];
    writeInt(slice.tenant);
    writeInt(slice.gpu);
    writeInt(slice.grant.effectiveUnits);
    slice.grant.mask.write();
  }
  return Status.Ok;
}
