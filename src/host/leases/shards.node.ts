// Slurm's shards are a count of parts of a GPU, to which nothing holds a job. A rank's lease takes the size from them.
import { spawnSync } from "node:child_process";
import { refusal } from "../../base/errors.ts";
import { sum } from "../../base/numbers.ts";
import { quote } from "../../base/text.ts";
import { ranksInStep } from "../../input/rank.ts";
import type { LeaseRequest } from "../../verbs/lease/request.ts";

const TIMEOUT_MS = 60_000;

/** From a node's line such as `Gres=gpu:mi300x:4(S:0-1),shard:mi300x:32(S:0-1)`. Slurm writes 1024 as 1K. */
export function shardsPerGpu(node: string): number | undefined {
  const resources = /\bGres=(\S+)/.exec(node)?.[1] ?? "";
  const count = (name: string): number =>
    sum(
      Array.from(
        resources.matchAll(new RegExp(`(?:^|,)${name}:(?:[^:,(]+:)?(\\d{1,9})(K?)(?=[,(]|$)`, "g")),
        ([, digits, kilo]) => Number(digits) * (kilo ? 1024 : 1),
      ),
    );
  const [shards, gpus] = [count("shard"), count("gpu")];
  return shards > 0 && gpus > 0 ? shards / gpus : undefined;
}

/** Gives a rank that names no size its part of the job's shards. The rest of the GPU is other jobs'. */
export function withinShards<R extends LeaseRequest>(request: R): R {
  const { rank, units, share, mask, env = {} } = request;
  const shards = Number(env.SLURM_SHARDS_ON_NODE);
  if (rank === undefined || (units ?? share ?? mask) !== undefined || !(shards > 0)) return request;
  // No variable says how many shards make a GPU.
  const { error, stdout, stderr } = spawnSync("scontrol", ["show", "node", env.SLURMD_NODENAME ?? ""], {
    env,
    encoding: "utf8",
    timeout: TIMEOUT_MS,
  });
  const whole = error ? undefined : shardsPerGpu(stdout);
  if (whole !== undefined) return { ...request, share: Math.min(1, shards / whole / ranksInStep(rank, env)) };
  const reason = error?.message ?? (stderr.trim() || "the node lists no shards");
  const message = `Slurm gave this job ${shards} of a GPU's shards, and "scontrol show node" did not say how many it has: ${quote(reason)}. Give each rank's size with --share or --units.`;
  throw refusal("shards-unknown", message);
}
