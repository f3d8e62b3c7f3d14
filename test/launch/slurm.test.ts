// What Slurm tells a task, in the forms that the real one in test/cluster does not write.
import { chmodSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { newLease } from "../../src/host/leases/claim.node.ts";
import { chooseDaemon } from "../../src/host/leases/daemon.node.ts";
import { shardsPerGpu, withinShards } from "../../src/host/leases/shards.node.ts";
import { allocateSlices, findDevice, readRank } from "../../src/index.ts";
import { siteOf } from "../../src/verbs/lease/demand.ts";
import { scratchFile } from "../support/files.ts";

test.each([
  ["gres/gpu:per_task:2", "0,1", 8, [1, 1, 1, 1]],
  ["gres/gpu:closest", "3", 2, [2, 2, 2, 2]],
  ["gres/gpu:closest", "2,3", 2, [4, 4, 4, 4]],
  ["gres/gpu:single:3", "0", 2, [3, 3, 3, 3]],
  ["gres/gpu:single:1", "0", 2, [2, 2, 2, 2]],
  ["gres/nic:closest+gres/gpu:verbose,map:0*2,1", "0", 2, [3, 3, 1, 3]],
  ["gres/gpu:mask_gpu:0x3,0x4,0x2,8+gres/nic:map:0", "0", 4, [2, 1, 2, 1]],
])("bound by %s to GPUs %s of %i, four tasks have %o peers", (binding, own, gpus, peers) => {
  const env = {
    SLURMD_TRES_BIND: binding,
    SLURM_STEP_GPUS: own,
    SLURM_GPUS_ON_NODE: String(gpus),
    SLURM_STEP_TASKS_PER_NODE: "4",
  };
  expect(["0", "1", "2", "3"].map((SLURM_LOCALID) => readRank({ ...env, SLURM_LOCALID }).peers ?? 4)).toEqual(
    peers,
  );
});

test("one list in several variables is read once only where Slurm wrote it", () => {
  const lists = { ROCR_VISIBLE_DEVICES: "2", CUDA_VISIBLE_DEVICES: "2" };
  const take = (env) => allocateSlices({ device: "mi300x", gpus: 4, units: 32, env }).env;
  expect([take(lists), take({ ...lists, SLURM_GPUS_ON_NODE: "1" })]).toEqual([
    {},
    { ROCR_VISIBLE_DEVICES: "2", CUDA_VISIBLE_DEVICES: "0", HSA_CU_MASK: "0:0-31" },
  ]);
});

test.each([
  ["   Gres=gpu:a100:4(S:0-1),shard:a100:32(S:0-1)\n   GresUsed=gpu:0,shard:0", 8],
  ["Gres=gpu:3g.40gb:2(S:0,1),gpu:3g.40gb:2(S:1),nic:2,shard:1K", 256],
  ["Gres=gpu:4", undefined],
])("the node %j has %s shards to a GPU", (node, shards) => expect(shardsPerGpu(node)).toBe(shards));

test("a rank with shards of unknown size is refused, unless it names a size", () => {
  const request = {
    rank: { index: 0, size: 1, job: "a" },
    env: { SLURM_SHARDS_ON_NODE: "2", PATH: "/nonexistent" },
  };
  expect(() => withinShards(request)).toThrow(expect.objectContaining({ code: "shards-unknown" }));
  expect(withinShards({ ...request, units: 8 })).toEqual({ ...request, units: 8 });
});

test("a step's shards are divided among all its ranks, also where each task is a torchrun", () => {
  const scontrol = scratchFile("scontrol", "#!/bin/sh\necho Gres=gpu:1,shard:8\n");
  chmodSync(scontrol, 0o755);
  const step = {
    PATH: dirname(scontrol),
    SLURM_SHARDS_ON_NODE: "4",
    SLURM_LOCALID: "0",
    SLURM_STEP_TASKS_PER_NODE: "2",
  };
  const shareOf = (env) => withinShards({ rank: readRank(env), env }).share;
  expect([shareOf(step), shareOf({ ...step, LOCAL_RANK: "0", LOCAL_WORLD_SIZE: "2" })]).toEqual([
    1 / 4,
    1 / 8,
  ]);
});

test("a job does not use the private MPS daemon of a job on other cards", () => {
  const folder = "/tmp/coremask-mps-0000000000000000";
  const siteWith = (env) => siteOf({ env }, { devices: Array(2).fill(findDevice("h100")) });
  const leaseOn = (gpu) => newLease(siteWith({}), [{ gpu, mask: null, units: 32, effectiveUnits: 32 }]);
  const first = { ...leaseOn(0), daemon: folder };
  const ledger = { leases: [first], waiting: [], daemons: [{ vendor: "cuda", folder, uid: first.uid }] };
  const reuses = (env) => chooseDaemon(siteWith(env), leaseOn(1).slices, ledger, {}).folder === folder;
  expect([
    reuses({ CUDA_VISIBLE_DEVICES: "1" }),
    reuses({ CUDA_VISIBLE_DEVICES: "0,1", SLURM_JOB_ID: "1" }),
    reuses({ CUDA_VISIBLE_DEVICES: "1", SLURM_JOB_ID: "2" }),
  ]).toEqual([true, true, false]);
});
