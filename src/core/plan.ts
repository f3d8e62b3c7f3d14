import { type AskKind, PartitionerKind, PlanMode, PlanOutcome } from "../../assembly/abi/plan.ts";
import { Status } from "../../assembly/abi/status.ts";
import type { Steps } from "../base/steps.ts";
import { pauseSharedJob, sharedCore } from "./instance.ts";
import { JobInput, type Words } from "./job.ts";

export { AskKind, PlanMode, PlanOutcome } from "../../assembly/abi/plan.ts";

interface PlanExports {
  planBegin(): Status;
  planStep(budget: number): Status;
  planFinish(): Status;
}

/** How a GPU can be divided, as the core reads it. */
export type GpuModel = readonly number[];

/** One cut of a device into equal groups and a remainder. */
export interface GroupSplit {
  readonly groups: number;
  readonly groupSize: number;
  readonly remainder: number;
}

/** @param isJoined Whether the remainder goes out alone only where nothing else will do. */
export function groupModel(
  { groups, groupSize, remainder }: GroupSplit,
  taken: Words,
  isJoined = false,
): GpuModel {
  const kind = isJoined ? PartitionerKind.JoinedGroups : PartitionerKind.Groups;
  return new JobInput().ints(kind, groups, groupSize, remainder).mask(taken).words;
}

/** Any number of units can be handed out. */
export function countModel(units: number, taken: Words): GpuModel {
  return groupModel({ groups: units, groupSize: 1, remainder: 0 }, taken);
}

export interface PlanRequest {
  readonly kind: AskKind;
  /** Units, or a fraction. */
  readonly amount: number;
  readonly pin: number | undefined;
  readonly span: number;
  readonly memoryBytes: number;
}

export interface PlanProblem {
  readonly mode: PlanMode;
  readonly gpus: readonly {
    readonly model: GpuModel;
    readonly memoryBytes: number;
    /** For a lease: what each slice on it is worth. */
    readonly held?: readonly number[];
  }[];
  readonly requests: readonly PlanRequest[];
}

export interface PlanSolution {
  readonly outcome: PlanOutcome;
  /** False if the search was cut short, so that a better plan may exist. */
  readonly exhaustive: boolean;
  /** In order of GPUs. `request` is an index into the requests. */
  readonly slices: readonly { request: number; gpu: number; effectiveUnits: number; mask: Words }[];
}

const CANDIDATES_PER_STEP = 64;

function encode({ mode, gpus, requests }: PlanProblem): JobInput {
  // GPUs with one model share all that the search learns about it.
  const models = new Map(gpus.map(({ model }) => [model.join(), model]));
  const keys = [...models.keys()];
  const input = new JobInput().ints(mode, models.size);
  for (const model of models.values()) input.ints(...model);
  input.ints(gpus.length);
  for (const { model, memoryBytes } of gpus) input.ints(keys.indexOf(model.join())).floats(memoryBytes);
  input.ints(requests.length);
  for (const { kind, pin = -1, span, amount, memoryBytes } of requests) {
    input.ints(kind, pin, span).floats(amount, memoryBytes);
  }
  if (mode === PlanMode.Lease) for (const { held = [] } of gpus) input.ints(held.length, ...held);
  return input;
}

function* search(problem: PlanProblem): Steps<PlanSolution> {
  const core = sharedCore<PlanExports>();
  core.load(encode(problem));
  core.check(core.exports.planBegin());
  while (core.check(core.exports.planStep(CANDIDATES_PER_STEP)) === Status.Running) yield* pauseSharedJob();
  const result = core.result(core.exports.planFinish());
  return {
    outcome: result.int(),
    exhaustive: result.flag(),
    slices: result.rest(() => ({
      request: result.int(),
      gpu: result.int(),
      effectiveUnits: result.int(),
      mask: result.mask(),
    })),
  };
}

const isJoined = ({ model }: PlanProblem["gpus"][number]): boolean =>
  model[0] === PartitionerKind.JoinedGroups;

export function* searchPlan(problem: PlanProblem): Steps<PlanSolution> {
  const solution = yield* search(problem);
  if (solution.outcome === PlanOutcome.Planned || !problem.gpus.some(isJoined)) return solution;
  const gpus = problem.gpus.map((gpu) =>
    isJoined(gpu) ? { ...gpu, model: gpu.model.with(0, PartitionerKind.Groups) } : gpu,
  );
  return yield* search({ ...problem, gpus });
}
