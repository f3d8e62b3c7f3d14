import { inputError, invalidArgument } from "../base/errors.ts";
import { checkLimit, limits } from "../base/limits.ts";
import { quote, show } from "../base/text.ts";
import { isRecord } from "../base/validate.ts";
import type { Environment } from "../driver/launcher.ts";

/** A process's place among those of its job on this node. */
export interface Rank {
  readonly index: number;
  readonly size: number;
  /** The same for all ranks of one job. */
  readonly job: string;
  /** How many of the ranks share this one's GPUs, itself included, if the launcher shows each rank only some. */
  readonly peers?: number | undefined;
}

interface Engine {
  readonly name: string;
  readonly rank: string;
  readonly size: string;
  /** Variables that tell one job from another. */
  readonly job: readonly string[];
  /** Where `size` is not simply this node's number of ranks. */
  readonly localSize?: (env: Environment) => number;
  readonly peers?: (env: Environment, index: number, size: number) => number;
}

/** Innermost first: torchrun is started by mpirun or srun, and mpirun inside a Slurm job. */
const ENGINES: readonly Engine[] = [
  {
    name: "torchrun",
    rank: "LOCAL_RANK",
    size: "LOCAL_WORLD_SIZE",
    job: ["TORCHELASTIC_RUN_ID", "MASTER_PORT"],
  },
  {
    name: "Open MPI",
    rank: "OMPI_COMM_WORLD_LOCAL_RANK",
    size: "OMPI_COMM_WORLD_LOCAL_SIZE",
    job: ["PMIX_NAMESPACE"],
  },
  { name: "MPICH", rank: "MPI_LOCALRANKID", size: "MPI_LOCALNRANKS", job: ["SLURM_JOB_ID"] },
  { name: "Cray PALS", rank: "PALS_LOCAL_RANKID", size: "PALS_LOCAL_SIZE", job: ["PALS_APID"] },
  {
    name: "Flux",
    rank: "FLUX_TASK_LOCAL_ID",
    size: "FLUX_JOB_SIZE",
    job: ["FLUX_JOB_ID"],
    localSize: fluxTasks,
  },
  {
    name: "Slurm",
    rank: "SLURM_LOCALID",
    size: "SLURM_STEP_TASKS_PER_NODE",
    job: ["SLURM_JOB_ID", "SLURM_STEP_ID"],
    localSize: slurmTasks,
    peers: slurmPeers,
  },
];

function numberIn(name: string, text: string | undefined): number {
  if (text !== undefined && /^\s*\d{1,9}\s*$/.test(text)) return Number(text);
  const found = text === undefined ? "is not set" : `is ${quote(text)}, which is no whole number`;
  throw inputError("bad-rank", `${name} ${found}.`);
}

/** Slurm lists every node's tasks in one value, such as `2(x3),1`. */
function slurmTasks(env: Environment): number {
  const name =
    env.SLURM_STEP_TASKS_PER_NODE === undefined ? "SLURM_TASKS_PER_NODE" : "SLURM_STEP_TASKS_PER_NODE";
  const node = numberIn(
    "SLURM_NODEID",
    env.SLURM_NODEID ?? (/^\d+$/.test(env[name] ?? "") ? "0" : undefined),
  );
  let covered = 0;
  for (const entry of env[name]?.split(",") ?? []) {
    const [, tasks = entry, nodes = "1"] = /^(\d+)\(x(\d+)\)$/.exec(entry) ?? [];
    covered += Number(nodes);
    if (covered > node) return numberIn(name, tasks);
  }
  throw inputError("bad-rank", `${name} has no entry for node ${node}.`);
}

/** The ranks of a Slurm step on this node, where each of its tasks may be a launcher such as torchrun. */
export function ranksInStep({ size, job }: Rank, env: Environment): number {
  const isNested = !job.startsWith("Slurm ") && env.SLURM_STEP_TASKS_PER_NODE !== undefined;
  return isNested ? size * slurmTasks(env) : size;
}

/** The GPUs of each task in turn, as bits, from a list such as `0*2,1`, which Slurm goes round. */
function boundGpus(kind: string, list: string, size: number): bigint[] {
  const entries = list.split(",", size).flatMap((entry) => {
    const [, number = "0", times = "1"] = /^(0x[\da-f]{1,16}|\d{1,3})(?:\*(\d+))?$/i.exec(entry) ?? [];
    const bits = kind === "map" ? 1n << BigInt.asUintN(8, BigInt(number)) : BigInt(number);
    return Array<bigint>(Math.min(Number(times) || 1, size)).fill(bits);
  });
  return Array.from({ length: size }, (_, task) => entries[task % entries.length] as bigint);
}

/** Under `--gpus-per-task` or `--gpu-bind`, `SLURM_STEP_GPUS` has the task's GPUs, and `SLURM_GPUS_ON_NODE` counts the step's. */
function slurmPeers(env: Environment, index: number, size: number): number {
  const [, kind, list = ""] =
    /\bgpu:(?:verbose,)?(map|mask|single)(?:_gpu)?:([^+;]*)/.exec(env.SLURMD_TRES_BIND ?? "") ?? [];
  if (kind === "map" || kind === "mask") {
    const gpus = boundGpus(kind, list, size);
    return gpus.filter((bits) => bits & (gpus[index] as bigint)).length || size;
  }
  const own = env.SLURM_STEP_GPUS?.split(",").length ?? Number.NaN;
  const evenly = Math.ceil((size * own) / Number(env.SLURM_GPUS_ON_NODE));
  return evenly > 0 ? Math.max(evenly, Number.parseInt(list, 10) || 1) : size;
}

/** Flux gives only the whole job's size. It spreads tasks evenly, so no node has more than this. */
function fluxTasks({ FLUX_JOB_SIZE: tasks, FLUX_JOB_NNODES: nodes = "1" }: Environment): number {
  return Math.ceil(numberIn("FLUX_JOB_SIZE", tasks) / Math.max(1, numberIn("FLUX_JOB_NNODES", nodes)));
}

/** The local rank and size that Open MPI, MPICH, Cray PALS, Flux, Slurm or torchrun gave a process. */
export function readRank(env: Environment): Rank {
  // `process.env` is no plain object everywhere.
  if (!isRecord(env)) throw invalidArgument(`The environment must be an object, not ${show(env)}.`);
  const started = ENGINES.filter(({ rank }) => env[rank] !== undefined);
  // Scripts often copy another engine's rank to LOCAL_RANK, without a size.
  const engine = started.find(({ size }) => env[size] !== undefined) ?? started.at(-1);
  if (engine === undefined) {
    const names = ENGINES.map(({ name, rank }) => `${rank} (${name})`).join(", ");
    throw inputError("no-rank", `This process is no rank of a job. None of these is set: ${names}.`);
  }
  const index = numberIn(engine.rank, env[engine.rank]);
  const size = engine.localSize?.(env) ?? numberIn(engine.size, env[engine.size]);
  if (index >= size)
    throw inputError("bad-rank", `${engine.rank} is ${index}, but the node has ${size} ranks.`);
  checkLimit("ranks on one node", size, limits.tenants);
  const peers = engine.peers?.(env, index, size) ?? size;
  return {
    index,
    size,
    job: [engine.name, size, ...engine.job.flatMap((name) => env[name] ?? [])].join(" "),
    ...(peers < size && { peers }),
  };
}
